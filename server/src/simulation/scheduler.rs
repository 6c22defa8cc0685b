//! Rations the simulation's time among the costly commands of players and viewers.
//!
//! They share one token bucket, so that opening more connections buys nothing. The queue is first
//! in, first out, which is round robin because each connection has one command open at a time.
//! Cheap commands don't wait here, unless their sender has lately sent one that only looked cheap.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use ballpit_protocol::PlayerId;

/// Costly commands get one part in this many of the time.
const SHARE: u32 = 5;
/// The bucket's capacity: the time that may be spent at once after a quiet spell.
const BURST: Duration = Duration::from_millis(20);
/// A command that looked cheap and took longer than this is charged after all.
const SURPRISE: Duration = Duration::from_millis(2);
/// Its sender's commands then all count as costly, for this many times as long as it took.
const PROBATION: u32 = 200;

pub struct Scheduler<T> {
    waiting: VecDeque<T>,
    /// When the token bucket will be full again. This is the generic cell rate algorithm.
    full_at: Instant,
    /// When each player's probation ends.
    on_probation: HashMap<PlayerId, Instant>,
}

impl<T> Scheduler<T> {
    pub fn new(now: Instant) -> Self {
        Self { waiting: VecDeque::new(), full_at: now, on_probation: HashMap::new() }
    }

    pub fn push(&mut self, command: T) {
        self.waiting.push_back(command);
    }

    /// When the next command may run, if there is one.
    pub fn ready_at(&self) -> Option<Instant> {
        let ready = self.full_at.checked_sub(BURST * SHARE).unwrap_or(self.full_at);
        self.waiting.front().map(|_| ready)
    }

    pub fn pop(&mut self, now: Instant) -> Option<T> {
        self.ready_at().filter(|&ready| ready <= now)?;
        self.full_at = self.full_at.max(now);
        self.waiting.pop_front()
    }

    /// Pays for the command that [`Self::pop`] gave.
    pub fn charge(&mut self, took: Duration) {
        self.full_at += took * SHARE;
    }

    /// Charges for a command that skipped the queue and then took long, as placing a ball in a full
    /// world can.
    pub fn review(&mut self, player: PlayerId, started: Instant, took: Duration) {
        if took > SURPRISE {
            self.full_at = self.full_at.max(started);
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
    fn endless_costly_commands_get_a_fifth_of_the_time_in_turns() {
        let start = Instant::now();
        let (mut scheduler, mut now, mut runs) = (Scheduler::new(start), start, [0; 4]);
        (0..4).for_each(|player| scheduler.push(player));
        while now < start + Duration::from_secs(10) {
            let player = scheduler.pop(now).unwrap();
            runs[player] += 1;
            scheduler.charge(Duration::from_millis(50));
            scheduler.push(player);
            now = scheduler.ready_at().unwrap().max(now + Duration::from_millis(50));
        }
        assert_eq!(runs, [11, 10, 10, 10]);
    }
}
