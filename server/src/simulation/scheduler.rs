//! Rations the time that costly commands take from the ticks. Time is an argument.
//!
//! Each lane has one token bucket, so that opening more connections buys nothing. A lane is first
//! in, first out, which is round robin because each connection has one command open at a time.
//! Cheap commands don't wait here, unless their sender has lately sent one that only looked cheap.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use ballpit_protocol::PlayerId;

/// A lane gets one part in this many of the simulation's time.
const SHARE: u32 = 5;
/// The bucket's capacity: the time that may be spent at once after a quiet spell.
const BURST: Duration = Duration::from_millis(20);
/// A command that looked cheap and took longer than this is charged after all.
const SLOW_COMMAND: Duration = Duration::from_millis(2);
/// Its sender's commands then all count as costly, for this many times as long as it took.
const PROBATION: u32 = 200;
/// Rendering replies may fill one core while ticks take at most this share of their period. Beyond
/// that its share falls in proportion, down to one part in [`SHARE`].
const LIGHT_LOAD: f64 = 0.125;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// The costly commands of players. Those of hosts never wait.
    Commands,
    /// The reads of many balls by players and viewers.
    Reads,
    /// The reads of many balls by hosts, which never wait behind those of others.
    HostReads,
    /// Everyone's `stats`, for which windows ask all the time, and which is quick beside a `get`.
    Stats,
}

const LANES: [Lane; 4] = [Lane::Commands, Lane::Reads, Lane::HostReads, Lane::Stats];

pub struct Scheduler<T> {
    waiting: [VecDeque<T>; 4],
    /// When each lane's bucket will be full again. This is the generic cell rate algorithm.
    full_at: [Instant; 4],
    /// When each player's probation ends.
    on_probation: HashMap<PlayerId, Instant>,
}

impl<T> Scheduler<T> {
    pub fn new(now: Instant) -> Self {
        Self { waiting: Default::default(), full_at: [now; 4], on_probation: HashMap::new() }
    }

    pub fn push(&mut self, lane: Lane, command: T) {
        self.waiting[lane as usize].push_back(command);
    }

    /// The lane whose next command may run soonest, and when.
    pub fn next_ready(&self) -> Option<(Instant, Lane)> {
        let busy = LANES.into_iter().filter(|&lane| !self.waiting[lane as usize].is_empty());
        let lane = busy.min_by_key(|&lane| self.full_at[lane as usize])?;
        let full_at = self.full_at[lane as usize];
        Some((full_at.checked_sub(BURST * SHARE).unwrap_or(full_at), lane))
    }

    pub fn pop(&mut self, now: Instant) -> Option<(Lane, T)> {
        let (_, lane) = self.next_ready().filter(|&(ready, _)| ready <= now)?;
        Some((lane, self.waiting[lane as usize].pop_front()?))
    }

    /// Takes the commands that pass `test` out of the queue.
    pub fn extract(&mut self, lane: Lane, test: impl Fn(&T) -> bool) -> VecDeque<T> {
        let (taken, kept) = self.waiting[lane as usize].drain(..).partition(test);
        self.waiting[lane as usize] = kept;
        taken
    }

    /// Pays for the simulation's time.
    pub fn charge(&mut self, lane: Lane, started: Instant, took: Duration) {
        let full_at = &mut self.full_at[lane as usize];
        *full_at = started.max(*full_at) + took * SHARE;
    }

    /// Pays for rendering a reply, which competes with the physics for cores. `load` is the share of
    /// its period that the last tick took.
    pub fn charge_rendering(&mut self, lane: Lane, takes: Duration, load: f64) {
        self.full_at[lane as usize] += takes.mul_f64((load / LIGHT_LOAD).clamp(1.0, SHARE.into()));
    }

    /// Charges for a command that skipped the queue and then took long, as placing a ball in a full
    /// world can.
    pub fn charge_if_slow(&mut self, player: PlayerId, started: Instant, took: Duration) {
        if took > SLOW_COMMAND {
            self.charge(Lane::Commands, started, took);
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

    /// How often each sender is served in ten seconds, if each asks again at once. A command takes
    /// 50 ms, and a read 50 ms to render.
    fn served<const N: usize>(senders: [Lane; N], load: f64) -> [u32; N] {
        let (start, cost) = (Instant::now(), Duration::from_millis(50));
        let (mut scheduler, mut now, mut served) = (Scheduler::new(start), start, [0; N]);
        senders.iter().enumerate().for_each(|(sender, &lane)| scheduler.push(lane, sender));
        while now < start + Duration::from_secs(10) {
            let (lane, sender) = scheduler.pop(now).unwrap();
            served[sender] += 1;
            match lane {
                Lane::Commands => scheduler.charge(lane, now, cost),
                _ => scheduler.charge_rendering(lane, cost, load),
            }
            scheduler.push(lane, sender);
            now = now.max(scheduler.next_ready().unwrap().0);
        }
        served
    }

    #[test]
    fn endless_costly_commands_get_a_fifth_of_the_time_in_equal_shares() {
        assert_eq!(served([Lane::Commands; 4], 0.5), [11, 10, 10, 10]);
    }

    #[test]
    fn reads_get_a_core_beside_light_ticks_and_a_fifth_of_one_beside_heavy_ones() {
        assert_eq!(served([Lane::Reads; 2], 0.05), [101, 101]);
        assert_eq!(served([Lane::Reads, Lane::Reads, Lane::HostReads], 1.0), [21, 20, 41]);
    }
}
