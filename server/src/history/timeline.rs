//! The live sandbox, and the one path by which it changes.

use std::{
    ops::Deref,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use ballpit_protocol::{
    ErrorCode, Refusal, Tick, command::Rewind, identity::MarkId, limits::REWIND_TICKS,
    reply::History,
};

use super::{
    budget::HistoryBudget,
    checkpoint::{Checkpoint, Checkpointer},
    log::Replay,
    marks::{Occasion, TIMER_INTERVAL},
    past::{Moment, Past},
};
use crate::{
    lock::lock,
    sandbox::{Report, Revision, Sandbox},
};

/// A checkpoint is due when replaying from the last would take this long, and this much more for
/// each ball. Copying a ball takes about a hundredth of that.
const REPLAY_TIME: Duration = Duration::from_millis(10);
const REPLAY_TIME_PER_BALL: Duration = Duration::from_micros(8);
/// One is also due when the changes since the last take this much more memory than it does.
const SPARE_LOG_BYTES: usize = 256 << 10;
/// About the memory of a logged change, without the lists in it.
const BYTES_PER_CHANGE: usize = 400;

pub struct Timeline {
    sandbox: Sandbox,
    past: Arc<Mutex<Past>>,
    budget: Arc<HistoryBudget>,
    checkpointer: Checkpointer,
    /// A checkpoint of the sandbox as it is now, if something holds one.
    current: Weak<Checkpoint>,
    /// The time and the memory that may be logged before a checkpoint is due.
    allowance: (Duration, usize),
    /// When the timer last looked, and what it saw.
    timer: Option<(Instant, Revision)>,
    /// The mark that takes back the last rewind, while nothing has changed since.
    last_rewind: Option<MarkId>,
    /// The room's tick, which no rewind lowers.
    tick: Tick,
}

impl Deref for Timeline {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// Changing the sandbox.
impl Timeline {
    pub fn new(sandbox: Sandbox, budget: Arc<HistoryBudget>) -> Self {
        let past = budget.register(|account| Mutex::new(Past::new(account)));
        let checkpointer = Checkpointer::new(lock(&past).account.clone());
        Self {
            sandbox,
            past,
            budget,
            checkpointer,
            current: Weak::new(),
            allowance: (Duration::ZERO, 0),
            timer: None,
            last_rewind: None,
            tick: Tick(0),
        }
    }

    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// For reads that fill a cache. A change that is made through this breaks every later replay.
    pub fn for_reading(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }

    /// Runs one tick. Returns the seconds that it simulated, and how long that took.
    pub fn step(&mut self, report: &mut Report) -> (f64, Duration) {
        let start = self.prepare_to_change();
        let seconds = self.sandbox.step(report);
        let took = start.elapsed();
        lock(&self.past).log.push_tick(took);
        self.allowance.0 = self.allowance.0.saturating_sub(took);
        self.tick.0 += 1;
        (seconds, took)
    }

    /// `change` must do the same whenever it is given the same sandbox, and hold no more than
    /// `input_bytes` in lists. It is logged even if it refuses, since that may leave a trace.
    pub fn change<T>(
        &mut self,
        input_bytes: usize,
        change: impl Fn(&mut Sandbox) -> T + Send + Sync + 'static,
    ) -> T {
        let start = self.prepare_to_change();
        let outcome = change(&mut self.sandbox);
        let (took, bytes) = (start.elapsed(), BYTES_PER_CHANGE + input_bytes);
        let replayed = Arc::new(move |sandbox: &mut Sandbox| drop(change(sandbox)));
        lock(&self.past).log.push_change(replayed, bytes, took);
        self.allowance =
            (self.allowance.0.saturating_sub(took), self.allowance.1.saturating_sub(bytes));
        self.budget.enforce();
        outcome
    }

    /// For a change that is too large to log, such as a `load`. A checkpoint follows it instead.
    pub fn replace<T>(&mut self, change: impl FnOnce(&mut Sandbox) -> T) -> T {
        let head = lock(&self.past).log.head();
        lock(&self.past).log.jump(head);
        (self.current, self.allowance.0, self.last_rewind) = (Weak::new(), Duration::ZERO, None);
        self.checkpointer.follow(None);
        change(&mut self.sandbox)
    }

    /// Makes the mark and the checkpoint that are due, and returns the time after that.
    fn prepare_to_change(&mut self) -> Instant {
        let mut now = Instant::now();
        if self.timer.is_none_or(|(last, _)| now >= last + TIMER_INTERVAL) {
            let revision = self.sandbox.revision();
            if self.timer.replace((now, revision)).is_none_or(|(_, last)| last != revision) {
                self.moment().and_then(|moment| self.add_mark(Occasion::TIMER, moment));
                now = Instant::now();
            }
        }
        if self.allowance.0.is_zero() || self.allowance.1 == 0 {
            self.start_segment();
            now = Instant::now();
        }
        (self.current, self.last_rewind) = (Weak::new(), None);
        now
    }

    fn start_segment(&mut self) {
        let replay_time = REPLAY_TIME + REPLAY_TIME_PER_BALL * self.sandbox.balls.len() as u32;
        self.allowance = (replay_time, SPARE_LOG_BYTES + self.sandbox.own_bytes());
        let reach = REWIND_TICKS as f64 * self.sandbox.config().time_scale.0.max(1.0);
        if let Some(Moment { checkpoint, .. }) = self.moment() {
            lock(&self.past).start_segment(checkpoint, reach as u64);
            self.budget.enforce();
        }
    }

    /// Gives none if the sandbox alone is larger than the budget.
    fn moment(&mut self) -> Option<Moment> {
        let fits = self.sandbox.own_bytes() < self.budget.limit;
        let checkpoint = self.current.upgrade();
        let checkpoint =
            checkpoint.or_else(|| fits.then(|| self.checkpointer.take(&self.sandbox)))?;
        self.current = Arc::downgrade(&checkpoint);
        Some(Moment { checkpoint, position: lock(&self.past).log.head() })
    }
}

/// Marks and rewinding.
impl Timeline {
    /// Gives none if there was no memory to keep it.
    fn add_mark(&mut self, occasion: Occasion, moment: Moment) -> Option<MarkId> {
        let id = lock(&self.past).marks.push(occasion, moment, self.tick, Instant::now());
        self.budget.enforce();
        lock(&self.past).marks.get(id).map(|mark| mark.id)
    }

    pub fn mark(&mut self, occasion: Occasion) -> Result<MarkId, Refusal> {
        self.moment().and_then(|moment| self.add_mark(occasion, moment)).ok_or_else(|| {
            let limit = self.budget.limit >> 20;
            Refusal::limit(format!("a mark of this world does not fit in {limit} MiB (--history)"))
        })
    }

    /// Marks the moment before `change`, unless that refuses.
    pub fn with_mark<T>(
        &mut self,
        occasion: Occasion,
        change: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<(T, Option<MarkId>), Refusal> {
        let before = self.moment();
        let outcome = change(self)?;
        Ok((outcome, before.and_then(|moment| self.add_mark(occasion, moment))))
    }

    pub fn history(&self) -> History {
        let (past, now) = (lock(&self.past), Instant::now());
        let marks = past.marks.iter().map(|mark| mark.info(now)).collect();
        History { marks, ticks: past.log.reach(past.log.head()) }
    }

    /// Returns the mark that takes it back. A slider's further moves share that of its first.
    pub fn rewind(&mut self, to: Rewind, occasion: Occasion) -> Result<Option<MarkId>, Refusal> {
        let replay = self.plan(to)?;
        let restore = |timeline: &mut Self| {
            timeline.replace(|sandbox| sandbox.go_back_to(replay.run()));
            timeline.checkpointer.follow(Some(&replay.checkpoint));
            lock(&timeline.past).log.jump(replay.position);
        };
        self.last_rewind = match (to, self.last_rewind) {
            (Rewind::Ticks { from: Some(from), .. }, Some(last)) if from == last => {
                restore(self);
                Some(last)
            }
            _ => {
                let before = self.moment();
                restore(self);
                before.and_then(|moment| self.add_mark(occasion, moment))
            }
        };
        Ok(self.last_rewind)
    }

    fn plan(&self, to: Rewind) -> Result<Replay, Refusal> {
        let past = lock(&self.past);
        let moment = |id: MarkId| {
            let message = || format!("there is no mark {id}; `history` lists them");
            let moment = past.marks.get(id).map(|mark| mark.content.clone());
            moment.ok_or_else(|| Refusal::new(ErrorCode::NotFound, message()))
        };
        let (from, ticks) = match to {
            Rewind::Mark { mark } | Rewind::Ticks { ticks: 0, from: Some(mark) } => {
                return moment(mark).map(|it| Replay::of(it.checkpoint, it.position));
            }
            Rewind::Ticks { ticks, from: Some(mark) } => (moment(mark)?.position, ticks),
            Rewind::Ticks { ticks, from: None } => (past.log.head(), ticks),
        };
        past.log.replay(from, ticks).ok_or_else(|| {
            let reach = past.log.reach(from);
            Refusal::limit(format!(
                "only {reach} ticks can be rewound, not {ticks}; `history` lists older marks"
            ))
        })
    }
}
