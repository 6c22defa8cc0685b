//! Times the engine on its standard workloads, on scenes that could be cliffs, and on edits.
//!
//! `cargo bench -p ballpit-physics` runs all on two threads. Words after `--` pick cases by name.
//! Under each scene it prints the share of the time that each stage of the step took.

mod cores;
mod heap;
#[path = "../../tests/engine/parts.rs"]
#[allow(dead_code, reason = "shared with the tests")]
mod parts;
#[path = "../../tests/engine/scene.rs"]
#[allow(dead_code, reason = "shared with the tests")]
mod scene;
mod with_parts;
#[path = "../../tests/engine/workloads.rs"]
#[allow(dead_code, reason = "shared with the tests")]
mod workloads;

use std::{collections::BTreeMap, f64::consts::PI, time::Instant};

use ballpit_physics::{
    Ball, MAX_SPEED, NoRoom, Placement, Settings, TICK, Tile, Workers, World, WorldCopy,
};
use glam::{DVec2, dvec2};

use scene::{ball, exact, moving, run_until_at_rest, settings, terrain_of};
use workloads::{BOUNCE, GAS, MIXED, PILE, Workload, balls, scatter};

/// Runs the cases that were asked for, and prints a line for each.
struct Bench {
    words: Vec<String>,
    workers: Workers,
}

impl Bench {
    fn wants(&self, name: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| name.contains(word))
    }

    /// Steps a world for `ticks`.
    fn scene(&self, name: &str, ticks: u32, make: impl FnOnce(Workers) -> World) {
        if !self.wants(name) {
            return;
        }
        let before = heap::held();
        let mut world = make(self.workers.clone());
        let (mut total, mut slowest, mut most) = (0.0, 0.0_f64, 0);
        let (mut stages, mut simulated, mut awake) = (BTreeMap::new(), 0.0, 0);
        for _ in 0..ticks {
            awake += u32::from(!world.is_at_rest());
            let mut last = Instant::now();
            let mut note = |stage| {
                let began = std::mem::replace(&mut last, Instant::now());
                *stages.entry(stage).or_insert(0.0) += (last - began).as_secs_f64() * 1e3;
            };
            let ms = milliseconds(|| simulated += world.step_profiled(&[], &mut note));
            (total, slowest, most) = (total + ms, slowest.max(ms), most.max(heap::held()));
        }
        assert!(world.totals().kinetic_energy.is_finite(), "{name} blew up");
        let (mean, bytes) = (total / f64::from(ticks), most.saturating_sub(before) / world.len());
        println!("{name:48} {mean:9.4} ms a tick, at most {slowest:7.2}; {bytes:5} bytes a ball");
        let pace = simulated / (f64::from(ticks) * TICK);
        print!("    awake for {awake} of {ticks} ticks, at {:.0}% of real time", 100.0 * pace);
        stages.iter().for_each(|(stage, ms)| print!("; {stage:?} {:.0}%", 100.0 * ms / total));
        println!();
    }

    /// Does one thing to a world, and then has `check` say whether it had the intended outcome.
    fn edit<T>(
        &self,
        name: &str,
        make: impl FnOnce(Workers) -> World,
        edit: impl FnOnce(&mut World) -> T,
        check: impl FnOnce(&World, T) -> bool,
    ) {
        if self.wants(name) {
            let (mut world, start) = (make(self.workers.clone()), Instant::now());
            let outcome = edit(&mut world);
            println!("{name:48} {:9.4} ms", start.elapsed().as_secs_f64() * 1e3);
            assert!(check(&world, outcome), "{name} did not do what it says");
        }
    }
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

fn empty(size: DVec2, settings: Settings, tiles: &[Tile], workers: Workers) -> World {
    World::new(Settings { size, ..settings }, tiles, workers)
}

/// Adds `count` balls that fly off in all directions.
fn fill(mut world: World, count: u32, radius: f64, speed: f64) -> World {
    let one = |index: u32| Ball {
        velocity: DVec2::from_angle(index.into()) * speed,
        ..ball(0.0, 0.0, radius)
    };
    scatter(&mut world, &(0..count).map(one).collect::<Vec<_>>(), 1);
    world
}

fn hills(size: DVec2, settings: Settings, workers: Workers) -> World {
    let ground = |x: f64| size.y - 200.0 + 120.0 * (x / 170.0).sin() + 30.0 * (x / 37.0).sin();
    empty(size, settings, &terrain_of(size, |x, y| y > ground(x)), workers)
}

fn resting_pile(workers: Workers) -> World {
    let mut world = PILE.world(10_000, 1, workers);
    run_until_at_rest(&mut world, 10);
    world
}

/// Gives every ball `speed`, each in another direction.
fn energize(mut world: World, speed: f64) -> World {
    let kick =
        |(slot, ball)| (slot, Ball { velocity: DVec2::from_angle(slot as f64) * speed, ..ball });
    let edits: Vec<_> = balls(&world).into_iter().enumerate().map(kick).collect();
    world.edit(&edits).expect("no ball has moved");
    world
}

