//! One tick, and the spans that it is cut into.

use glam::DVec2;

use super::state::World;
use crate::{
    body::{Body, Mode, TypicalBall},
    boundary::add_per_wall,
    contact_solver::Pulls,
    span::{Span, TooLong},
    stage::{Profiler, Stage},
    tolerances::{
        CONTACT_SHARE, GRAB_ACCELERATION, MIN_SPAN_TRAVEL, SLEEP_INTERVAL, SPAN_DEFLECTIONS,
        SPAN_SHORTENING, SPAN_TRAVEL, SPARE_DEFLECTIONS, TICK, TICK_WORK, USUAL_SPANS,
    },
};

/// How a span is to be tried.
#[derive(Clone, Copy)]
struct Attempt {
    typical: TypicalBall,
    duration: f64,
    may_shorten: bool,
}

/// Which solvers moved a ball in a span.
#[derive(Clone, Copy)]
struct Moved {
    by_events: bool,
    by_contacts: bool,
}

impl World {
    /// Advances by one tick, pulling the ball in each slot of `grabs` toward its target.
    ///
    /// Returns the seconds that it simulated. That is [`TICK`], unless a dense storm has more
    /// impacts than a tick can afford. Time then slows, and no impact is skipped.
    pub fn step(&mut self, grabs: &[(usize, DVec2)]) -> f64 {
        self.step_profiled(grabs, &mut |_| {})
    }

    /// The same as [`Self::step`], but calls `profile` at the end of each stage.
    pub fn step_profiled(
        &mut self,
        grabs: &[(usize, DVec2)],
        profile: &mut (dyn FnMut(Stage) + Send),
    ) -> f64 {
        let mut time = TICK;
        match self.rest {
            Some(load) if grabs.is_empty() => add_per_wall(&mut self.wall_impulse, load, TICK),
            _ => self.workers.clone().enter(self.len(), || time = self.tick(grabs, profile)),
        }
        time
    }

    fn tick(&mut self, grabs: &[(usize, DVec2)], profile: Profiler) -> f64 {
        if self.settings.has_friction() {
            self.store.allocate_rotations();
        }
        let gravity = self.settings.gravity;
        let pulls: Vec<_> = grabs
            .iter()
            .map(|&(slot, target)| (slot, pull(self.store.body(slot), target, gravity)))
            .collect();
        let (mut left, mut spans, mut work, mut any_moved) = (TICK, 0, 0, false);
        self.pacing.sleep_phase = (self.pacing.sleep_phase + 1) % SLEEP_INTERVAL;
        self.contacts.refill_blow_budget();
        // The rest of the tick is divided anew after each span, as a blow may have changed the
        // pace.
        loop {
            let attempt = self.next_attempt(left);
            let outcome = self.try_span(attempt, &pulls, profile);
            (spans, work) = (spans + 1, work + self.len() + self.events.deflections());
            let Ok(moved) = outcome else {
                self.pacing.longest_span = attempt.duration / SPAN_SHORTENING;
                continue;
            };
            left -= attempt.duration;
            any_moved |= moved.by_events || moved.by_contacts;
            if left == 0.0 || spans >= USUAL_SPANS && work > TICK_WORK {
                if moved.by_contacts {
                    self.settle(attempt);
                    profile(Stage::Sleep);
                }
                break;
            }
        }
        self.rest = (!any_moved).then(|| self.sleeping_load());
        debug_assert!(self.store.is_consistent());
        debug_assert!(
            self.store
                .bodies
                .iter()
                .all(|body| self.boundary.clamp(body.position, 0.0) == body.position)
        );
        TICK - left
    }

