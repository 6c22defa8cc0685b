//! Packs contacts into batches in which no ball appears twice, and unpacks what they learned.

use fearless_simd::Simd;
use glam::{DVec2, Vec2};

use super::{
    solver::{Faces, Lanes, Mover, Pairs, Response, Springs},
    supports::{Support, Supports},
};
use crate::{
    ball::{Body, Phase},
    discs::LANES,
    enclosure::WALL_NORMALS,
    span::Span,
    terrain::Segment,
    tolerances::CRUSHING,
};

/// What contacts are made from. Its slices are indexed by mover, as the contacts will be.
#[derive(Clone, Copy)]
pub struct Cast<'a> {
    pub span: &'a Span<'a>,
    pub bodies: &'a [Body],
    /// For each mover, the index of its ball.
    pub balls: &'a [u32],
    pub held: &'a [bool],
    /// By slot.
    pub supports: &'a [Supports],
    pub substep: f32,
}

impl Cast<'_> {
    fn body(&self, mover: u32) -> &Body {
        &self.bodies[self.balls[mover as usize] as usize]
    }

    /// Starts a contact of `owner` from the load that it last had. Returns its push.
    #[inline]
    fn wind(
        &self,
        springs: &mut Springs,
        lane: usize,
        owner: &Body,
        on: Support,
        held: bool,
    ) -> f32 {
        let load = self.supports[owner.slot as usize].load(on);
        springs.push[lane] = if owner.phase == Phase::Flying { 0.0 } else { load * self.substep };
        springs.crushed[lane] =
            if held { f32::INFINITY } else { -CRUSHING * owner.ball.radius as f32 };
        springs.push[lane]
    }
}

/// A contact that pushes or overlaps at the end of a span.
pub struct Lasting {
    /// The smaller ball, which keeps the support.
    pub mover: u32,
    pub other: Option<u32>,
    pub support: Support,
    pub push: f32,
    pub gap: f32,
}

/// Contacts that one thread solves in order.
#[derive(Default)]
pub struct Contacts {
    pairs: Vec<Pairs>,
    faces: Vec<Faces>,
    face_names: Vec<Lanes<Support>>,
    colouring: Colouring,
}

impl Contacts {
    /// Makes a contact of each pair of movers, and gives those their first kick.
    pub fn set_pairs(&mut self, cast: &Cast, pairs: &[[u32; 2]], movers: &mut [Mover]) {
        let batches = self.colouring.plan(pairs.iter().copied(), movers.len());
        self.pairs.clear();
        self.pairs.resize(batches, Pairs::default());
        for (&[a, b], (batch, lane)) in pairs.iter().zip(self.colouring.places()) {
            let rank = |mover| (cast.body(mover).ball.radius, cast.body(mover).slot);
            let ends = if rank(a) < rank(b) { [a, b] } else { [b, a] };
            let ([a, b], batch) = (ends.map(|mover| cast.body(mover)), &mut self.pairs[batch]);
            let offset = (b.ball.position - a.ball.position).as_vec2();
            let shares = cast.span.settings.collision.shares(a.ball.mass, b.ball.mass);
            let held = ends.iter().any(|&mover| cast.held[mover as usize]);
            let push = cast.wind(&mut batch.springs, lane, a, Support::ball(b.slot), held);
            let kick = offset * (push / (offset.length() + 1e-9));

            batch.springs.reach[lane] = (a.ball.radius + b.ball.radius) as f32;
            set(&mut batch.offset, lane, offset);
            for (end, share) in [-shares[0] as f32, shares[1] as f32].into_iter().enumerate() {
                (batch.movers[end][lane], batch.shares[end][lane]) = (ends[end], share);
                movers[ends[end] as usize].add_kick(kick * share);
            }
        }
    }

    /// Makes a contact with each wall and segment that a mover can reach within its ball's `leeway`.
    pub fn set_faces(&mut self, cast: &Cast, leeway: &[f32], movers: &mut [Mover]) {
        let mut found = Vec::new();
        for mover in 1..movers.len() as u32 {
            let ball = &cast.body(mover).ball;
            let leeway = f64::from(leeway[cast.balls[mover as usize] as usize]);
            faces_near(cast.span, ball.position, ball.radius + 2.0 * leeway, |support, segment| {
                found.push((mover, support, segment));
            });
        }
        let batches = self.colouring.plan(found.iter().map(|face| [face.0; 2]), movers.len());
        self.faces.clear();
        self.faces.resize(batches, Faces::default());
        self.face_names.resize(batches, Lanes::default());
        for ((mover, support, segment), (batch, lane)) in
            found.into_iter().zip(self.colouring.places())
        {
            self.face_names[batch][lane] = support;
            let (body, batch) = (cast.body(mover), &mut self.faces[batch]);
            batch.movers[lane] = mover;
            set(&mut batch.offset, lane, (body.ball.position - segment.start).as_vec2());
            set(&mut batch.along, lane, segment.along.as_vec2());
            set(&mut batch.before, lane, segment.before.as_vec2());
            batch.length[lane] = segment.length as f32;
            batch.thickness[lane] = if support.as_wall().is_some() { f32::MAX } else { 0.0 };
            batch.springs.reach[lane] = body.ball.radius as f32;
            let push =
                cast.wind(&mut batch.springs, lane, body, support, cast.held[mover as usize]);
            let normal = segment.offset(body.ball.position).normalize_or_zero();
            movers[mover as usize].add_kick(normal.as_vec2() * push);
        }
    }

