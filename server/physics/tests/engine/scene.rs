//! Short ways to set a scene up and to check a number.

use ballpit_physics::{Ball, EnergyCorrection, Placement, Settings, Tile, Workers, World};
use glam::{DVec2, dvec2};

use crate::workloads::{balls, energy};

/// A closed box of 1280 × 720 with gravity straight down.
pub fn settings(restitution: f64, gravity: f64) -> Settings {
    Settings {
        size: dvec2(1280.0, 720.0),
        open_top: false,
        gravity: dvec2(0.0, gravity),
        restitution,
        ..Settings::default()
    }
}

/// The same box under the default gravity, with friction.
pub fn rough(restitution: f64, friction: f64, rolling_friction: f64) -> Settings {
    Settings { friction, rolling_friction, ..settings(restitution, 500.0) }
}

/// A still ball of the default mass.
pub fn ball(x: f64, y: f64, radius: f64) -> Ball {
    Ball { position: dvec2(x, y), radius, mass: radius * radius, ..Ball::default() }
}

pub fn moving(ball: Ball, vx: f64, vy: f64) -> Ball {
    Ball { velocity: dvec2(vx, vy), ..ball }
}

pub fn exact(balls: &[Ball]) -> Vec<Placement> {
    balls.iter().map(|&ball| Placement { ball, region: None }).collect()
}

pub fn world(settings: Settings, tiles: &[Tile], balls: &[Ball]) -> World {
    let mut world = World::new(settings, tiles, Workers::new(1));
    world.add(&exact(balls), 1).expect("the balls should fit");
    world
}

/// Every tile of the usual box. A pixel is solid if its centre is.
pub fn terrain(is_solid: impl Fn(f64, f64) -> bool) -> Vec<Tile> {
    terrain_of(dvec2(1280.0, 720.0), is_solid)
}

/// The same for a box of any size.
pub fn terrain_of(size: DVec2, is_solid: impl Fn(f64, f64) -> bool) -> Vec<Tile> {
    let solid = |x: u32, y: u32| {
        let centre = dvec2(x.into(), y.into()) + 0.5;
        centre.cmplt(size).all() && is_solid(centre.x, centre.y)
    };
    let row = |x: u32, y: u32| (0..32).map(|bit| u32::from(solid(32 * x + bit, y)) << bit).sum();
    let tile = |x, y| Tile { x, y, rows: std::array::from_fn(|j| row(x, 32 * y + j as u32)) };
    let tiles = (size / 32.0).ceil().as_uvec2();
    (0..tiles.y).flat_map(|y| (0..tiles.x).map(move |x| tile(x, y))).collect()
}

pub fn run(world: &mut World, ticks: usize) {
    (0..ticks).for_each(|_| _ = world.step(&[]));
}

/// Steps for `seconds`, after which the world must be at rest.
#[track_caller]
pub fn run_until_at_rest(world: &mut World, seconds: usize) {
    run(world, seconds * 60);
    assert!(world.is_at_rest(), "still moving after {seconds} s: {:?}", world.totals());
}

pub fn total_energy(world: &World) -> f64 {
    energy(&balls(world), world.settings())
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

#[track_caller]
pub fn assert_at(found: DVec2, x: f64, y: f64, tolerance: f64) {
    assert!(found.distance(dvec2(x, y)) <= tolerance, "{found} is not [{x}, {y}] ± {tolerance}");
}

/// Checks that energy projection has added and removed no more than `allowed` in all, so that it
/// can't be hiding a fault.
#[track_caller]
pub fn assert_corrected_at_most(world: &World, allowed: f64) {
    let EnergyCorrection { removed, added } = world.energy_correction();
    assert!(removed + added <= allowed, "{removed} removed and {added} added, of {allowed}");
}
