//! What parts and listeners cost, each beside the same scene without them.

use ballpit_physics::{Part, Wall, World};
use glam::{DVec2, dvec2};

use crate::{
    Bench,
    parts::{build, hanging_chains, zone},
    workloads::{GAS, PILE},
};

/// Adds a square of ten by ten zones, each of which covers the share `side` of its cell's side.
fn with_zones(mut world: World, side: f64) -> World {
    let cell = world.settings().size / 10.0;
    let one = |own: u32| {
        let min = cell * (dvec2((own % 10).into(), (own / 10).into()) + (1.0 - side) / 2.0);
        let max = min + cell * side;
        Part::Zone(zone([min.x, max.x], [min.y, max.y]))
    };
    build(&mut world, (0..100).map(one));
    world
}

/// Adds walls whose middles are at these shares of the world's size.
fn with_walls(mut world: World, at: impl Iterator<Item = DVec2>, length: f64, spin: f64) -> World {
    let (size, half) = (world.settings().size, DVec2::X * length / 2.0);
    let wall = |at: DVec2| Wall { spin, ..Wall::new([at * size - half, at * size + half], 4.0) };
    build(&mut world, at.map(wall).map(Part::Wall));
    world
}

pub fn run(bench: &Bench) {
    let gas = |workers| GAS.world(100_000, 1, workers);
    bench.scene("parts: a gas of 100000 with none", 240, gas);
    bench.scene("parts: 100 zones over a ninth of it", 240, |own| with_zones(gas(own), 1.0 / 3.0));
    bench.scene("parts: 100 zones over all of it", 240, |own| with_zones(gas(own), 1.0));
    bench.scene("parts: a spinner of 500 px in it", 240, |own| {
        with_walls(gas(own), [DVec2::splat(0.5)].into_iter(), 500.0, 1.0)
    });
    bench.scene("parts: 1000 pegs in it", 240, |own| {
        let at = (0..1000).map(|peg| dvec2(f64::from(peg % 40) / 40.0, f64::from(peg / 40) / 25.0));
        with_walls(gas(own), at.map(|at| at + 0.01), 0.0, 0.0)
    });
    bench.scene("parts: its impacts listed", 240, |own| {
        let mut world = gas(own);
        world.report_impacts(true);
        world
    });

    let pile = |workers| PILE.world(10_000, 1, workers);
    bench.scene("parts: a pile of 10000 with none", 180, pile);
    bench.scene("parts: a mill in the pile", 180, |own| {
        with_walls(pile(own), [dvec2(0.5, 0.7)].into_iter(), 200.0, 2.0)
    });
    bench.scene("parts: 1000 chains of ten", 600, |own| hanging_chains(1000, own));
}
