//! One thread's share of the crowd: the movers that come from one band of the grid.

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec2;

use super::{
    contacts::Contacts,
    energy::{Correction, Energy},
    movers::Mover,
    record::{Outcome, Record},
    sleep,
    solver::Response,
    stage::{Member, Stage},
    supports::Supports,
};
use crate::{
    ball::{Ball, Body, Decay, Phase, capped},
    span::Span,
    tolerances::{JAMMED, SETTLING},
};

/// The held balls and their accelerations, in order of index.
pub type Pulls = [(usize, DVec2)];

/// A band's memory. Its first mover is a blank, for unused lanes.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Band {
    pub balls: Range<usize>,
    pub movers: Range<usize>,
    /// Pairs of movers, of which the second is in another band.
    pub crossing: Vec<[u32; 2]>,
    /// Of its movers but the first.
    pub slots: Vec<u32>,
    pub outcome: Outcome,
    /// The farthest that one of its balls moved.
    pub drift: f32,
    pub energy: Energy,
    contacts: Contacts,
    /// For each mover, the share of its velocity that drag leaves it in a substep.
    kept: Vec<f32>,
    /// For each ball, its part of `energy.excess`, for each unit of its inertia.
    gains: Vec<f32>,
}

/// A band with its own part of the crowd's movers and members.
pub struct Share<'a> {
    pub band: &'a mut Band,
    pub movers: &'a mut [Mover],
    pub members: &'a mut [Member],
}

impl Share<'_> {
    /// Makes the movers, and contacts of the `pairs` of balls that lie within the band. Leaves
    /// those as pairs of its own movers.
    pub fn connect(self, stage: &Stage, pairs: &mut Vec<[u32; 2]>) {
        let (Self { band, movers, members }, span) = (self, stage.span);
        band.kept.resize(movers.len(), 1.0);
        (movers[0], members[0]) = Default::default();
        let own = band.balls.clone().filter(|&ball| stage.mover_of[ball] != 0);
        for (index, mover) in own.zip(1..) {
            let (body, substep) = (&stage.bodies[index], stage.response.substep);
            let (pull, decay) =
                (pull(stage.pulls, index), Decay::new(body.ball.drag, substep.into()));
            let fall = (pull.unwrap_or(span.settings.gravity) * decay.mean).as_vec2() * substep;
            movers[mover] = Mover::new(body.ball.velocity.as_vec2(), fall);
            members[mover] = Member::new(stage, index, pull.is_some());
            band.kept[mover] = decay.kept as f32;
        }
        band.sort_out(pairs, stage.mover_of);
        band.contacts.set_pairs(stage, members, pairs);
        band.contacts.set_faces(stage, members);
        band.contacts.solve(span, movers, &stage.response.for_priming());
    }

    /// Coasts for `time`, then solves every contact once.
    pub fn substep(self, span: &Span, response: &Response, time: f32) {
        dispatch!(span.workers.simd, simd => {
            for (mover, &kept) in self.movers.iter_mut().zip(&self.band.kept) {
                mover.advance(simd, time, kept);
            }
        });
        self.band.contacts.solve(span, self.movers, response);
    }

    /// Writes the contacts to the movers' `supports`.
    pub fn remember(&mut self, span: &Span, response: &Response, supports: &mut [Supports]) {
        let Band { contacts, outcome, slots, .. } = &mut *self.band;
        supports.iter_mut().for_each(Supports::clear);
        *outcome = Outcome::default();
        contacts.remember(Record { span, response, members: self.members, supports, outcome });
        slots.clear();
        slots.extend(self.members[1..].iter().map(|member| member.slot));
    }

    /// Writes the movers back to the band's `bodies`.
    pub fn land(
        self,
        span: &Span,
        substep: f32,
        bodies: &mut [Body],
        pulls: &Pulls,
        leeway: &[f32],
    ) {
        let (Self { band, movers, members }, note_unrest) = (self, sleep::unrest_meter(span));
        (band.drift, band.energy) = Default::default();
        let (settling, per_second) =
            (SETTLING * span.settings.gravity.length(), span.duration.recip());
        band.gains.clear();
        band.gains.resize(bodies.len(), 0.0);
        for (mover, member) in movers.iter().zip(&*members).skip(1) {
            let index = member.index as usize;
            let shift = capped(mover.shift(substep).as_dvec2() * per_second) * span.duration;
            let body = &mut bodies[index - band.balls.start];
            let start = body.ball;
            let stopped = shove(span, &mut body.ball, shift, mover.velocity().as_dvec2());
            body.phase = if member.pressed || stopped { Phase::Pressed } else { Phase::Flying };
            note_unrest(body);

            let (pull, kinetic) = (pull(pulls, index), body.ball.velocity.length_squared() / 2.0);
            let work =
                pull.unwrap_or(span.settings.gravity).dot(body.ball.position - start.position);
            let gain = kinetic - start.velocity.length_squared() / 2.0 - work;
            let excess = if gain > settling { gain - settling } else { 0.0 };
            let inertia = span.settings.collision.inertia(start.mass);
            band.gains[index - band.balls.start] = excess as f32;
            band.energy += Energy {
                gain: inertia * gain,
                excess: inertia * excess,
                kinetic: inertia * kinetic,
                settling: inertia * settling,
                damped: pull.is_some() | (start.drag > 0.0),
            };

            // A ball that outran its leeway may have met one that it has no contact with.
            let moved = shift.as_vec2().length();
            if moved > leeway[index] + 0.5 * JAMMED * member.radius() {
                band.outcome.jammed.push(member.index);
            }
            band.drift = if moved > band.drift { moved } else { band.drift };
        }
        for &(mover, wall, speed) in &band.outcome.wall_pushes {
            let ball = &bodies[members[mover as usize].index as usize - band.balls.start].ball;
            band.outcome.wall_impulse[wall] += ball.mass * f64::from(speed);
        }
    }
}

