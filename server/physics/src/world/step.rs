//! One tick, and the spans that it is cut into.

use glam::DVec2;

use super::{drive::Drive, state::World};
use crate::{
    ball_table::BallTable,
    body::Body,
    boundary::add_per_wall,
    sample::{Sample, TypicalBall},
    span::{Abort, Attempt, Span},
    stage::{Profiler, Stage},
    tolerances::{
        CONTACT_SHARE, GRAB_ACCELERATION, MIN_SPAN_TRAVEL, SLEEP_INTERVAL, SPAN_DEFLECTIONS,
        SPAN_SHORTENING, SPAN_TRAVEL, SPARE_DEFLECTIONS, TICK, TICK_WORK, USUAL_SPANS,
    },
};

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
        self.report.start_step();
        match self.rest {
            Some(load) if grabs.is_empty() => {
                add_per_wall(&mut self.wall_impulse, load, TICK);
                self.bear_sleepers(TICK);
            }
            _ => self
                .workers
                .clone()
                .enter(self.table.awake.len(), || time = self.tick(grabs, profile)),
        }
        time
    }

    fn tick(&mut self, grabs: &[(usize, DVec2)], profile: Profiler) -> f64 {
        self.hold(grabs);
        let (mut left, mut spans, mut work, mut any_moved) = (TICK, 0, 0, !grabs.is_empty());
        self.pacing.sleep_phase = (self.pacing.sleep_phase + 1) % SLEEP_INTERVAL;
        self.contacts.refill_blow_budget();
        let mut samples = Vec::new();
        // The rest of the tick is divided anew after each span, as a blow may have changed the
        // pace.
        loop {
            self.hand_over_linked();
            self.table.sample(&mut samples);
            let attempt = self.next_attempt(TypicalBall::of(&mut samples), left);
            let outcome = self.try_span((attempt, &mut samples), profile);
            (spans, work) = (spans + 1, work + self.table.awake.len() + self.events.deflections());
            let moved = match outcome {
                Ok(moved) => moved,
                Err(Abort::TooLong) => {
                    self.pacing.longest_span = attempt.duration / SPAN_SHORTENING;
                    continue;
                }
                Err(Abort::Reached(slots)) => {
                    self.wake_islands(slots);
                    profile(Stage::Sleep);
                    continue;
                }
                Err(Abort::Blocked { walls, must_stop }) => {
                    self.drive.slow_down(walls, must_stop);
                    continue;
                }
            };
            self.report_span(attempt, TICK - left, moved.by_contacts);
            any_moved |= self.finish_walls(attempt.duration, moved.by_contacts);
            profile(Stage::Parts);
            left -= attempt.duration;
            any_moved |= moved.by_events || moved.by_contacts;
            if left == 0.0 || spans >= USUAL_SPANS && work > TICK_WORK {
                if moved.by_contacts {
                    self.settle(attempt, TICK - left);
                    profile(Stage::Sleep);
                }
                break;
            }
        }
        self.let_go();
        self.finish_events();
        self.drive = Drive::default();
        self.rest = (!any_moved).then(|| self.sleeping_load());
        debug_assert!(self.table.is_consistent());
        debug_assert!(
            self.table
                .awake
                .bodies
                .iter()
                .all(|body| self.boundary.clamp(body.position, 0.0) == body.position)
        );
        TICK - left
    }

    /// Works out the pull on each ball of `grabs`, which stays the same for the tick.
    fn hold(&mut self, grabs: &[(usize, DVec2)]) {
        for &(slot, target) in grabs {
            let index = self.table.wake(slot);
            let body = &mut self.table.awake.bodies[index];
            body.is_held = true;
            body.keep_awake();
            self.pulls.push((slot, pull(body, target, self.settings.gravity)));
        }
        self.pulls.sort_by_key(|&(slot, _)| slot);
    }

    fn let_go(&mut self) {
        for (slot, _) in std::mem::take(&mut self.pulls) {
            let index = self.wake(slot);
            self.table.awake.bodies[index].is_held = false;
        }
    }

    /// Divides the time that is `left` so that each ball has few neighbours and few impacts in a
    /// span.
    fn next_attempt(&self, typical: TypicalBall, left: f64) -> Attempt {
        let radii = SPAN_TRAVEL[usize::from(typical.in_contact > CONTACT_SHARE)];
        let for_travel = typical.speed / (radii * typical.radius);
        let for_falling = (self.settings.gravity.length() / typical.radius).sqrt();
        let for_impacts = self.pacing.deflection_rate
            / (SPAN_DEFLECTIONS * self.table.awake.len() as f64 + SPARE_DEFLECTIONS);
        let usual = TICK / USUAL_SPANS as f64;
        let for_walls = self.span_rate_for_walls(typical);
        let wanted = (for_travel.max(for_falling).max(for_impacts).max(for_walls) * left)
            .ceil()
            .min((left / usual).round());

        let shortest = (MIN_SPAN_TRAVEL * typical.radius / typical.speed).min(usual);
        let needed = (left / self.pacing.longest_span.max(shortest)).ceil();
        let duration = left / wanted.max(needed).max(1.0);
        Attempt { typical, duration, may_shorten: duration / SPAN_SHORTENING >= shortest }
    }

    /// Moves the balls through one span, or moves none.
    fn try_span(
        &mut self,
        (attempt, samples): (Attempt, &mut [Sample]),
        profile: Profiler,
    ) -> Result<Moved, Abort> {
        let Attempt { typical, duration, may_shorten } = attempt;
        if self.settings.has_friction() {
            self.table.awake.allocate_rotations();
        }
        self.sort((samples, typical), duration);
        self.start_walls(typical, duration)?;
        profile(Stage::Sort);

        let Self {
            settings,
            boundary,
            grid,
            workers,
            table,
            events,
            contacts,
            wall_impulse,
            parts,
            report,
            ..
        } = self;
        let BallTable { awake: store, cache, sleepers, places, .. } = table;
        let (is_jammed, lists_impacts) = (self.drive.is_jammed, report.lists_impacts);
        let span = Span {
            duration,
            may_shorten,
            typical,
            settings,
            boundary,
            parts,
            is_jammed,
            lists_impacts,
            pulls: &self.pulls,
            grid,
            sleepers,
            workers,
        };
        let planned =
            workers.beside(|| places.follow(&grid.regions), || events.plan(&span, store, profile));
        events.check_rattling(&span)?;
        let mut room = planned?;
        let by_contacts = grid.free_len() < store.len() || events.needs_contacts.contains(&true);
        if by_contacts {
            report.note_starts(parts, store);
            let solved = contacts.solve(&span, (store, cache), events, profile)?;
            (room, self.drift) = (room.min(solved.room), solved.drift);
            add_per_wall(wall_impulse, solved.wall_impulse, 1.0);
        }
        let farthest = events.advance(&span, store, wall_impulse);
        if by_contacts {
            contacts.check_rim(&mut store.bodies);
        }
        self.drift = self.drift.max(farthest.unwrap_or(0.0));
        self.pacing.deflection_rate = events.deflections() as f64 / duration;
        self.pacing.longest_span = (duration * room).min(TICK);
        add_per_wall(wall_impulse, sleepers.load(boundary, settings), duration);
        profile(Stage::Advance);
        Ok(Moved { by_events: farthest.is_some(), by_contacts })
    }

    /// Ends a tick at `time`, after a `last` span that used the contact solver.
    fn settle(&mut self, last: Attempt, time: f64) {
        let mut awake = std::mem::take(&mut self.table.awake);
        self.report.note_starts(&self.parts, &awake);
        self.drift += self.contacts.depenetrate(&self.span(last), &mut awake.bodies, self.drift);
        self.report.enter_from_starts(&self.parts, &awake, time);
        let may_sleep = self.pacing.sleep_phase == 0;
        let resting = may_sleep.then(|| self.contacts.find_resting(&self.span(last), &mut awake));
        self.table.awake = awake;
        if let Some(resting) = resting {
            self.put_to_sleep(&resting);
        }
    }

    /// The span that an `attempt` has just played.
    pub(super) fn span(&self, Attempt { typical, duration, may_shorten }: Attempt) -> Span<'_> {
        let Self { settings, boundary, parts, grid, workers, .. } = self;
        let (is_jammed, lists_impacts) = (self.drive.is_jammed, self.report.lists_impacts);
        let sleepers = &self.table.sleepers;
        Span {
            duration,
            may_shorten,
            typical,
            settings,
            boundary,
            parts,
            is_jammed,
            lists_impacts,
            pulls: &self.pulls,
            grid,
            sleepers,
            workers,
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
