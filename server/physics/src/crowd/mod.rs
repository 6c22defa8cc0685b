//! Balls that press on each other, or on the enclosure: piles, stacks, sliding and held balls.
//!
//! Lasting contacts have no time of impact, so they are solved together in short substeps. Fast
//! contacts still bounce, one after another, so a blow travels through a pile as it does through a
//! cradle. Each band is solved in parallel, and then the seams between bands, in every substep.

mod contacts;
mod islands;
mod roster;
mod solver;
mod supports;

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec2;

use crate::{
    ball::{Body, Decay, Phase},
    discs::Discs,
    enclosure::{Enclosure, PerWall},
    flight::Flight,
    span::Span,
    tolerances::{CALM_TICKS, CALM_TIME, MAX_SPEED, SAG, STANDSTILL, SUBSTEPS, TICK},
    workers::band_len,
};
use contacts::{Cast, Contacts};
use islands::Islands;
use roster::Roster;
use solver::{Mover, Response};
use supports::Supports;

/// The movers that come from one band of balls. The first is a blank for unused lanes.
#[derive(Default)]
struct Band {
    movers: Range<usize>,
    contacts: Contacts,
    /// Pairs with a ball in another band.
    crossing: Vec<[u32; 2]>,
    /// For each mover, the share of its velocity that drag leaves it in a substep.
    kept: Vec<f32>,
}

/// The solver's memory. Only `supports` and `stiffness` outlast a span.
#[derive(Default)]
pub struct Crowd {
    /// By slot.
    supports: Vec<Supports>,
    /// The substeps a tick that the contacts' stiffness calls for.
    stiffness: f32,
    roster: Roster,
    /// For each ball, its mover, or 0.
    mover_of: Vec<u32>,
    movers: Vec<Mover>,
    /// For each mover, the index of its ball.
    balls: Vec<u32>,
    held: Vec<bool>,
    pressed: Vec<bool>,
    bands: Vec<Band>,
    seams: Contacts,
    islands: Islands,
}

impl Crowd {
    /// Grounds every ball that could touch a grounded one, and moves those through the span. `pulls`
    /// are the held balls and their accelerations. Returns the farthest that a ball moved.
    pub fn advance(
        &mut self,
        span: &Span,
        bodies: &mut [Body],
        (flight, discs): (&mut Flight, &mut Discs),
        pulls: &[(usize, DVec2)],
        impulse: &mut PerWall,
    ) -> f64 {
        self.supports.resize(bodies.len(), Supports::default());
        self.roster.call(span, bodies, flight, discs);
        self.enlist(bodies, &flight.grounded, pulls);
        let (substeps, response) = self.pace(span);
        self.connect(span, bodies, pulls, response.substep);
        for substep in 0..substeps {
            self.substep(span, &response, if substep == 0 { 0.0 } else { response.substep });
        }
        self.remember(span, bodies, response.substep, impulse);
        self.finish(span, bodies, response.substep)
    }

    /// Numbers the movers.
    fn enlist(&mut self, bodies: &[Body], grounded: &[bool], pulls: &[(usize, DVec2)]) {
        let len = band_len(bodies.len());
        self.bands.resize_with(bodies.len().div_ceil(len), Band::default);
        self.mover_of.resize(bodies.len(), 0);
        self.balls.clear();
        for (band, first) in self.bands.iter_mut().zip((0..).step_by(len)) {
            let start = self.balls.len();
            self.balls.push(first as u32);
            for ball in first..bodies.len().min(first + len) {
                self.mover_of[ball] = 0;
                if grounded[ball] && bodies[ball].phase != Phase::Asleep {
                    self.mover_of[ball] = self.balls.len() as u32;
                    self.balls.push(ball as u32);
                }
            }
            band.movers = start..self.balls.len();
        }
        self.movers.resize(self.balls.len(), Mover::default());
        self.held.clear();
        self.held.resize(self.balls.len(), false);
        pulls.iter().for_each(|&(ball, _)| self.held[self.mover_of[ball] as usize] = true);
    }

    /// How many substeps this span takes, and how contacts respond in them.
    fn pace(&mut self, span: &Span) -> (usize, Response) {
        let [least, most] = SUBSTEPS;
        self.stiffness = self.stiffness.clamp(least, most);
        let substeps = (self.stiffness * (span.duration / TICK) as f32).ceil();
        let substep = span.duration as f32 / substeps;
        (substeps as usize, Response::new(substep, TICK as f32 / self.stiffness, span.settings))
    }

