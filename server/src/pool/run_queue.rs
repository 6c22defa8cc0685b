//! Which task starts next: earliest deadline first. Time is an argument.
//!
//! Light tasks follow each other on one thread, which is joined by more only when they run late.
//! Each heavy task starts at once on a thread of its own, up to a limit. The system shares the cores
//! among those threads, so that a long tick in one room holds up no other.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

/// A task is heavy while it has lately used more than this share of a core.
const HEAVY_SHARE: f64 = 0.1;
/// The time constant of that moving average.
const LOAD_MEMORY: Duration = Duration::from_millis(500);
/// How late light tasks get before further threads help with them.
const PATIENCE: Duration = Duration::from_millis(2);
/// If no light task has started for this long, those that run are taken to be slow after all.
const STUCK: Duration = Duration::from_millis(10);
/// The deadlines of light tasks are rounded up to this many µs, so that one wake-up serves many.
const GRAIN_MICROS: u64 = 1_000;

pub type TaskId = u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weight {
    Light,
    Heavy,
}

/// The share of a core that a task has used, as an exponential moving average.
pub struct Load {
    share: f64,
    updated: Instant,
}

impl Load {
    pub fn new(now: Instant) -> Self {
        Self { share: 0.0, updated: now }
    }

    pub fn record(&mut self, took: Duration, now: Instant) {
        let decay = (-(now - self.updated).div_duration_f64(LOAD_MEMORY)).exp();
        *self =
            Self { share: self.share * decay + took.div_duration_f64(LOAD_MEMORY), updated: now };
    }

    pub fn weight(&self) -> Weight {
        if self.share > HEAVY_SHARE { Weight::Heavy } else { Weight::Light }
    }
}

/// A task's place in the queue.
#[derive(Clone, Copy)]
pub struct Entry {
    pub id: TaskId,
    pub due: Instant,
    pub weight: Weight,
}

pub struct RunQueue {
    /// Both arrays are indexed by [`Weight`].
    waiting: [BTreeSet<(Instant, TaskId)>; 2],
    running: [usize; 2],
    cores: usize,
    max_heavy: usize,
    epoch: Instant,
    last_light_start: Instant,
}

impl RunQueue {
    pub fn new(cores: usize, max_heavy: usize, now: Instant) -> Self {
        Self {
            waiting: Default::default(),
            running: [0; 2],
            cores,
            max_heavy,
            epoch: now,
            last_light_start: now,
        }
    }

    /// A deadline that has passed counts as `now`, so that a late task cannot crowd out the others.
    pub fn push(&mut self, id: TaskId, due: Instant, weight: Weight, now: Instant) -> Entry {
        let due = if due > now && weight == Weight::Light {
            let micros = (due - self.epoch).as_micros() as u64 + 1;
            self.epoch + Duration::from_micros(micros.next_multiple_of(GRAIN_MICROS))
        } else {
            due.max(now)
        };
        self.waiting[weight as usize].insert((due, id));
        Entry { id, due, weight }
    }

    pub fn remove(&mut self, Entry { id, due, weight }: Entry) {
        self.waiting[weight as usize].remove(&(due, id));
    }

    /// When a free thread should next start a task, and which.
    pub fn peek(&self) -> Option<(Instant, Entry)> {
        let first = |weight: Weight| {
            let &(due, id) = self.waiting[weight as usize].first()?;
            let [light, heavy] = self.running;
            let start = match weight {
                Weight::Light if light == 0 => due,
                // More threads than this would only take the cores from the network's.
                Weight::Light if light < self.cores + heavy => due + PATIENCE,
                Weight::Light => due.max(self.last_light_start + STUCK),
                Weight::Heavy if heavy < self.max_heavy => due,
                Weight::Heavy => return None,
            };
            Some((start, Entry { id, due, weight }))
        };
        [Weight::Light, Weight::Heavy].into_iter().filter_map(first).min_by_key(|&(start, _)| start)
    }

    /// The task counts as running until [`Self::finish`].
    pub fn start(&mut self, now: Instant) -> Option<Entry> {
        let (_, entry) = self.peek().filter(|&(start, _)| start <= now)?;
        self.remove(entry);
        self.running[entry.weight as usize] += 1;
        if entry.weight == Weight::Light {
            self.last_light_start = now;
        }
        Some(entry)
    }

    pub fn finish(&mut self, entry: Entry) {
        self.running[entry.weight as usize] -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_tasks_pass_heavy_ones_and_get_a_second_thread_only_when_late() {
        let now = Instant::now();
        let mut queue = RunQueue::new(2, 2, now);
        let weights = [Weight::Heavy, Weight::Heavy, Weight::Heavy, Weight::Light, Weight::Light];
        for (id, weight) in (0..).zip(weights) {
            queue.push(id, now, weight, now);
        }
        let started: Vec<Entry> = std::iter::from_fn(|| queue.start(now)).collect();
        assert_eq!(started.iter().map(|entry| entry.id).collect::<Vec<_>>(), [3, 0, 1]);
        assert_eq!(queue.start(now + PATIENCE).map(|entry| entry.id), Some(4));
        queue.finish(started[1]);
        assert_eq!(queue.start(now).map(|entry| entry.id), Some(2));
    }

    #[test]
    fn late_light_tasks_get_more_threads_than_cores_only_when_those_are_stuck() {
        let start = Instant::now();
        let (mut queue, late) = (RunQueue::new(2, 2, start), start + 10 * STUCK);
        for id in 0..9 {
            queue.push(id, start, Weight::Light, start);
        }
        assert_eq!(std::iter::from_fn(|| queue.start(late)).count(), 2);
        assert_eq!(std::iter::from_fn(|| queue.start(late + STUCK)).count(), 1);
    }

    #[test]
    fn steady_work_makes_a_task_heavy_and_one_hiccup_does_not() {
        let (start, millis) = (Instant::now(), Duration::from_millis);
        let mut load = Load::new(start);
        load.record(millis(20), start);
        assert_eq!(load.weight(), Weight::Light);
        (1..60).for_each(|tick| load.record(millis(3), start + millis(16) * tick));
        assert_eq!(load.weight(), Weight::Heavy);
        load.record(Duration::ZERO, start + millis(2_000));
        assert_eq!(load.weight(), Weight::Light);
    }
}