impl Band {
    /// Turns `pairs` of balls into pairs of this band's own movers, and sets aside those that cross
    /// into another band. Pairs outside the crowd are dropped.
    fn sort_out(&mut self, pairs: &mut Vec<[u32; 2]>, mover_of: &[u32]) {
        let (first, len, mut kept) = (self.movers.start as u32, self.movers.len() as u32, 0);
        self.crossing.clear();
        for index in 0..pairs.len() {
            let [a, b] = pairs[index];
            let (a, b) = (mover_of[a as usize], mover_of[b as usize]);
            let (in_crowd, inside) = ((a != 0) & (b != 0), b.wrapping_sub(first) < len);
            if in_crowd & !inside {
                self.crossing.push([a, b]);
            }
            pairs[kept] = [a.wrapping_sub(first), b.wrapping_sub(first)];
            kept += usize::from(in_crowd & inside);
        }
        pairs.truncate(kept);
    }

    /// Corrects the energy of the band's `bodies`, of which `mover_of` tells the movers.
    pub fn correct(&self, bodies: &mut [Body], mover_of: &[u32], correction: Correction) {
        let movers = bodies.iter_mut().zip(&self.gains).zip(mover_of).filter(|x| *x.1 != 0);
        for ((Body { ball, .. }, &excess), _) in movers {
            ball.velocity = correction.apply(ball.velocity, excess.into());
        }
    }
}

#[inline]
fn pull(pulls: &Pulls, index: usize) -> Option<DVec2> {
    pulls.binary_search_by_key(&index, |pull| pull.0).ok().map(|pull| pulls[pull].1)
}

/// Moves a ball as the solver says, and says whether the enclosure stopped it short.
#[inline]
fn shove(span: &Span, ball: &mut Ball, shift: DVec2, mut velocity: DVec2) -> bool {
    let (position, met) = span.enclosure.shove(ball.position, shift, ball.radius);
    if let Some(normal) = met {
        velocity -= normal * velocity.dot(normal).min(0.0);
    }
    (ball.position, ball.velocity) = (position, capped(velocity));
    met.is_some()
}

/// Each band with its own movers and members.
pub fn shares<'a>(
    bands: &'a mut [Band],
    mut movers: &'a mut [Mover],
    mut members: &'a mut [Member],
) -> impl Iterator<Item = Share<'a>> {
    bands.iter_mut().map(move |band| Share {
        movers: movers.split_off_mut(..band.movers.len()).unwrap_or_default(),
        members: members.split_off_mut(..band.movers.len()).unwrap_or_default(),
        band,
    })
}
