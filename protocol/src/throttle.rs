//! Spaces events out to a rate that a user asked for. Time is an argument.

use std::time::{Duration, Instant};

use crate::quantity::Hertz;

/// Slower rates are all "once an hour", which keeps the interval finite.
const SLOWEST_HZ: f64 = 1.0 / 3_600.0;

pub struct Throttle {
    interval: Duration,
    /// The next event waits for this.
    pub next: Instant,
}

impl Throttle {
    /// With no rate, no event waits.
    pub fn new(rate: Option<Hertz>, now: Instant) -> Self {
        let interval = rate.map(|Hertz(hz)| Duration::from_secs_f64(hz.max(SLOWEST_HZ).recip()));
        Self { interval: interval.unwrap_or_default(), next: now }
    }

    /// Notes an event. A little lateness is made up, so that the rate holds, but never in a burst.
    pub fn advance(&mut self, now: Instant) {
        self.next = (self.next + self.interval).max(now + self.interval / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_event_keeps_the_rate_and_a_long_gap_is_not_made_up() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut throttle = Throttle::new(Some(Hertz(10.0)), start);
        for (now, next) in [(0, 100), (130, 200), (5_000, 5_050)] {
            throttle.advance(at(now));
            assert_eq!(throttle.next, at(next));
        }
    }
}
