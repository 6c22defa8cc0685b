//! What more cores than this machine has would gain, from the times of the jobs on one.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use ballpit_physics::{Progress, Workers, World};

const THREADS: usize = 16;

/// Prints the share of `ticks` that is serial, and how much faster the jobs allow them to be.
pub fn measure(name: &str, ticks: u32, make: impl FnOnce(Workers) -> World) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let noted = log.clone();
    let mut world = make(Workers::observed(move |progress| {
        noted.lock().expect("noting can't panic").push((progress, Instant::now()));
    }));
    let take_log = || std::mem::take(&mut *log.lock().expect("noting can't panic"));
    take_log();
    let start = Instant::now();
    (0..ticks).for_each(|_| _ = world.step(&[]));
    let (total, log) = (start.elapsed().as_secs_f64(), take_log());

    let (mut in_jobs, mut shared, mut most_jobs) = (0.0, 0.0, 0);
    // A fork with a single job is serial too.
    for fork in log.chunk_by(|_, next| next.0 == Progress::JobDone).filter(|fork| fork.len() > 2) {
        // Each job goes to the thread that is free first.
        let mut threads = [0.0_f64; THREADS];
        for job in fork.windows(2) {
            threads.sort_by(f64::total_cmp);
            threads[0] += (job[1].1 - job[0].1).as_secs_f64();
        }
        in_jobs += threads.iter().sum::<f64>();
        shared += threads.into_iter().fold(0.0, f64::max);
        most_jobs = most_jobs.max(fork.len() - 1);
    }
    let serial = total - in_jobs;
    println!(
        "{name:48} {:4.1}% serial, up to {most_jobs} jobs; {:.1} times as fast on {THREADS} threads",
        100.0 * serial / total,
        total / (serial + shared)
    );
}
