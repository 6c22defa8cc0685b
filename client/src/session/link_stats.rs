//! What the window itself measures of its connection.

use std::{collections::VecDeque, time::Duration};

/// Rates are averaged over this long.
const RATE_SPAN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct LinkStats {
    /// The time from a command to its reply, as an exponential moving average.
    pub round_trip: Option<Duration>,
    /// When each recent snapshot arrived, and how many bytes the stream had carried by then.
    arrivals: VecDeque<(Duration, u64)>,
}

pub struct Rates {
    pub snapshots_per_second: f64,
    pub bytes_per_second: f64,
}

impl LinkStats {
    pub(super) fn record_round_trip(&mut self, took: Duration) {
        self.round_trip = Some(self.round_trip.map_or(took, |mean| (mean * 3 + took) / 4));
    }

    pub(super) fn record_snapshot(&mut self, at: Duration, bytes: u64) {
        while self.arrivals.pop_front_if(|(then, _)| *then + 2 * RATE_SPAN < at).is_some() {}
        self.arrivals.push_back((at, bytes));
    }

    pub fn rates(&self, now: Duration) -> Rates {
        let old = self.arrivals.partition_point(|(at, _)| *at + RATE_SPAN < now);
        let length = |index: usize| self.arrivals.get(index).map_or(0, |(_, bytes)| *bytes);
        let [start, end] = [old, self.arrivals.len()].map(|count| length(count.saturating_sub(1)));
        Rates {
            snapshots_per_second: (self.arrivals.len() - old) as f64 / RATE_SPAN.as_secs_f64(),
            bytes_per_second: end.saturating_sub(start) as f64 / RATE_SPAN.as_secs_f64(),
        }
    }
}