fn standard(bench: &Bench) {
    for workload in [GAS, BOUNCE, PILE, MIXED] {
        for count in [10_000, 25_000, 100_000, 250_000] {
            let name = format!("{}: {count} balls", workload.name);
            bench.scene(&name, 180, |workers| workload.world(count, 1, workers));
        }
        let name = format!("cores, {} of 100000", workload.name);
        if bench.wants(&name) {
            cores::measure(&name, 180, |workers| workload.world(100_000, 1, workers));
        }
    }
    for workload in [GAS, PILE, MIXED] {
        let name = format!("friction 0.5, {}: 10000 balls", workload.name);
        bench.scene(&name, 180, |workers| {
            Workload { friction: 0.5, ..workload }.world(10_000, 1, workers)
        });
    }
}

/// The gas of 100,000, after a held ball of radius 40 has gone round in it for five seconds.
fn stirred_gas(workers: Workers) -> World {
    let mut world = GAS.world(100_000, 1, workers);
    let middle = world.settings().size / 2.0;
    world.remove(&world.within(middle, 41.0));
    world.add(&exact(&[ball(middle.x, middle.y, 40.0)]), 1).expect("there is room now");
    let spoon = world.within(middle, 1.0);
    for tick in 0..300 {
        world.step(&[(spoon[0], middle + DVec2::from_angle(f64::from(tick) / 10.0) * 200.0)]);
    }
    world.remove(&spoon);
    world
}

/// The count and the least and greatest radius of each kind of ball in a very mixed pile.
const VERY_MIXED: [(u32, f64, f64); 4] =
    [(10, 100.0, 200.0), (100, 20.0, 50.0), (2_000, 4.0, 10.0), (97_890, 0.5, 1.5)];

/// A pile like `MIXED`, of these `kinds` of ball.
fn pile_of(kinds: &[(u32, f64, f64)], workers: Workers) -> World {
    let sized = |(count, min, max): (u32, f64, f64)| {
        (0..count)
            .map(move |nth| ball(0.0, 0.0, min + (max - min) * f64::from(nth) / f64::from(count)))
    };
    let all: Vec<_> = kinds.iter().copied().flat_map(sized).collect();
    let area = all.iter().map(|ball| PI * ball.radius * ball.radius).sum::<f64>() / MIXED.fill;
    let mut world =
        empty(dvec2(area / MIXED.height, MIXED.height), settings(0.3, 500.0), &[], workers);
    scatter(&mut world, &all, 1);
    world
}

/// A pile of 100,000 that is asleep, and a ball that is thrown up above it, to land in 1.6 s.
fn above_sleepers(workers: Workers) -> World {
    let mut world = PILE.world(100_000, 1, workers);
    run_until_at_rest(&mut world, 20);
    let (at, up) = (world.settings().size - dvec2(1000.0, 350.0), -300.0);
    world.add(&exact(&[moving(ball(at.x, at.y, 4.0), 0.0, up)]), 1).expect("there is room above");
    world
}

fn large_cliffs(bench: &Bench) {
    let mut speed = None;
    bench.scene("large: a stirred gas, and an even one", 120, |workers| {
        let world = stirred_gas(workers);
        let mass: f64 = balls(&world).iter().map(|ball| ball.mass).sum();
        speed = Some((2.0 * world.totals().kinetic_energy / mass).sqrt());
        world
    });
    if let Some(speed) = speed {
        let name = format!("large: a stirred gas, and an even one, at {speed:.0} px/s");
        bench.scene(&name, 120, |workers| Workload { speed, ..GAS }.world(100_000, 1, workers));
    }
    bench.scene("large: very mixed sizes", 180, |workers| pile_of(&VERY_MIXED, workers));
    bench.scene("large: very mixed sizes, the smallest alone", 180, |workers| {
        pile_of(&[(100_000, 0.5, 1.5)], workers)
    });
    bench.scene("large: one ball clear of a sleeping pile", 60, above_sleepers);
    bench.scene("large: a ball falls on a sleeping pile", 180, above_sleepers);
}

