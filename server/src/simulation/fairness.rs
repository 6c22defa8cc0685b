//! Rations the simulation's time among the costly commands of players and viewers.
//!
//! They share one budget, so that opening more connections buys nothing, and take turns, since
//! each connection has one command open at a time. Cheap commands don't wait here, unless their
//! sender has lately sent one that only looked cheap.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use ballpit_protocol::PlayerId;

/// Costly commands get one part in this many of the time.
const SHARE: u32 = 5;
/// What may be spent at once after a quiet spell.
const BURST: Duration = Duration::from_millis(20);
/// A command that looked cheap and took longer than this is charged after all.
const SURPRISE: Duration = Duration::from_millis(2);
/// Its sender's commands then all count as costly, for this many times as long as it took.
const PROBATION: u32 = 200;

pub struct Backlog<T> {
    waiting: VecDeque<T>,
    /// When the time that has been spent will have been earned.
    paid_until: Instant,
    /// Until when.
    on_probation: HashMap<PlayerId, Instant>,
}

impl<T> Backlog<T> {
    pub fn new(now: Instant) -> Self {
        Self { waiting: VecDeque::new(), paid_until: now, on_probation: HashMap::new() }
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

    /// Looks at what a job really took, which placing a ball in a crowd makes hard to foresee.
    pub fn review(&mut self, player: PlayerId, started: Instant, took: Duration) {
        if took > SURPRISE {
            self.paid_until = self.paid_until.max(started);
            self.charge(took);
            self.on_probation.retain(|_, until| *until > started);
            self.on_probation.insert(player, started + took * PROBATION);
        }
    }

    pub fn is_on_probation(&self, player: PlayerId, now: Instant) -> bool {
        self.on_probation.get(&player).is_some_and(|&until| now < until)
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
