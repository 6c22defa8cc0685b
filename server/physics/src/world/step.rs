//! One tick.

use glam::DVec2;

use super::World;
use crate::{
    ball::{Ball, Phase},
    enclosure::PerWall,
    span::{Span, Typical},
    tolerances::{GRAB_ACCELERATION, MAX_SPANS, TICK},
};

/// Islands are checked for sleep on one tick in this many, as finding them takes a while.
const LULL_EVERY: u64 = 8;
/// How often a ball may change course in a span. With more, chains of impacts cross the seams
/// between bands, and are undone and played again on one thread.
const TURNS_PER_SPAN: f64 = 1.3;
/// On top of that, since a small world has no seams.
const SPARE_TURNS: f64 = 2048.0;

impl World {
    /// Advances by one tick of 1/60 s, pulling the ball in each slot of `grabs` toward its target.
    pub fn step(&mut self, grabs: &[(usize, DVec2)]) {
        match self.rest {
            Some(load) if grabs.is_empty() => bear(&mut self.impulse, load, TICK),
            _ => self.workers.clone().enter(self.len(), || self.tick(grabs)),
        }
    }

    fn tick(&mut self, grabs: &[(usize, DVec2)]) {
        let gravity = self.settings.gravity;
        let pull = |&(slot, target)| (slot, pull(&self.ball(slot), target, gravity));
        let pulls: Vec<_> = grabs.iter().map(pull).collect();
        let (mut left, mut moved) = (MAX_SPANS, false);
        self.ticks += 1;
        // The rest of the tick is divided anew after each span, as a blow may have changed the
        // pace.
        while left > 0 {
            let typical = Typical::of(&self.bodies);
            let parts = left / self.spans_for(typical, left);
            left -= parts;
            moved |= self.span(typical, TICK * parts as f64 / MAX_SPANS as f64, &pulls, left == 0);
        }
        self.rest =
            (!moved).then(|| self.crowd.sleeping_load(&self.bodies, &self.enclosure, gravity));
    }

    /// How many spans the next `parts` of a tick need, for each ball to have few neighbours and few
    /// impacts in each.
    fn spans_for(&self, typical: Typical, parts: usize) -> usize {
        // Balls in a crowd are closer together, so they may go less far.
        let radii = if self.grid.census.of(Phase::Pressed) * 16 > self.len() { 1.0 } else { 2.5 };
        let for_travel = typical.speed / (radii * typical.radius);
        let for_falling = (self.settings.gravity.length() / typical.radius).sqrt();
        let for_impacts = self.turn_rate / (TURNS_PER_SPAN * self.len() as f64 + SPARE_TURNS);
        let time = TICK * parts as f64 / MAX_SPANS as f64;
        ((for_travel.max(for_falling).max(for_impacts) * time).ceil() as usize).clamp(1, parts)
    }

    /// Moves the balls on by `duration`, and says whether any was moving. `pulls` are by slot.
    fn span(
        &mut self,
        typical: Typical,
        duration: f64,
        pulls: &[(usize, DVec2)],
        is_last: bool,
    ) -> bool {
        for &(slot, _) in pulls {
            self.bodies[self.index_of[slot] as usize].press();
        }
        self.sort(typical, duration);
        let mut pulls: Vec<_> =
            pulls.iter().map(|&(slot, pull)| (self.index_of[slot] as usize, pull)).collect();
        pulls.sort_by_key(|&(index, _)| index);

        let Self { settings, enclosure, grid, workers, bodies, flight, crowd, impulse, .. } = self;
        let span = Span { duration, typical, settings, enclosure, grid, workers };
        flight.plan(&span, bodies, &mut self.discs);
        let sleepers = grid.census.of(Phase::Asleep);
        let crowded = flight.grounded.iter().filter(|&&grounded| grounded).count() > sleepers;
        let pushed = crowded
            .then(|| crowd.advance(&span, bodies, (flight, &mut self.discs), &pulls, impulse));
        let flown = flight.finish(&span, bodies, impulse);
        self.drift = pushed.unwrap_or(0.0).max(flown.unwrap_or(0.0));
        self.turn_rate = flight.turns() as f64 / duration;

        if sleepers > 0 {
            bear(impulse, crowd.sleeping_load(bodies, enclosure, settings.gravity), duration);
        }
        if crowded && is_last {
            self.drift += crowd.separate(&span, bodies, self.drift);
            if self.ticks.is_multiple_of(LULL_EVERY) {
                crowd.lull(&span, bodies);
            }
        }
        crowded || flown.is_some()
    }

    /// Brings the grid up to date.
    pub(super) fn sort(&mut self, typical: Typical, duration: f64) {
        let slots = self.grid.sort(&mut self.bodies, typical, duration, &self.workers);
        slots.iter().zip(0..).for_each(|(&slot, index)| self.index_of[slot as usize] = index);
        self.drift = 0.0;
        self.strays.clear();
    }
}

/// Adds the impulse of a steady `load` on the walls.
fn bear(impulse: &mut PerWall, load: PerWall, time: f64) {
    impulse.iter_mut().zip(load).for_each(|(impulse, load)| *impulse += load * time);
}

/// The acceleration of a held ball. It heads for the target as fast as it could still stop there.
fn pull(ball: &Ball, target: DVec2, gravity: DVec2) -> DVec2 {
    let offset = target - ball.position;
    let distance = offset.length();
    let speed = f64::min(0.5 * distance / TICK, (GRAB_ACCELERATION * distance).sqrt());
    let wanted = (offset.normalize_or_zero() * speed - ball.velocity) / TICK;
    wanted.clamp_length_max(GRAB_ACCELERATION + gravity.length()) + ball.velocity * ball.drag
}
