//! Estimates what a link can carry, from how long its pongs take. Rates are in bytes a second.
//!
//! While the link is the bottleneck, the rate at which it delivers is its capacity. At other times
//! each burst gives a lower bound, and the estimate rises toward the best of those.

use std::{mem, time::Duration};

/// What a link is taken to carry until it is measured: 2 Mbit/s.
pub(super) const INITIAL_CAPACITY: f64 = 250e3;
const MIN_CAPACITY: f64 = 8e3;
/// The estimate is revised after this long, or sooner once a window's worth is confirmed.
const ROUND: Duration = Duration::from_millis(200);
/// An estimate that is far above the demand is never put to the test, so it rises only to this
/// multiple of it.
const MAX_HEADROOM: f64 = 2.5;
/// The most that the estimate rises in a round on the word of bursts. A token bucket lets those
/// through at any speed.
const MAX_PROBE: f64 = 1.5;
/// The best of several bursts is a lucky one, so each is taken to be this much slower.
const TIMING_NOISE: Duration = Duration::from_millis(1);

pub(super) struct CapacityEstimate {
    capacity: f64,
    /// The part of `capacity` that the link has been seen to keep up.
    proven: f64,
    /// What `capacity` was when pongs last began to be late.
    before_queue: f64,
    is_in_demand: bool,
    round: Round,
    /// What has been confirmed since pongs last began to be late.
    while_late: Delivery,
}

/// What one pong shows.
pub(super) struct Sample {
    /// The bytes that it confirms, and for how long the link had some of them to carry.
    pub bytes: usize,
    pub busy: Duration,
    /// The bytes that were sent at once ahead of its ping, and how late it was.
    pub burst: usize,
    pub lateness: Duration,
}

/// What the pongs have shown since the estimate was last revised.
#[derive(Default)]
struct Round {
    started: Duration,
    delivery: Delivery,
    best_burst: f64,
    was_window_full: bool,
}

#[derive(Default)]
struct Delivery {
    bytes: usize,
    busy: Duration,
}

fn rate(bytes: usize, time: Duration) -> f64 {
    bytes as f64 / time.as_secs_f64().max(1e-6)
}

impl Default for CapacityEstimate {
    fn default() -> Self {
        Self {
            capacity: INITIAL_CAPACITY,
            proven: INITIAL_CAPACITY,
            before_queue: INITIAL_CAPACITY,
            is_in_demand: false,
            round: Round::default(),
            while_late: Delivery::default(),
        }
    }
}

impl CapacityEstimate {
    /// The best guess, for choosing what to send.
    pub fn capacity(&self) -> f64 {
        self.capacity
    }

    /// A safe figure, for sizing the window. So a guess that is too high makes no long queue.
    pub fn proven(&self) -> f64 {
        self.proven
    }

    /// Whether the client is being sent more than half of what its link is thought to carry.
    pub fn is_in_demand(&self) -> bool {
        self.is_in_demand || self.round.was_window_full
    }

    pub fn handle_full_window(&mut self) {
        self.round.was_window_full = true;
    }

    pub fn handle_late_pong(&mut self) {
        (self.before_queue, self.while_late) = (self.capacity, Delivery::default());
    }

    /// The link has been the bottleneck since [`Self::handle_late_pong`].
    pub fn handle_standing_queue(&mut self, now: Duration) {
        self.settle_on(rate(self.while_late.bytes, self.while_late.busy).min(self.capacity));
        self.round = Round { started: now, ..Round::default() };
    }

    /// The pongs were late because of distance, so they said nothing of the capacity.
    pub fn handle_longer_route(&mut self) {
        self.settle_on(self.before_queue.max(self.capacity));
        self.round.was_window_full = false;
    }

    pub fn handle_sample(&mut self, sample: Sample, window: f64, now: Duration) {
        for delivery in [&mut self.round.delivery, &mut self.while_late] {
            delivery.bytes = delivery.bytes.saturating_add(sample.bytes);
            delivery.busy += sample.busy;
        }
        self.round.best_burst =
            self.round.best_burst.max(rate(sample.burst, sample.lateness + TIMING_NOISE));
        let is_complete = self.round.was_window_full && self.round.delivery.bytes as f64 >= window;
        if is_complete || now >= self.round.started + ROUND {
            self.end_round(now);
        }
    }

    fn end_round(&mut self, now: Duration) {
        let round = mem::replace(&mut self.round, Round { started: now, ..Round::default() });
        let demand = rate(round.delivery.bytes, now - round.started);
        if round.was_window_full {
            // A small difference is mostly noise. A large one is followed at once, but only so far,
            // since one stall or one burst can cause it.
            let measured = rate(round.delivery.bytes, round.delivery.busy);
            let ratio = (measured / self.proven).clamp(0.25, 2.0);
            self.settle_on(
                self.proven * if (0.8..1.25).contains(&ratio) { ratio.sqrt() } else { ratio },
            );
        } else {
            let probe = round.best_burst.min(MAX_PROBE * self.capacity).min(MAX_HEADROOM * demand);
            self.capacity = self.capacity.max(probe);
            self.proven = self.proven.max((1.2 * demand).min(self.capacity));
        }
        self.is_in_demand = round.was_window_full || 2.0 * demand > self.capacity;
    }

    fn settle_on(&mut self, capacity: f64) {
        self.capacity = capacity.max(MIN_CAPACITY);
        self.proven = self.capacity;
    }
}
