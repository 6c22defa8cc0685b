//! Runs tasks on threads that are started as they are needed.

use std::{
    collections::HashMap,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Instant,
};

use super::run_queue::{Entry, Load, RunQueue, TaskId};
use crate::lock::lock;

/// The threads beyond one for each core that heavy tasks may occupy. Further ones share them.
const SPARE_HEAVY_THREADS: usize = 4;

pub trait Task: Send + 'static {
    /// Does what is due. It must never wait for anything.
    fn run(&mut self) -> Next;
}

/// When a task wants to run again. [`TaskHandle::wake`] may make that sooner.
pub enum Next {
    At(Instant),
    WhenWoken,
    Never,
}

/// Its threads last as long as the process.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// Idle threads wait on this.
    work: Condvar,
    max_threads: usize,
}

struct State {
    queue: RunQueue,
    slots: HashMap<TaskId, Slot>,
    next_id: TaskId,
    threads: usize,
    idle: usize,
    /// When those of the idle threads that have a timeout will wake.
    alarms: Vec<Instant>,
    /// Whether a thread has been called, and has yet to look at the queue.
    is_called: bool,
}

struct Slot {
    /// A thread holds the task while it runs.
    task: Option<Box<dyn Task>>,
    entry: Option<Entry>,
    /// Whether the task was woken while it ran.
    is_woken: bool,
    load: Load,
    on_panic: Box<dyn FnOnce() + Send>,
}

impl Pool {
    pub fn new(cores: usize) -> Self {
        let max_heavy = cores + SPARE_HEAVY_THREADS;
        let state = State {
            queue: RunQueue::new(cores, max_heavy, Instant::now()),
            slots: HashMap::new(),
            next_id: 0,
            threads: 0,
            idle: 0,
            alarms: Vec::new(),
            is_called: false,
        };
        let max_threads = max_heavy + 2 * cores;
        Self(Arc::new(Shared { state: Mutex::new(state), work: Condvar::new(), max_threads }))
    }

    /// The task first runs when it is woken. If it panics it is dropped, and `on_panic` is called.
    pub fn spawn(&self, task: impl Task, on_panic: impl FnOnce() + Send + 'static) -> TaskHandle {
        let slot = Slot {
            task: Some(Box::new(task)),
            entry: None,
            is_woken: false,
            load: Load::new(Instant::now()),
            on_panic: Box::new(on_panic),
        };
        let mut state = self.state();
        let id = state.next_id;
        state.next_id += 1;
        state.slots.insert(id, slot);
        TaskHandle(Arc::new(Registration { pool: self.clone(), id }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0.state)
    }

    /// Makes sure that a thread will be awake in time for the next task, and unlocks.
    fn call_thread(&self, mut state: MutexGuard<'_, State>) {
        if state.is_called || state.unwatched_start().is_none() {
            return;
        }
        if state.idle > 0 {
            state.is_called = true;
            drop(state);
            self.0.work.notify_one();
        } else if state.threads < self.0.max_threads {
            let pool = self.clone();
            // If the system refuses another thread, those that there are do the work.
            let builder = thread::Builder::new().name("rooms".to_owned());
            state.is_called = builder.spawn(move || pool.work()).is_ok();
            state.threads += usize::from(state.is_called);
        }
    }

    fn work(&self) {
        let mut state = self.state();
        loop {
            state.is_called = false;
            while let Some(entry) = state.queue.start(Instant::now()) {
                state = self.run(state, entry);
            }
            state = self.sleep(state);
        }
    }

    fn run<'a>(&'a self, mut state: MutexGuard<'a, State>, entry: Entry) -> MutexGuard<'a, State> {
        let slot = state.slots.get_mut(&entry.id).expect("a queued task has a slot");
        let mut task = slot.task.take().expect("a running task is not queued");
        (slot.entry, slot.is_woken) = (None, false);
        self.call_thread(state);

        let started = Instant::now();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| task.run()));
        let (now, mut state) = (Instant::now(), self.state());
        let State { queue, slots, .. } = &mut *state;
        queue.finish(entry);
        if let (Ok(next @ (Next::At(_) | Next::WhenWoken)), Some(slot)) =
            (&outcome, slots.get_mut(&entry.id))
        {
            slot.task = Some(task);
            slot.load.record(now - started, now);
            let due = match *next {
                _ if slot.is_woken => Some(now),
                Next::At(due) => Some(due),
                Next::WhenWoken | Next::Never => None,
            };
            slot.entry = due.map(|due| queue.push(entry.id, due, slot.load.weight(), now));
            return state;
        }
        // A task may hold the handles of others, so it is dropped with the pool unlocked.
        let slot = slots.remove(&entry.id);
        self.call_thread(state);
        drop(task);
        if let Some(slot) = slot.filter(|_| outcome.is_err()) {
            (slot.on_panic)();
        }
        self.state()
    }

    fn sleep<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        state.idle += 1;
        if let Some(alarm) = state.unwatched_start() {
            state.alarms.push(alarm);
            let timeout = alarm.saturating_duration_since(Instant::now());
            let woken = self.0.work.wait_timeout(state, timeout);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
            state.alarms.retain(|&other| other != alarm);
        } else {
            state = self.0.work.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.idle -= 1;
        state
    }
}