    /// Divides the time that is `left` so that each ball has few neighbours and few impacts in a
    /// span.
    fn next_attempt(&self, left: f64) -> Attempt {
        let typical = TypicalBall::of(&self.store);
        let radii = SPAN_TRAVEL[usize::from(typical.in_contact > CONTACT_SHARE)];
        let for_travel = typical.speed / (radii * typical.radius);
        let for_falling = (self.settings.gravity.length() / typical.radius).sqrt();
        let for_impacts = self.pacing.deflection_rate
            / (SPAN_DEFLECTIONS * self.len() as f64 + SPARE_DEFLECTIONS);
        let usual = TICK / USUAL_SPANS as f64;
        let wanted = (for_travel.max(for_falling).max(for_impacts) * left)
            .ceil()
            .min((left / usual).round());

        let shortest = (MIN_SPAN_TRAVEL * typical.radius / typical.speed).min(usual);
        let needed = (left / self.pacing.longest_span.max(shortest)).ceil();
        let duration = left / wanted.max(needed).max(1.0);
        Attempt { typical, duration, may_shorten: duration / SPAN_SHORTENING >= shortest }
    }

    /// Moves the balls through one span, or moves none. `pulls` are by slot.
    fn try_span(
        &mut self,
        attempt: Attempt,
        pulls: &[(usize, DVec2)],
        profile: Profiler,
    ) -> Result<Moved, TooLong> {
        let Attempt { typical, duration, may_shorten } = attempt;
        pulls.iter().for_each(|&(slot, _)| self.store.body_mut(slot).force_contact());
        self.sort(typical, duration);
        let mut pulls: Vec<_> =
            pulls.iter().map(|&(slot, pull)| (self.store.index(slot), pull)).collect();
        pulls.sort_by_key(|&(index, _)| index);
        profile(Stage::Sort);

        let Self {
            settings,
            boundary,
            grid,
            workers,
            store,
            proxies,
            events,
            contacts,
            wall_impulse,
            ..
        } = self;
        let span = Span { duration, may_shorten, typical, settings, boundary, grid, workers };
        let planned = events.plan(&span, store, proxies);
        profile(Stage::Events);
        let (mut room, sleepers) = (planned?, grid.modes.of(Mode::Asleep));
        let by_contacts = events.needs_contacts.iter().filter(|&&needs| needs).count() > sleepers;
        if by_contacts {
            let solved = contacts.solve(&span, store, (events, proxies), Pulls(&pulls), profile)?;
            (room, self.drift) = (room.min(solved.room), solved.drift);
            add_per_wall(wall_impulse, solved.wall_impulse, 1.0);
        }
        let farthest = events.advance(&span, store, wall_impulse);
        self.drift = self.drift.max(farthest.unwrap_or(0.0));
        self.pacing.deflection_rate = events.deflections() as f64 / duration;
        self.pacing.longest_span = (duration * room).min(TICK);
        if sleepers > 0 {
            let load = self.sleeping_load();
            add_per_wall(&mut self.wall_impulse, load, duration);
        }
        profile(Stage::Advance);
        Ok(Moved { by_events: farthest.is_some(), by_contacts })
    }

    /// Ends a tick whose `last` span used the contact solver.
    fn settle(&mut self, last: Attempt) {
        let Attempt { typical, duration, may_shorten } = last;
        let Self { settings, boundary, grid, workers, store, contacts, .. } = self;
        let span = Span { duration, may_shorten, typical, settings, boundary, grid, workers };
        self.drift += contacts.depenetrate(&span, &mut store.bodies, self.drift);
        if self.pacing.sleep_phase == 0 {
            contacts.update_sleep(&span, store);
        }
    }
}

/// The acceleration of a held ball. It heads for the target as fast as it could still stop there.
fn pull(body: &Body, target: DVec2, gravity: DVec2) -> DVec2 {
    let offset = target - body.position;
    let distance = offset.length();
    let speed = f64::min(0.5 * distance / TICK, (GRAB_ACCELERATION * distance).sqrt());
    let wanted = (offset.normalize_or_zero() * speed - body.velocity) / TICK;
    wanted.clamp_length_max(GRAB_ACCELERATION + gravity.length()) + body.velocity * body.drag
}