    /// Makes the movers and their contacts.
    fn connect(&mut self, span: &Span, bodies: &[Body], pulls: &[(usize, DVec2)], substep: f32) {
        let (supports, mover_of, balls, held) =
            (&self.supports, &self.mover_of, &self.balls, &self.held);
        let all = Cast { span, bodies, balls, held, supports, substep };
        let jobs = split(&mut self.bands, &mut self.movers).zip(&mut self.roster.pairs);
        span.workers.each(jobs, |((band, movers), pairs)| {
            let own = band.movers.clone();
            let cast = Cast { balls: &balls[own.clone()], held: &held[own.clone()], ..all };
            band.kept.resize(movers.len(), 1.0);
            movers[0] = Mover::default();
            for (mover, &index) in cast.balls.iter().enumerate().skip(1) {
                let ball = &bodies[index as usize].ball;
                let decay = Decay::new(ball.drag, substep.into());
                let pull =
                    cast.held[mover].then(|| pulls.iter().find(|pull| pull.0 == index as usize));
                let acceleration = pull.flatten().map_or(span.settings.gravity, |pull| pull.1);
                let fall = (acceleration * decay.mean).as_vec2() * substep;
                movers[mover] = Mover::new(ball.velocity.as_vec2(), fall);
                band.kept[mover] = decay.kept as f32;
            }

            band.crossing.clear();
            pairs.retain_mut(|pair| {
                let ends = pair.map(|ball| mover_of[ball as usize]);
                let inside = own.contains(&(ends[1] as usize));
                if ends.contains(&0) {
                    return false;
                } else if !inside {
                    band.crossing.push(ends);
                }
                *pair = ends.map(|mover| mover.wrapping_sub(own.start as u32));
                inside
            });
            band.contacts.set_pairs(&cast, pairs, movers);
            band.contacts.set_faces(&cast, &self.roster.leeway, movers);
        });
        let crossing: Vec<_> = self.bands.iter().flat_map(|band| &band.crossing).copied().collect();
        self.seams.set_pairs(&all, &crossing, &mut self.movers);
    }

    /// Coasts for `time`, then solves every contact once.
    fn substep(&mut self, span: &Span, response: &Response, time: f32) {
        let jobs = split(&mut self.bands, &mut self.movers).filter(|(_, movers)| movers.len() > 1);
        span.workers.each(jobs, |(band, movers)| {
            dispatch!(span.workers.simd, simd => {
                for (mover, &kept) in movers.iter_mut().zip(&band.kept) {
                    mover.advance(simd, time, kept);
                }
                band.contacts.solve(simd, movers, response);
            });
        });
        dispatch!(span.workers.simd, simd => self.seams.solve(simd, &mut self.movers, response));
    }

    /// Keeps the loads of the lasting contacts, and stiffens them if they sag.
    fn remember(&mut self, span: &Span, bodies: &[Body], substep: f32, impulse: &mut PerWall) {
        self.pressed.clear();
        self.pressed.resize(self.movers.len(), false);
        for mover in self.bands.iter().flat_map(|band| band.movers.clone().skip(1)) {
            self.supports[bodies[self.balls[mover] as usize].slot as usize] = Supports::default();
        }
        let mut sag: f32 = 0.0;
        let groups = self.bands.iter().map(|band| (&band.contacts, band.movers.start));
        for (contacts, first) in groups.chain([(&self.seams, 0)]) {
            let body = |mover: u32| &bodies[self.balls[first + mover as usize] as usize];
            contacts.lasting(
                |mover| body(mover).slot,
                |contact| {
                    let owner = body(contact.mover);
                    self.supports[owner.slot as usize].add(contact.support, contact.push / substep);
                    self.pressed[first + contact.mover as usize] = true;
                    self.pressed[first + contact.other.unwrap_or(0) as usize] = true;
                    sag = sag.max(-contact.gap / owner.ball.radius as f32);
                },
            );
            for (mover, wall, speed) in contacts.wall_pushes() {
                impulse[wall] += body(mover).ball.mass * f64::from(speed.max(0.0));
            }
        }
        // Between half the allowed sag and all of it nothing changes, so a pile can come to rest.
        let rate = if sag > SAG {
            (sag / SAG - 0.9).min(1.0) * 0.05
        } else if sag < SAG * 0.5 {
            -0.02
        } else {
            0.0
        };
        self.stiffness *= 1.0 + rate * (span.duration / TICK) as f32;
    }

