//! Counts the impacts among one thread's contacts, and lists them if anyone is listening.

use fearless_simd::prelude::*;
use glam::{DVec2, Vec2};

use super::{
    batch::Batch,
    body_state::{SolverBodies, Vectors},
    constraint::NormalImpulses,
    ends::Ends,
};
use crate::{body::Body, broad_phase::proxies::LANES, event::Event, span::Span};

/// The impacts of one span.
#[derive(Default)]
pub struct ImpactLog {
    /// How many were between two balls.
    pub count: usize,
    is_listing: bool,
    /// Those of the present substep.
    pending: Vec<Bounce>,
    listed: Vec<Listed>,
}

/// An impact, by the solver's indices of its bodies.
pub struct Bounce {
    pub ends: [u32; 2],
    /// From the first body to the second.
    pub normal: Vec2,
    /// The change in their relative speed.
    pub speed: f32,
}

/// An impact, by the world's indices of its balls.
struct Listed {
    time: f32,
    ball: u32,
    other: Option<u32>,
    point: DVec2,
    /// The change in the ball's speed.
    speed: f32,
}

impl ImpactLog {
    pub fn start_span(&mut self, span: &Span) {
        (self.count, self.is_listing) = (0, span.lists_impacts);
        self.listed.clear();
    }

    pub fn add(&mut self, bounce: Bounce) {
        self.count += usize::from(bounce.ends[0] != 0);
        if self.is_listing {
            self.pending.push(bounce);
        }
    }

    /// Adds the contacts of a `batch` that have just bounced one by one.
    #[inline(always)]
    pub fn add_batch<S: Simd, B: Batch>(
        &mut self,
        batch: &B,
        [nx, ny, ..]: &Vectors<S>,
        solved: &NormalImpulses<S>,
    ) {
        let bits = solved.impacts.to_bitmask() as u8;
        if self.is_listing {
            let columns = [nx.to_array(), ny.to_array(), solved.change.to_array()];
            self.add_lanes(bits, batch.ends(), columns);
        } else if B::IS_PAIR {
            self.count += bits.count_ones() as usize;
        }
    }

    #[cold]
    fn add_lanes(&mut self, bits: u8, ends: &Ends, [x, y, speed]: [[f32; LANES]; 3]) {
        for lane in (0..LANES).filter(|lane| bits >> lane & 1 == 1) {
            let (ends, normal) =
                ([0, 1].map(|end| ends.index(end, lane) as u32), Vec2::new(x[lane], y[lane]));
            self.add(Bounce { ends, normal, speed: speed[lane] });
        }
    }

    /// Ends the substep at `time`.
    pub fn end_substep(&mut self, bodies: &SolverBodies, time: f32) {
        self.listed.extend(self.pending.drain(..).map(|Bounce { ends: [a, b], normal, speed }| {
            let (other, own) =
                ((a != 0).then(|| &bodies.infos[a as usize]), &bodies.infos[b as usize]);
            let rim = bodies.states[b as usize].shift(0.0) - normal * own.radius();
            let share = other.map_or(1.0, |other| other.mass() / (other.mass() + own.mass()));
            Listed {
                time,
                ball: bodies.indices[b as usize],
                other: other.map(|_| bodies.indices[a as usize]),
                point: own.start() + rim.as_dvec2(),
                speed: speed * share,
            }
        }));
    }

    /// The listed impacts. Times count from the start of the span.
    pub fn events(&self, bodies: &[Body]) -> impl Iterator<Item = Event> {
        self.listed.iter().map(|&Listed { time, ball, other, point, speed }| {
            let body = &bodies[ball as usize];
            let slots = (body.slot, other.map(|other| bodies[other as usize].slot));
            Event::impact(time.into(), slots, point, body.mass * f64::from(speed))
        })
    }
}
