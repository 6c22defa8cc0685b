//! Tells from the times of ticks whether a world keeps up.

use std::time::Duration;

/// A reading is due after this many ticks, or after this much time in at least `LEAST_TICKS`.
const MOST_TICKS: usize = 15;
const MOST_TIME: Duration = Duration::from_millis(200);
const LEAST_TICKS: usize = 2;

#[derive(Default)]
pub struct LoadMeter {
    ticks: Vec<Duration>,
}

impl LoadMeter {
    /// Notes that a tick `took` so long. Every so often it gives the *load*: the share of `period`
    /// that the latest ticks have taken. That is their lower median, so a hiccup doesn't count.
    pub fn record(&mut self, took: Duration, period: Duration) -> Option<f64> {
        self.ticks.push(took);
        let is_long =
            self.ticks.len() >= LEAST_TICKS && self.ticks.iter().sum::<Duration>() > MOST_TIME;
        (is_long || self.ticks.len() == MOST_TICKS).then(|| {
            let middle = (self.ticks.len() - 1) / 2;
            let median = *self.ticks.select_nth_unstable(middle).1;
            self.ticks.clear();
            median.div_duration_f64(period)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(milliseconds: &[u64]) -> Vec<f64> {
        let (mut meter, period) = (LoadMeter::default(), Duration::from_millis(20));
        milliseconds
            .iter()
            .filter_map(|&ms| meter.record(Duration::from_millis(ms), period))
            .collect()
    }

    #[test]
    fn one_slow_tick_is_no_load_and_two_in_a_row_are() {
        assert_eq!(readings(&[5, 900]), [0.25]);
        assert_eq!(readings(&[300, 400]), [15.0]);
        assert_eq!(readings(&[10; 31]), [0.5, 0.5]);
    }
}
