//! What ticks report: their events, and the running counts of `stats`.

use ballpit_protocol::{event::WorldEvent, limits::TICKS_PER_SECOND};

/// Which events are wanted of a tick, and those that it had. Times count from its start.
#[derive(Default)]
pub struct Report {
    pub wants_zones: bool,
    pub wants_impacts: bool,
    pub events: Vec<WorldEvent>,
}

/// What `stats` counts from the last `load` or `reset`.
#[derive(Clone, Copy, Default)]
pub struct Stopwatch {
    pub ticks: u64,
    /// The time that those ticks have fallen short by, in storms that slow the engine's time.
    pub slowed_seconds: f64,
    pub impacts: u64,
}

impl Stopwatch {
    pub fn elapsed(self) -> f64 {
        self.ticks as f64 / f64::from(TICKS_PER_SECOND) - self.slowed_seconds
    }
}
