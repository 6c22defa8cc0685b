//! The threads and vector instructions that a world may use, and how work is cut up for them.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield, prelude::*};

/// A pool of threads, to be shared by successive worlds. It never changes a result.
#[derive(Clone)]
pub struct Workers {
    pool: Option<Arc<ThreadPool>>,
    /// Held by the world whose step has the pool. Two at once could wait for each other's threads.
    turn: Arc<Mutex<()>>,
    pub(crate) simd: Level,
}

impl Workers {
    /// Starts `threads` threads. With fewer than two, or if the system refuses, the caller's own
    /// thread does the work.
    pub fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().thread_name(|index| format!("physics-{index}"));
        let pool = (threads > 1).then(|| builder.num_threads(threads).build().ok());
        Self { pool: pool.flatten().map(Arc::new), turn: Arc::default(), simd: Level::new() }
    }

    /// The same threads, using only the vector instructions that every such processor has.
    #[must_use]
    pub fn with_baseline_simd(self) -> Self {
        Self { simd: Level::baseline(), ..self }
    }

    /// Runs `work` on the pool if `balls` are enough to share.
    ///
    /// Its parallel stages are shorter than it takes to wake a thread, so as many threads as it can
    /// use keep looking for jobs until it is done.
    pub(crate) fn enter(&self, balls: usize, work: impl FnOnce() + Send) {
        let bands = balls.div_ceil(band_len(balls));
        let Some(pool) = self.pool.as_ref().filter(|_| bands > 1) else { return work() };
        let _turn = self.turn.lock();
        let (done, helpers) = (AtomicBool::new(false), AtomicUsize::new(1));
        pool.scope(|scope| {
            let leader = pool.current_thread_index();
            let (done, helpers) = (&done, &helpers);
            scope.spawn_broadcast(move |_, thread| {
                if Some(thread.index()) != leader && helpers.fetch_add(1, Relaxed) < bands {
                    while !done.load(Relaxed) {
                        if rayon::yield_now() != Some(Yield::Executed) {
                            std::thread::yield_now();
                        }
                    }
                }
            });
            let _even_on_panic = SetOnDrop(done);
            work();
        });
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

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// How many consecutive balls make one job. Bands never depend on the thread count, so neither do
/// results. Their number grows with the square root, which holds the seams to a fixed share.
pub fn band_len(balls: usize) -> usize {
    let bands = (balls / 800).max(1).isqrt();
    balls.div_ceil(1 << bands.ilog2()).max(1)
}