fn cliffs(bench: &Bench) {
    let (elastic, wide) = (settings(1.0, 0.0), dvec2(8192.0, 900.0));
    bench.scene("cliff: 30 balls", 6000, |workers| BOUNCE.world(30, 1, workers));
    bench.scene("cliff: 500 balls in a pile", 180, |workers| PILE.world(500, 1, workers));
    bench.scene("cliff: a pile at rest", 600, resting_pile);
    for restitution in [1.0, 0.3] {
        bench.scene(&format!("cliff: 50000 on hills, restitution {restitution}"), 180, |workers| {
            fill(hills(wide, settings(restitution, 100.0), workers), 50_000, 3.0, 100.0)
        });
    }
    bench.scene("cliff: radius 512 among 50000 of radius 1", 180, |workers| {
        let mut world = empty(dvec2(1400.0, 1400.0), elastic, &[], workers);
        world.add(&exact(&[moving(ball(700.0, 700.0, 512.0), 30.0, 0.0)]), 1).expect("it fits");
        fill(world, 50_000, 1.0, 100.0)
    });
    bench.scene("cliff: the same without the giant", 180, |workers| {
        fill(empty(dvec2(1066.0, 1066.0), elastic, &[], workers), 50_000, 1.0, 100.0)
    });
    bench.scene("cliff: 1000 balls in 65536 px", 600, |workers| {
        fill(empty(DVec2::splat(65_536.0), settings(0.9, 500.0), &[], workers), 1000, 5.0, 500.0)
    });
    bench.scene("cliff: a pile of 10000, energized", 120, |workers| {
        energize(resting_pile(workers), 500.0)
    });
    bench.scene("cliff: a pile of 10000, restitution 0.9", 600, |workers| {
        Workload { restitution: 0.9, ..PILE }.world(10_000, 1, workers)
    });
    bench.scene("cliff: a pile of 10000, gravity 100000", 30, |workers| {
        Workload { gravity: 100_000.0, ..PILE }.world(10_000, 1, workers)
    });
    bench.scene("cliff: 10000 falling down a shaft of 50 px", 900, |workers| {
        let mut world = empty(dvec2(50.0, 15_000.0), settings(0.3, 500.0), &[], workers);
        scatter(&mut world, &balls(&PILE.world(10_000, 1, Workers::new(1))), 1);
        world
    });
    bench.scene("cliff: 50000 packed specks at the speed limit", 5, |workers| {
        fill(empty(DVec2::splat(310.0), elastic, &[], workers), 50_000, 0.5, MAX_SPEED)
    });
    bench.scene("cliff: a dense gas of 30000 specks at 250 px/s", 30, |workers| {
        fill(empty(DVec2::splat(250.0), elastic, &[], workers), 30_000, 0.5, 250.0)
    });
    bench.scene("cliff: a gas of 10000 at the speed limit", 10, |workers| {
        energize(GAS.world(10_000, 1, workers), MAX_SPEED)
    });
}

fn additions(bench: &Bench) {
    let vacant = |workers| empty(DVec2::splat(2506.0), settings(1.0, 0.0), &[], workers);
    let anywhere = |radius| Placement {
        ball: ball(0.0, 0.0, radius),
        region: Some([DVec2::ZERO, DVec2::MAX]),
    };
    for (name, placement, count, expected) in [
        ("place 100000 at 30%", anywhere(2.45), 100_000, Ok(())),
        ("place 100000 at 45%", anywhere(3.0), 100_000, Ok(())),
        ("place 250000 at 45%", anywhere(1.9), 250_000, Ok(())),
        ("refuse 190000 at 85%", anywhere(3.0), 190_000, Err(NoRoom::NoFreeSpot(3.0))),
        (
            "refuse 190000 at one point",
            exact(&[ball(100.0, 100.0, 3.0)])[0],
            190_000,
            Err(NoRoom::TooCrowded),
        ),
    ] {
        let add = |world: &mut World| world.add(&vec![placement; count], 1);
        bench.edit(&format!("edit: {name}"), vacant, add, |world, outcome| {
            outcome == expected && world.len() == expected.map_or(0, |()| count)
        });
    }
    let add_one = |world: &mut World| world.add(&[anywhere(3.0)], 1);
    bench.edit("edit: add one to 250000", huge, add_one, |world, _| world.len() == 250_001);
}

fn huge(workers: Workers) -> World {
    GAS.world(250_000, 1, workers)
}

fn edits(bench: &Bench) {
    bench.edit(
        "edit: remove one of 250000",
        huge,
        |world| world.remove(&[7]),
        |world, ()| world.len() == 249_999,
    );
    let mut copy = WorldCopy::with_room_for(250_000);
    let take_copy = |world: &mut World| {
        world.copy_into(&mut copy);
        copy
    };
    bench.edit("edit: copy 250000", huge, take_copy, |world, copy| copy.hash() == world.hash());
    let restore = |world: &mut World| {
        let saved = balls(world);
        world.restore(&saved, None).map(|()| saved)
    };
    bench.edit("edit: restore 250000", huge, restore, |world, saved| saved == Ok(balls(world)));

    let hilly = |workers| {
        fill(hills(DVec2::splat(8192.0), settings(0.9, 500.0), workers), 250_000, 3.0, 0.0)
    };
    let paint =
        |world: &mut World| world.set_tiles(&[Tile { x: 100, y: 100, rows: [u32::MAX; 32] }]);
    bench.edit("edit: paint a tile of 8192 px terrain", hilly, paint, |world, outcome| {
        outcome.is_ok() && world.within(DVec2::splat(100.5 * 32.0), 15.0).is_empty()
    });
}

fn main() {
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let bench = Bench { words, workers: Workers::new(2) };
    standard(&bench);
    cliffs(&bench);
    large_cliffs(&bench);
    with_parts::run(&bench);
    additions(&bench);
    edits(&bench);
}
