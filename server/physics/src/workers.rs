//! The threads and vector instructions that a world may use, and how work is cut up for them.

use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

/// A pool of threads, to be shared by successive worlds. It never changes a result.
#[derive(Clone)]
pub struct Workers {
    pool: Option<Arc<ThreadPool>>,
    pub(crate) simd: Level,
}

impl Workers {
    /// Starts `threads` threads. With fewer than two, or if the system refuses, the caller's own
    /// thread does the work.
    pub fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("physics-{index}"));
        let pool = (threads > 1).then(|| builder.num_threads(threads).build().ok());
        Self { pool: pool.flatten().map(Arc::new), simd: Level::new() }
    }

    /// The same threads, using only the vector instructions that every such processor has.
    #[must_use]
    pub fn with_baseline_simd(self) -> Self {
        Self { simd: Level::baseline(), ..self }
    }

    /// Runs `work` on the pool if `balls` are enough to share, so that its many short parallel
    /// stages need no hand-over from the calling thread.
    pub(crate) fn enter(&self, balls: usize, work: impl FnOnce() + Send) {
        match &self.pool {
            Some(pool) if band_len(balls) < balls => pool.install(work),
            _ => work(),
        }
    }

    /// Does every job: in parallel inside [`Self::enter`], and otherwise in order.
    pub(crate) fn each<T: Send>(&self, jobs: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
        let Some(pool) = self.pool.as_ref().filter(|pool| pool.current_thread_index().is_some())
        else {
            return jobs.for_each(work);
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
}

/// How many consecutive balls make one *band*, which is one thread's job. Bands never depend on the
/// thread count, so neither do results. Their number grows with the square root of the balls', so
/// that a fixed share of the balls lies at the *seams* between them.
pub fn band_len(balls: usize) -> usize {
    let bands = (balls / 800).max(1).isqrt();
    balls.div_ceil(1 << bands.ilog2()).max(1)
}