impl State {
    /// When the next task is to start, unless an idle thread will wake by then.
    fn unwatched_start(&self) -> Option<Instant> {
        let (start, _) = self.queue.peek()?;
        self.alarms.iter().all(|&alarm| alarm > start).then_some(start)
    }
}

/// The task is dropped with the last clone of this.
#[derive(Clone)]
pub struct TaskHandle(Arc<Registration>);

struct Registration {
    pool: Pool,
    id: TaskId,
}

impl TaskHandle {
    /// Has the task run soon. If it is running now, it runs once more.
    pub fn wake(&self) {
        let Registration { pool, id } = &*self.0;
        let (now, mut state) = (Instant::now(), pool.state());
        let State { queue, slots, .. } = &mut *state;
        let Some(slot) = slots.get_mut(id) else { return };
        slot.is_woken = true;
        if slot.task.is_some() && slot.entry.is_none_or(|entry| entry.due > now) {
            slot.entry.into_iter().for_each(|later| queue.remove(later));
            slot.entry = Some(queue.push(*id, now, slot.load.weight(), now));
            pool.call_thread(state);
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        let slot = state.slots.remove(&self.id);
        if let Some(entry) = slot.as_ref().and_then(|slot| slot.entry) {
            state.queue.remove(entry);
        }
        drop(state);
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, time::Duration};

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(60);

    impl<F: FnMut() -> Next + Send + 'static> Task for F {
        fn run(&mut self) -> Next {
            self()
        }
    }

    #[test]
    fn a_task_keeps_running_beside_one_that_is_stuck_and_one_that_panics() {
        let pool = Pool::new(1);
        let ((report, reports), (crash, crashes)) = (mpsc::channel(), mpsc::channel());
        let (_release, blocked) = mpsc::channel::<()>();
        let stuck = move || blocked.recv().map_or(Next::Never, |()| Next::WhenWoken);
        let steady = move || report.send(()).map_or(Next::Never, |()| Next::At(Instant::now()));
        let handles = [
            pool.spawn(stuck, || {}),
            pool.spawn(|| panic!("on purpose"), move || crash.send(()).unwrap()),
            pool.spawn(steady, || {}),
        ];
        handles.iter().for_each(TaskHandle::wake);
        crashes.recv_timeout(TIMEOUT).unwrap();
        (0..10).for_each(|_| reports.recv_timeout(TIMEOUT).unwrap());

        drop(handles);
        let end = std::iter::repeat_with(|| reports.recv_timeout(TIMEOUT)).find_map(Result::err);
        assert_eq!(end, Some(mpsc::RecvTimeoutError::Disconnected));
    }
}
