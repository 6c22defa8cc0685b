//! Swings chains of ten balls on rods in Ballpit and in Box2D, and compares speed and stretch.

use std::time::{Duration, Instant};

use ballpit_physics::{Ball, Link, LinkEnd, Settings, Workers};

use crate::{
    Engine, Options,
    box2d::Box2d,
    parts::{hanging_chains, links, worst_stretch},
    workloads::{balls, energy},
};

/// Returns the mean milliseconds a tick, and the table's cells on accuracy.
fn run(mut engine: impl Engine, (start, links): (&[Ball], &[Link]), settings: &Settings, ticks: u32) -> (f64, String) {
    let (mut balls, mut time, mut worst) = (start.to_vec(), Duration::ZERO, 0.0_f64);
    for _ in 0..ticks {
        let began = Instant::now();
        engine.tick();
        time += began.elapsed();
        engine.read(&mut balls);
        worst = worst.max(worst_stretch(links, &balls));
    }
    // The energy of the swing is what the chains have beyond hanging still.
    let hanging = |(slot, ball): (usize, &Ball)| {
        let LinkEnd::Point(pivot) = links[slot - slot % 10].ends[0] else { panic!("no pivot") };
        let lowest = pivot.y + links[slot].length * (slot % 10 + 1) as f64;
        ball.mass * settings.gravity.y * (lowest - ball.position.y)
    };
    let swing: f64 = start.iter().enumerate().map(hanging).sum();
    let left = 1.0 + (energy(&balls, settings) - energy(start, settings)) / swing;
    (time.as_secs_f64() * 1e3 / f64::from(ticks), format!("{:.3}% | {:.1}%", 100.0 * worst, 100.0 * left))
}

pub fn compare(&Options { ticks, threads, .. }: &Options, count: usize) {
    let world = hanging_chains(count / 10, Workers::new(threads));
    let (start, links, settings) = (balls(&world), links(&world), *world.settings());
    let ours = run(world, (&start, &links), &settings, ticks);
    let peer = Box2d::new(&start, &settings, threads).with_rods(&links);
    let peer = run(peer, (&start, &links), &settings, ticks);
    for (engine, (ms, accuracy)) in [("Ballpit", &ours), ("Box2D", &peer)] {
        println!("| {} | {engine} | {ms:.2} | {:.1}× | {accuracy} |", count / 10, peer.0 / ms);
    }
}

pub fn print_heading() {
    println!("| Chains of ten | Engine | ms a tick | Speed | Worst stretch | Swing's energy left |");
    println!("|--:|---|--:|--:|--:|--:|");
}
