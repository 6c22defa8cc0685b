//! How long the latest ticks took, for `stats`.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::reply::StepTime;

#[derive(Default)]
pub struct StepTimes(VecDeque<Duration>);

impl StepTimes {
    const KEPT: usize = 60;

    pub fn record(&mut self, took: Duration) {
        if self.0.len() == Self::KEPT {
            self.0.pop_front();
        }
        self.0.push_back(took);
    }

    pub fn summary(&self) -> StepTime {
        let mut times: Vec<f64> = self.0.iter().map(|took| took.as_secs_f64() * 1e3).collect();
        let Some(rank) = (times.len() * 99).div_ceil(100).checked_sub(1) else {
            return StepTime::default();
        };
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        StepTime { mean, p99: *times.select_nth_unstable_by(rank, f64::total_cmp).1 }
    }
}
