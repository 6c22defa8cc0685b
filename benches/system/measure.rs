//! Measures time, CPU and memory.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use crate::harness::{Client, Process};

/// The result of `work`, and the milliseconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1e3)
}

pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(values.collect(), 0.5)
}

/// User and system time of the threads that are alive, in seconds.
pub fn cpu_seconds(process: &Process) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", process.0.id())).unwrap();
    let nanoseconds = threads.filter_map(|thread| {
        let counters = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        counters.split(' ').next()?.parse::<f64>().ok()
    });
    nanoseconds.sum::<f64>() / 1e9
}

/// The share of one core that each process uses over `seconds`.
pub fn cpu_shares<const N: usize>(processes: [&Process; N], seconds: f64) -> [f64; N] {
    let (start, before) = (Instant::now(), processes.map(cpu_seconds));
    thread::sleep(Duration::from_secs_f64(seconds));
    let elapsed = start.elapsed().as_secs_f64();
    std::array::from_fn(|index| (cpu_seconds(processes[index]) - before[index]) / elapsed)
}

fn status_mib(process: &Process, key: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn resident_mib(process: &Process) -> f64 {
    status_mib(process, "VmRSS:")
}

pub fn peak_mib(process: &Process) -> f64 {
    status_mib(process, "VmHWM:")
}

/// While `work` runs, `probe` sends a trivial command every half millisecond. Gives the round
/// trips in ms; the longest is at least as long as `work` held up the simulation.
pub fn round_trips_during(probe: &mut Client, work: impl FnOnce()) -> Vec<f64> {
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let probing = scope.spawn(|| {
            let mut trips = Vec::new();
            while trips.is_empty() || !done.load(Relaxed) {
                trips.push(timed(|| probe.cmd("release")).1);
                thread::sleep(Duration::from_micros(500));
            }
            trips
        });
        work();
        done.store(true, Relaxed);
        probing.join().unwrap()
    })
}

/// Named figures.
pub type Column = Vec<(String, f64)>;

/// Prints a table with one column for each size of world.
pub fn print_by_size(measure: impl Fn(u32) -> Column) {
    let columns = [30, 3_000, 250_000].map(measure);
    println!("{:30}        30     3,000   250,000", "balls");
    for (row, (name, _)) in columns[0].iter().enumerate() {
        let cells: String =
            columns.iter().map(|column| format!("{:10.2}", column[row].1)).collect();
        println!("{name:30}{cells}");
    }
}