    /// One pass over every contact.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, movers: &mut [Mover], response: &Response) {
        for batch in &mut self.pairs {
            batch.solve(simd, movers, response);
        }
        for batch in &mut self.faces {
            batch.solve(simd, movers, response);
        }
    }

    /// Reports each contact that outlasts the span. `slot_of` names the ball of a mover.
    pub fn lasting(&self, slot_of: impl Fn(u32) -> u32, mut report: impl FnMut(Lasting)) {
        for Pairs { movers: [a, b], springs, .. } in &self.pairs {
            for (lane, push, gap) in engaged(springs) {
                let support = Support::ball(slot_of(b[lane]));
                report(Lasting { mover: a[lane], other: Some(b[lane]), support, push, gap });
            }
        }
        for (Faces { movers, springs, .. }, names) in self.faces.iter().zip(&self.face_names) {
            for (lane, push, gap) in engaged(springs) {
                report(Lasting {
                    mover: movers[lane],
                    other: None,
                    support: names[lane],
                    push,
                    gap,
                });
            }
        }
    }

    /// For each contact with a wall: the mover, the wall, and the speed that it gave in all.
    pub fn wall_pushes(&self) -> impl Iterator<Item = (u32, usize, f32)> {
        self.faces.iter().zip(&self.face_names).flat_map(|(batch, names)| {
            let used = (0..LANES).filter(|&lane| batch.movers[lane] != 0);
            used.filter_map(|lane| {
                Some((batch.movers[lane], names[lane].as_wall()?, batch.total[lane]))
            })
        })
    }
}

fn set(columns: &mut [Lanes; 2], lane: usize, vector: Vec2) {
    (columns[0][lane], columns[1][lane]) = (vector.x, vector.y);
}

/// The lane, push and gap of each spring that pushes or overlaps.
fn engaged(springs: &Springs) -> impl Iterator<Item = (usize, f32, f32)> {
    let all = (0..LANES).map(|lane| (lane, springs.push[lane], springs.gap[lane]));
    all.filter(|&(_, push, gap)| push > 0.0 || gap < -1e-3)
}

/// Reports each wall and segment within `reach` of `centre`. A wall becomes a long segment.
fn faces_near(span: &Span, centre: DVec2, reach: f64, mut report: impl FnMut(Support, Segment)) {
    for (wall, distance) in span.enclosure.wall_distances(centre).into_iter().enumerate() {
        if distance < reach {
            let (along, length) = (WALL_NORMALS[wall].perp(), 4096.0);
            let start = centre - WALL_NORMALS[wall] * distance - along * (length / 2.0);
            report(Support::wall(wall), Segment { start, along, length, before: along });
        }
    }
    if !span.enclosure.terrain.is_empty() {
        let near = span.enclosure.terrain.segments(centre - reach, centre + reach);
        near.filter(|segment| segment.offset(centre).length_squared() < reach * reach)
            .for_each(|segment| report(Support::terrain(segment), *segment));
    }
}

/// Gives each contact the first colour that neither of its balls has yet. One colour fills
/// consecutive batches, which therefore don't wait for each other.
#[derive(Default)]
struct Colouring {
    /// For each mover, a bit for each colour in use.
    taken: Vec<u64>,
    /// For each contact, first its colour and then its place among all lanes.
    places: Vec<u32>,
}

impl Colouring {
    /// A contact for which no colour is left gets a batch to itself.
    const SPARE: usize = u64::BITS as usize;

    /// Returns the number of batches.
    fn plan(&mut self, contacts: impl Iterator<Item = [u32; 2]>, movers: usize) -> usize {
        let width = |colour: usize| if colour == Self::SPARE { LANES } else { 1 };
        let mut next = [0; Self::SPARE + 1];
        self.taken.clear();
        self.taken.resize(movers, 0);
        self.places.clear();
        self.places.extend(contacts.map(|[a, b]| {
            let free = !(self.taken[a as usize] | self.taken[b as usize]);
            let (colour, bit) = (free.trailing_zeros(), free & free.wrapping_neg());
            self.taken[a as usize] |= bit;
            self.taken[b as usize] |= bit;
            next[colour as usize] += width(colour as usize);
            colour
        }));
        let mut lanes = 0;
        for next in &mut next {
            lanes += std::mem::replace(next, lanes).next_multiple_of(LANES);
        }
        for place in &mut self.places {
            let colour = *place as usize;
            *place = next[colour] as u32;
            next[colour] += width(colour);
        }
        lanes / LANES
    }

    /// The batch and lane of each contact.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        self.places.iter().map(|&place| (place as usize / LANES, place as usize % LANES))
    }
}
