//! Rations the simulation's time among the costly commands of players and viewers.
//!
//! They share one budget, so that opening more connections buys nothing, and take turns, since
//! each connection has one command open at a time. Cheap commands never wait here.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// Costly commands get one part in this many of the time.
const SHARE: u32 = 5;
/// What may be spent at once after a quiet spell.
const BURST: Duration = Duration::from_millis(20);

pub struct Backlog<T> {
    waiting: VecDeque<T>,
    /// When the time that has been spent will have been earned.
    paid_until: Instant,
}

impl<T> Backlog<T> {
    pub fn new(now: Instant) -> Self {
        Self { waiting: VecDeque::new(), paid_until: now }
    }

    pub fn push(&mut self, job: T) {
        self.waiting.push_back(job);
    }

    /// When the next job may run, if there is one.
    pub fn ready_at(&self) -> Option<Instant> {
        let ready = self.paid_until.checked_sub(BURST * SHARE).unwrap_or(self.paid_until);
        self.waiting.front().map(|_| ready)
    }

    pub fn next(&mut self, now: Instant) -> Option<T> {
        self.ready_at().filter(|&ready| ready <= now)?;
        self.paid_until = self.paid_until.max(now);
        self.waiting.pop_front()
    }

    /// Pays for the job that [`Self::next`] gave.
    pub fn charge(&mut self, took: Duration) {
        self.paid_until += took * SHARE;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_costly_jobs_get_a_fifth_of_the_time_in_turns() {
        let start = Instant::now();
        let (mut backlog, mut now, mut runs) = (Backlog::new(start), start, [0; 4]);
        (0..4).for_each(|player| backlog.push(player));
        while now < start + Duration::from_secs(10) {
            let player = backlog.next(now).unwrap();
            runs[player] += 1;
            backlog.charge(Duration::from_millis(50));
            backlog.push(player);
            now = backlog.ready_at().unwrap().max(now + Duration::from_millis(50));
        }
        assert_eq!(runs, [11, 10, 10, 10]);
    }
}
