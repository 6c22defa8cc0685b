//! The contacts that one thread solves: how they are found, packed, solved and recorded.

use fearless_simd::dispatch;
use glam::DVec2;

use super::{
    batches::Batches,
    movers::Mover,
    record::Record,
    solver::{Faces, Lanes, Pairs, Response},
    stage::{Member, Stage},
    supports::Support,
};
use crate::{enclosure::WALL_NORMALS, span::Span, terrain::Segment};

/// Contacts that one thread solves in order. Its movers and members are indexed alike.
#[derive(Default)]
pub struct Contacts {
    pairs: Batches<Pairs>,
    faces: Batches<Faces>,
}

impl Contacts {
    /// Makes a contact of each pair of movers.
    pub fn set_pairs(&mut self, stage: &Stage, members: &[Member], pairs: &[[u32; 2]]) {
        let rank = |mover: u32| {
            let member = &members[mover as usize];
            u64::from(member.radius().to_bits()) << 32 | u64::from(member.slot)
        };
        self.pairs.arrange(pairs, members.len(), |index, batch, lane| {
            let smaller = usize::from(rank(pairs[index][1]) < rank(pairs[index][0]));
            batch.movers[0][lane] = pairs[index][smaller];
            batch.movers[1][lane] = pairs[index][1 - smaller];
        });
        dispatch!(stage.span.workers.simd, simd => for batch in &mut self.pairs.all {
            stage.fill_pairs(simd, members, batch);
        });
    }

    /// Makes a contact with each wall and segment within twice the leeway of a member's ball.
    pub fn set_faces(&mut self, stage: &Stage, members: &[Member]) {
        let (mut movers, mut faces) = (Vec::new(), Vec::new());
        for (member, mover) in members.iter().zip(0..).skip(1) {
            let centre = stage.bodies[member.index as usize].ball.position;
            let reach = f64::from(member.radius() + 2.0 * stage.leeway[member.index as usize]);
            if !stage.span.enclosure.is_clear(centre, reach) {
                faces.extend(faces_near(stage.span, centre, reach).map(|face| (centre, face)));
                movers.resize(faces.len(), [mover; 2]);
            }
        }
        self.faces.arrange(&movers, members.len(), |index, batch, lane| {
            let (centre, (support, segment)) = faces[index];
            (batch.movers[lane], batch.names[lane]) = (movers[index][0], support);
            set(&mut batch.offset, lane, centre - segment.start);
            set(&mut batch.along, lane, segment.along);
            set(&mut batch.before, lane, segment.before);
            batch.length[lane] = segment.length as f32;
            batch.thickness[lane] = if support.as_wall().is_some() { f32::MAX } else { 0.0 };
        });
        dispatch!(stage.span.workers.simd, simd => for batch in &mut self.faces.all {
            stage.fill_faces(simd, members, batch);
        });
    }

    /// One pass over every contact.
    pub fn solve(&mut self, span: &Span, movers: &mut [Mover], response: &Response) {
        dispatch!(span.workers.simd, simd => {
            // A copy can stay in registers while the movers are written.
            let response = *response;
            self.pairs.solve(simd, movers, &response);
            self.faces.solve(simd, movers, &response);
        });
    }

    /// Adds the contacts that outlast the span to their balls' supports, and marks those as
    /// pressed.
    pub fn remember(&self, mut record: Record) {
        dispatch!(record.span.workers.simd, simd => {
            for batch in &self.faces.all {
                record.faces(simd, batch);
            }
            for batch in &self.pairs.all {
                record.pairs(simd, batch);
            }
        });
    }
}

fn set(columns: &mut [Lanes; 2], lane: usize, vector: DVec2) {
    (columns[0][lane], columns[1][lane]) = (vector.x as f32, vector.y as f32);
}

/// The walls and segments within `reach` of `centre`. A wall becomes a long segment.
fn faces_near<'a>(
    span: &Span<'a>,
    centre: DVec2,
    reach: f64,
) -> impl Iterator<Item = (Support, Segment)> + use<'a> {
    let walls = span.enclosure.wall_distances(centre).into_iter().enumerate();
    let walls =
        walls.filter(move |&(_, distance)| distance < reach).map(move |(wall, distance)| {
            let (along, length) = (WALL_NORMALS[wall].perp(), 4096.0);
            let start = centre - WALL_NORMALS[wall] * distance - along * (length / 2.0);
            (Support::wall(wall), Segment { start, along, length, before: along })
        });
    let segments = span.enclosure.terrain.segments(centre - reach, centre + reach);
    let segments = segments.filter(move |segment| segment.offset(centre).length() < reach);
    walls.chain(segments.map(|segment| (Support::terrain(segment), *segment)))
}
