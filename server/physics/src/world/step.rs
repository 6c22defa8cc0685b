//! One tick.

use glam::DVec2;

use super::World;
use crate::{
    ball::{Ball, Phase},
    enclosure::PerWall,
    span::{Span, Typical},
    tolerances::{GRAB_ACCELERATION, MAX_SPANS, TICK},
};

/// Who moved in a span.
#[derive(Clone, Copy, PartialEq)]
enum Activity {
    None,
    Flight,
    Crowd,
}

impl World {
    /// Advances by one tick of 1/60 s, pulling the ball in each slot of `grabs` toward its target.
    pub fn step(&mut self, grabs: &[(usize, DVec2)]) {
        match self.rest {
            Some(load) if grabs.is_empty() => self.bear(load, TICK),
            _ => self.workers.clone().enter(self.len(), || self.tick(grabs)),
        }
    }

    fn tick(&mut self, grabs: &[(usize, DVec2)]) {
        let (mut left, mut last, mut moved) = (MAX_SPANS, Activity::None, false);
        // The rest of the tick is divided anew after each span, as a blow may have changed the pace.
        while left > 0 {
            let typical = Typical::of(&self.bodies);
            let parts = left / self.spans_for(typical, left);
            last = self.span(typical, TICK * parts as f64 / MAX_SPANS as f64, grabs);
            moved |= last != Activity::None;
            left -= parts;
        }
        self.ticks += 1;
        if last == Activity::Crowd {
            self.crowd.lull(&mut self.bodies, self.settings.gravity);
        }
        self.rest = (!moved).then(|| self.crowd.sleeping_load(&self.bodies, &self.enclosure));
    }

    /// How many spans the next `parts` of a tick need, for each ball to have few neighbours and few
    /// impacts in each.
    fn spans_for(&self, typical: Typical, parts: usize) -> usize {
        let radii = if self.grid.census.of(Phase::Pressed) * 16 > self.len() { 0.7 } else { 2.5 };
        let for_travel = typical.speed / (radii * typical.radius);
        let for_impacts = self.turn_rate / (3 * self.len() + 2048) as f64;
        let time = TICK * parts as f64 / MAX_SPANS as f64;
        ((for_travel.max(for_impacts) * time).ceil() as usize).clamp(1, parts)
    }

    fn span(&mut self, typical: Typical, duration: f64, grabs: &[(usize, DVec2)]) -> Activity {
        for &(slot, _) in grabs {
            let body = &mut self.bodies[self.index_of[slot] as usize];
            (body.phase, body.calm) = (Phase::Pressed, 0);
        }
        self.sort(typical, duration);
        let pull = |&(slot, target)| {
            (self.index_of[slot] as usize, pull(&self.ball(slot), target, self.settings.gravity))
        };
        let pulls: Vec<_> = grabs.iter().map(pull).collect();

        let Self { settings, enclosure, grid, workers, bodies, flight, discs, impulse, .. } = self;
        let span = Span { duration, typical, settings, enclosure, grid, workers };
        flight.plan(&span, bodies, discs);
        let sleepers = grid.census.of(Phase::Asleep);
        let crowded = flight.grounded.iter().filter(|&&grounded| grounded).count() > sleepers;
        let pushed =
            crowded.then(|| self.crowd.advance(&span, bodies, (flight, discs), &pulls, impulse));
        let flown = flight.finish(&span, bodies, impulse);

        self.turn_rate = flight.turns() as f64 / duration;
        self.drift = pushed.unwrap_or(0.0).max(flown.unwrap_or(0.0));
        if sleepers > 0 {
            self.bear(self.crowd.sleeping_load(&self.bodies, &self.enclosure), duration);
        }
        match (pushed, flown) {
            (Some(_), _) => Activity::Crowd,
            (None, Some(_)) => Activity::Flight,
            (None, None) => Activity::None,
        }
    }

    /// Brings the grid up to date.
    pub(super) fn sort(&mut self, typical: Typical, duration: f64) {
        self.grid.sort(&mut self.bodies, typical, duration, &self.workers);
        for (index, body) in self.bodies.iter().enumerate() {
            self.index_of[body.slot as usize] = index as u32;
        }
        self.drift = 0.0;
        self.strays.clear();
    }

    fn bear(&mut self, load: PerWall, time: f64) {
        self.impulse.iter_mut().zip(load).for_each(|(impulse, load)| *impulse += load * time);
    }
}

/// The acceleration of a held ball. It heads for the target as fast as it could still stop there.
fn pull(ball: &Ball, target: DVec2, gravity: DVec2) -> DVec2 {
    let offset = target - ball.position;
    let distance = offset.length();
    let speed = f64::min(0.5 * distance / TICK, (GRAB_ACCELERATION * distance).sqrt());
    let wanted = (offset.normalize_or_zero() * speed - ball.velocity) / TICK;
    wanted.clamp_length_max(GRAB_ACCELERATION + gravity.length()) + ball.velocity * ball.drag
}
