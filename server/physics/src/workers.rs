//! The threads and vector instructions that a world may use, and how work is cut up for them.

use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// A pool of threads, which worlds may share. It never changes a result.
#[derive(Clone)]
pub struct Workers {
    pool: Option<Arc<Pool>>,
    observer: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) simd: Level,
}

/// What [`Workers::observed`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Serial work has ended, and jobs follow that could run in parallel.
    Fork,
    /// One of those jobs has ended.
    JobDone,
}

struct Pool {
    threads: ThreadPool,
    /// Held by the world that is using the threads.
    in_use: Mutex<()>,
}

impl Workers {
    /// Starts `threads` threads. With fewer than two, or if the system refuses, the caller's own
    /// thread does the work.
    pub fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("physics-{index}"));
        let threads = (threads > 1).then(|| builder.num_threads(threads).build().ok()).flatten();
        let pool = threads.map(|threads| Arc::new(Pool { threads, in_use: Mutex::new(()) }));
        Self { pool, observer: None, simd: Level::new() }
    }

    /// No threads, but an `observer` that can time the jobs, and so tell what many threads would
    /// gain.
    pub fn observed(observer: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::new(1) }
    }

    fn report(&self, progress: Progress) {
        self.observer.iter().for_each(|observer| observer(progress));
    }

    /// The same threads, using only the vector instructions that every such processor has.
    #[must_use]
    pub fn with_baseline_simd(self) -> Self {
        Self { simd: Level::baseline(), ..self }
    }

    /// Runs `work` on the pool, so that its many short parallel stages need no hand-over from the
    /// calling thread. It stays on that thread if `balls` are too few to share, or if another world
    /// has the pool, whose whole tick it would have to wait for.
    pub(crate) fn enter(&self, balls: usize, work: impl FnOnce() + Send) {
        let pool = self.pool.as_ref().filter(|_| band_count(balls) > 1);
        match pool.map(|pool| (pool, pool.in_use.try_lock())) {
            None | Some((_, Err(std::sync::TryLockError::WouldBlock))) => work(),
            Some((pool, _held)) => pool.threads.install(work),
        }
    }

    fn entered(&self) -> Option<&ThreadPool> {
        let threads = &self.pool.as_ref()?.threads;
        threads.current_thread_index().map(|_| threads)
    }

    /// Does every job: in parallel inside [`Self::enter`], and otherwise in order.
    pub(crate) fn each<T: Send>(&self, jobs: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
        let Some(pool) = self.entered() else {
            self.report(Progress::Fork);
            return jobs.map(work).for_each(|()| self.report(Progress::JobDone));
        };
        let jobs: Vec<_> = jobs.map(|job| Mutex::new(Some(job))).collect();
        let threads = pool.current_num_threads();
        (0..threads.min(jobs.len())).into_par_iter().for_each(|_| {
            // A thread starts at the same place in every stage, where its cache is still warm.
            let home = pool.current_thread_index().unwrap_or(0) * jobs.len() / threads;
            let (before, own) = jobs.split_at(home);
            let unclaimed = own.iter().chain(before.iter().rev());
            unclaimed.filter_map(|job| job.lock().ok()?.take()).for_each(&work);
        });
    }

    /// Does a small serial `chore` while the other threads start on the parallel `work`.
    pub(crate) fn beside<T: Send>(
        &self,
        chore: impl FnOnce() + Send,
        work: impl FnOnce() -> T + Send,
    ) -> T {
        match self.entered() {
            Some(pool) => pool.join(work, chore).0,
            None => (chore(), work()).1,
        }
    }
}

/// How many *bands* this many balls are cut into. It is a power of two, and leaves each band few
/// enough balls for one core's own cache.
pub fn band_count(balls: usize) -> usize {
    1 << (balls / 2000).max(1).ilog2()
}
