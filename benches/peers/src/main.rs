//! Runs the standard workloads on Ballpit, Box2D and Rapier, each at its defaults, and prints speed
//! and accuracy as a Markdown table.
//!
//! Run `cargo run --release --example peers` in this directory, so that the flags in
//! `.cargo/config.toml` apply.

mod box2d;
mod chains;
mod metric;
#[path = "../../../server/physics/tests/engine/parts.rs"]
#[allow(dead_code, reason = "shared with the tests")]
mod parts;
mod rapier;
#[path = "../../../server/physics/tests/engine/workloads.rs"]
mod workloads;

use std::time::{Duration, Instant};

use ballpit_physics::{Ball, Settings, Workers, World};
use clap::Parser;

use workloads::{BOUNCE, GAS, MIXED, PILE, Workload, energy, overlap, rms_speed};

/// Overlap is measured on one tick in this many, as it takes longer than most ticks do.
const SAMPLE_EVERY: u32 = 10;

/// Compares Ballpit's engine with Box2D and Rapier.
#[derive(Parser)]
struct Options {
    /// The sizes of scene to run
    #[arg(long, value_delimiter = ',', default_value = "10000,100000")]
    balls: Vec<usize>,
    /// Run only this workload. Chains are run only if asked for, and not on Rapier
    #[arg(long, value_parser = ["gas", "bounce", "pile", "mixed", "chains"])]
    workload: Option<String>,
    /// Ticks of 1/60 s in each run
    #[arg(long, default_value_t = 600)]
    ticks: u32,
    /// Coulomb's coefficient for every engine. With none, the peers' balls don't turn
    #[arg(long, default_value_t = 0.0)]
    friction: f64,
    /// Threads that each engine may use
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Picks the balls' sizes, places and velocities
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// A physics engine, loaded with a scene.
trait Engine {
    fn tick(&mut self);
    /// Updates the position, velocity and spin of each of the scene's balls.
    fn read(&self, balls: &mut [Ball]);
}

impl Engine for World {
    fn tick(&mut self) {
        self.step(&[]);
    }

    fn read(&self, balls: &mut [Ball]) {
        balls.iter_mut().enumerate().for_each(|(slot, ball)| *ball = self.ball(slot));
    }
}

/// Returns the mean milliseconds a tick, and the table's cells on accuracy.
fn run(mut engine: impl Engine, start: &[Ball], settings: &Settings, ticks: u32) -> (f64, String) {
    let (mut balls, mut time, mut worst) = (start.to_vec(), Duration::ZERO, 0.0_f64);
    for tick in 1..=ticks {
        let began = Instant::now();
        engine.tick();
        time += began.elapsed();
        if tick % SAMPLE_EVERY == 0 || tick == ticks {
            engine.read(&mut balls);
            worst = worst.max(overlap(&balls, settings).worst);
        }
    }
    let last = overlap(&balls, settings);
    let accuracy = format!(
        "{:.4}% | {:.1}% | {:.1}% | {:.2}% | {:.2}",
        100.0 * energy(&balls, settings) / energy(start, settings),
        100.0 * worst,
        100.0 * last.worst,
        100.0 * last.mean.abs(),
        rms_speed(&balls),
    );
    (time.as_secs_f64() * 1e3 / f64::from(ticks), accuracy)
}

fn compare(workload: Workload, count: usize, options: &Options) {
    let Options { ticks, threads, seed, friction, .. } = *options;
    let world = Workload { friction, ..workload }.world(count, seed, Workers::new(threads));
    let (start, settings) = (workloads::balls(&world), *world.settings());

    let ours = run(world, &start, &settings, ticks);
    let box2d = run(box2d::Box2d::new(&start, &settings, threads), &start, &settings, ticks);
    // Running inside the pool saves Rapier a hand-off between threads on every step.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let rapier = pool
        .expect("the threads should start")
        .install(|| run(rapier::Rapier::new(&start, &settings), &start, &settings, ticks));

    let best_peer = box2d.0.min(rapier.0);
    for (engine, (ms, accuracy)) in [("Ballpit", ours), ("Box2D", box2d), ("Rapier", rapier)] {
        let (name, speed) = (workload.name, best_peer / ms);
        println!("| {name} | {count} | {engine} | {ms:.2} | {speed:.1}× | {accuracy} |");
    }
}

fn main() {
    let options = Options::parse();
    if options.workload.as_deref() == Some("chains") {
        chains::print_heading();
        return options.balls.iter().for_each(|&count| chains::compare(&options, count));
    }
    println!(
        "| Workload | Balls | Engine | ms a tick | Speed | Energy left | Worst overlap \
         | Worst at the end | Mean at the end | rms px/s at the end |"
    );
    println!("|---|--:|---|--:|--:|--:|--:|--:|--:|--:|");
    for &count in &options.balls {
        for workload in [GAS, BOUNCE, PILE, MIXED] {
            if options.workload.as_ref().is_none_or(|name| name == workload.name) {
                compare(workload, count, &options);
            }
        }
    }
}