    /// Writes the movers back to their balls.
    fn finish(&self, span: &Span, bodies: &mut [Body], substep: f32) -> f64 {
        let len = band_len(bodies.len());
        let mut farthest = vec![0.0; self.bands.len()];
        let jobs = bodies.chunks_mut(len).zip(self.mover_of.chunks(len)).zip(&mut farthest);
        span.workers.each(jobs, |((bodies, movers), farthest)| {
            for (body, &index) in bodies.iter_mut().zip(movers).filter(|x| *x.1 != 0) {
                let (mover, ball) = (&self.movers[index as usize], &mut body.ball);
                let shift = mover.shift(substep).as_dvec2();
                let (position, stop) = span.enclosure.shove(ball.position, shift, ball.radius);
                let mut velocity = mover.velocity().as_dvec2().clamp_length_max(MAX_SPEED);
                if let Some(normal) = stop {
                    velocity -= normal * velocity.dot(normal).min(0.0);
                }
                (ball.position, ball.velocity) = (position, velocity);
                let pressed = self.pressed[index as usize] || stop.is_some();
                body.phase = if pressed { Phase::Pressed } else { Phase::Flying };
                *farthest = shift.abs().max_element().max(*farthest);
            }
        });
        farthest.into_iter().fold(0.0, f64::max)
    }

    /// Ends a tick whose last span had a crowd: islands that have been calm for long enough sleep.
    pub fn lull(&mut self, bodies: &mut [Body], gravity: DVec2) {
        let calm_speed = (gravity.length() * CALM_TIME).max(STANDSTILL);
        let mut restless = vec![true; self.movers.len()];
        let mut any_ready = false;
        for (body, &mover) in bodies.iter_mut().zip(&self.mover_of).filter(|x| *x.1 != 0) {
            let is_calm = body.ball.velocity.length_squared() < calm_speed * calm_speed;
            body.calm = if is_calm { body.calm.wrapping_add(1) } else { 0 };
            restless[mover as usize] = body.calm < CALM_TICKS;
            any_ready |= body.calm >= CALM_TICKS;
        }
        if !any_ready {
            return;
        }
        self.islands.reset(self.movers.len());
        for (band, pairs) in self.bands.iter().zip(&self.roster.pairs) {
            let inside = pairs.iter().map(|pair| pair.map(|end| end + band.movers.start as u32));
            for [a, b] in inside.chain(band.crossing.iter().copied()) {
                self.islands.join(a as usize, b as usize);
            }
        }
        self.islands.spread(&mut restless);
        for (_, &ball) in restless.iter().zip(&self.balls).filter(|x| !x.0) {
            let body = &mut bodies[ball as usize];
            (body.phase, body.ball.velocity) = (Phase::Asleep, DVec2::ZERO);
        }
    }

    /// The force with which sleeping balls press on each wall.
    pub fn sleeping_load(&self, bodies: &[Body], enclosure: &Enclosure) -> PerWall {
        let mut total = [0.0; 4];
        for Body { ball, slot, .. } in bodies.iter().filter(|body| body.phase == Phase::Asleep) {
            if enclosure.clamp(ball.position, ball.radius * 1.1) != ball.position {
                let loads = self.supports[*slot as usize].wall_loads();
                total.iter_mut().zip(loads).for_each(|(total, load)| *total += load * ball.mass);
            }
        }
        total
    }

    /// Follows a removal, after which the ball in slot `s` is in `slots[s]`, if anywhere.
    pub fn renumber(&mut self, slots: &[Option<u32>]) {
        let mut kept = slots.iter().map(Option::is_some);
        self.supports.retain(|_| kept.next() == Some(true));
        self.supports.iter_mut().for_each(|supports| supports.renumber(slots));
    }
}

/// Each band with its own movers.
fn split<'a>(
    bands: &'a mut [Band],
    mut movers: &'a mut [Mover],
) -> impl Iterator<Item = (&'a mut Band, &'a mut [Mover])> {
    bands.iter_mut().map(move |band| {
        let own = movers.split_off_mut(..band.movers.len()).unwrap_or_default();
        (band, own)
    })
}
