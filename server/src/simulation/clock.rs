//! When the next tick and the next snapshot are due. Time is an argument.

use std::time::{Duration, Instant};

use ballpit_protocol::{limits::TICKS_PER_SECOND, quantity::TimeScale};

/// Lateness up to this is made up. Beyond it the time is lost, so that an overloaded server
/// runs slow and avoids the spiral of death.
const CATCH_UP: Duration = Duration::from_millis(50);
/// Snapshots follow ticks, unless slow motion would keep a command from showing for this long.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

pub struct Clock {
    start: Instant,
    time_scale: TimeScale,
    /// When the next tick is due, unless the clock is paused.
    next_tick: Option<Instant>,
    /// The time between snapshots that `--snapshot-hz` asks for.
    least_interval: Duration,
    next_snapshot: Instant,
    /// The last snapshot's timestamp, in µs since the start.
    last_stamp: u64,
}

impl Clock {
    pub fn new(now: Instant, snapshot_hz: u32, paused: bool) -> Self {
        Self {
            start: now,
            time_scale: TimeScale(1.0),
            next_tick: (!paused).then_some(now),
            least_interval: Duration::from_secs(1) / snapshot_hz,
            next_snapshot: now,
            last_stamp: 0,
        }
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        Duration::from_secs_f64(1.0 / (f64::from(TICKS_PER_SECOND) * self.time_scale.0))
    }

    pub fn set_time_scale(&mut self, time_scale: TimeScale, now: Instant) {
        self.time_scale = time_scale;
        self.next_tick = self.next_tick.map(|due| due.min(now + self.period()));
    }

    pub fn is_paused(&self) -> bool {
        self.next_tick.is_none()
    }

    pub fn pause(&mut self) {
        self.next_tick = None;
    }

    pub fn resume(&mut self, now: Instant) {
        self.next_tick.get_or_insert(now);
    }

    /// Forgets the ticks that were missed while the room was empty.
    pub fn skip_to(&mut self, now: Instant) {
        self.next_tick = self.next_tick.map(|due| due.max(now));
    }

    pub fn next_tick(&self) -> Option<Instant> {
        self.next_tick
    }

    /// If a tick is due, schedules the next one and returns when this one was due.
    pub fn take_tick(&mut self, now: Instant) -> Option<Instant> {
        let late = now.checked_duration_since(self.next_tick?)?;
        let due = now - late.min(CATCH_UP);
        self.next_tick = Some(due + self.period());
        Some(due)
    }

    pub fn is_behind(&self, now: Instant) -> bool {
        self.next_tick.is_some_and(|due| due < now)
    }

    /// The usual time between snapshots.
    pub fn snapshot_interval(&self) -> Duration {
        if self.is_paused() { self.least_interval } else { self.least_interval.max(self.period()) }
    }

    /// When a change may be published without waiting for a tick.
    pub fn snapshot_between_ticks(&self) -> Option<Instant> {
        (self.is_paused() || self.period() > LONGEST_WAIT).then_some(self.next_snapshot)
    }

    /// If a snapshot is due, returns its timestamp in µs. `tick_due` is from [`Self::take_tick`].
    pub fn take_snapshot(&mut self, tick_due: Option<Instant>, now: Instant) -> Option<u64> {
        let (moment, slack) = match tick_due {
            // The tick nearest to the snapshot's time takes it.
            Some(due) => (due, self.period().min(self.least_interval) / 2),
            None => (self.snapshot_between_ticks().map(|_| now)?, Duration::ZERO),
        };
        if moment + slack < self.next_snapshot {
            return None;
        }
        let on_time = moment <= self.next_snapshot + slack;
        self.next_snapshot =
            if on_time { self.next_snapshot } else { moment } + self.least_interval;
        self.last_stamp = ((moment - self.start).as_micros() as u64).max(self.last_stamp + 1);
        Some(self.last_stamp)
    }

    pub fn last_stamp(&self) -> u64 {
        self.last_stamp
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ticks and snapshots in ten seconds, when each tick takes `cost`.
    fn run(snapshot_hz: u32, time_scale: f64, cost: Duration) -> (i32, i32) {
        let start = Instant::now();
        let mut clock = Clock::new(start, snapshot_hz, false);
        clock.set_time_scale(TimeScale(time_scale), start);
        let (mut now, mut ticks, mut snapshots) = (start, 0, 0);
        while now < start + Duration::from_millis(9_999) {
            let due = clock.take_tick(now);
            ticks += 1;
            snapshots += i32::from(clock.take_snapshot(due, now).is_some());
            now = (now + cost).max(clock.next_tick().unwrap());
        }
        (ticks, snapshots)
    }

    #[test]
    fn snapshots_keep_their_rate_at_any_time_scale() {
        for (hz, scale, ticks, snapshots) in [
            (60, 1.0, 600, 600),
            (30, 1.0, 600, 300),
            (45, 1.0, 600, 450),
            (60, 4.0, 2_400, 600),
            (60, 0.1, 60, 60),
        ] {
            let counted = run(hz, scale, Duration::ZERO);
            assert_eq!(counted.0, ticks);
            assert!((counted.1 - snapshots).abs() <= 1, "{hz} Hz at {scale}×: {counted:?}");
        }
    }

    #[test]
    fn under_overload_time_slows_and_the_debt_is_forgotten() {
        assert_eq!(run(60, 1.0, Duration::from_millis(50)).0, 200);

        let start = Instant::now();
        let mut clock = Clock::new(start, 60, false);
        let much_later = start + Duration::from_secs(60);
        assert!(std::iter::from_fn(|| clock.take_tick(much_later)).count() <= 4);
    }
}
