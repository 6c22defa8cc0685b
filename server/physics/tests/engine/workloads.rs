//! The four standard scenes, and measures of accuracy that use positions and velocities alone.
//!
//! The tests, the engine's benchmark and the side-by-side benchmark all include this file.

use std::f64::consts::{PI, SQRT_2, TAU};

use ballpit_physics::{Ball, Placement, Settings, Workers, World};
use glam::DVec2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A kind of scene, which can be made at any size.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub name: &'static str,
    pub gravity: f64,
    pub restitution: f64,
    pub friction: f64,
    /// The share of the box that the balls cover.
    pub fill: f64,
    /// The root mean square, at the start.
    pub speed: f64,
    /// The box is square until it reaches this height, and then grows wider.
    pub height: f64,
    /// The share of the balls whose radius is 15 to 30 px, not 2 to 4.
    pub large: f64,
}

/// Elastic and weightless.
pub const GAS: Workload = Workload {
    name: "gas",
    gravity: 0.0,
    restitution: 1.0,
    friction: 0.0,
    fill: 0.3,
    speed: 100.0,
    height: f64::INFINITY,
    large: 0.0,
};
/// Elastic, under gravity.
pub const BOUNCE: Workload =
    Workload { name: "bounce", gravity: 100.0, fill: 0.1, height: 1000.0, ..GAS };
/// Falls into a heap about forty balls deep, and comes to rest.
pub const PILE: Workload = Workload {
    name: "pile",
    gravity: 500.0,
    restitution: 0.3,
    friction: 0.0,
    fill: 0.4,
    speed: 30.0,
    height: 500.0,
    large: 0.0,
};
/// A pile with a few balls that are up to 225 times heavier than the rest.
pub const MIXED: Workload =
    Workload { name: "mixed", fill: 0.3, height: 700.0, large: 0.005, ..PILE };

impl Workload {
    /// A closed box with `count` balls at random free spots.
    pub fn world(&self, count: usize, seed: u64, workers: Workers) -> World {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let large = (count as f64 * self.large) as usize;
        let ball = |index| {
            let radius = rng.random_range(if index < large { 15.0..30.0 } else { 2.0..4.0 });
            // Each component of this velocity is normally distributed.
            let speed = self.speed / SQRT_2 * (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
            let velocity = DVec2::from_angle(rng.random_range(0.0..TAU)) * speed;
            Ball { velocity, radius, mass: radius * radius, ..Ball::default() }
        };
        let balls: Vec<_> = (0..count).map(ball).collect();
        let area = balls.iter().map(|ball| PI * ball.mass).sum::<f64>() / self.fill;
        let height = self.height.min(area.sqrt().ceil());
        let settings = Settings {
            size: DVec2::new((area / height).ceil(), height),
            open_top: false,
            gravity: DVec2::new(0.0, self.gravity),
            restitution: self.restitution,
            friction: self.friction,
            ..Settings::default()
        };
        let mut world = World::new(settings, &[], workers);
        scatter(&mut world, &balls, seed);
        world
    }
}

/// Adds `balls` at random free spots anywhere in the scene.
pub fn scatter(world: &mut World, balls: &[Ball], seed: u64) {
    let region = Some([DVec2::ZERO, world.settings().size]);
    let placements: Vec<_> = balls.iter().map(|&ball| Placement { ball, region }).collect();
    world.add(&placements, seed).expect("the balls should fit");
}

/// Every ball, in slot order.
pub fn balls(world: &World) -> Vec<Ball> {
    world.slots().map(|slot| world.ball(slot)).collect()
}

/// Kinetic energy, plus potential energy above the far corner.
pub fn energy(balls: &[Ball], settings: &Settings) -> f64 {
    let height = |ball: &Ball| settings.gravity.dot(settings.size - ball.position);
    let kinetic = |ball: &Ball| {
        ball.velocity.length_squared() / 2.0 + (ball.spin * ball.radius).powi(2) / 4.0
    };
    balls.iter().map(|ball| ball.mass * (kinetic(ball) + height(ball))).sum()
}

pub fn rms_speed(balls: &[Ball]) -> f64 {
    (balls.iter().map(|ball| ball.velocity.length_squared()).sum::<f64>() / balls.len() as f64)
        .sqrt()
}

/// How far balls are inside each other or the walls, as a share of the smaller radius.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap {
    pub worst: f64,
    /// Over the pairs that overlap at all.
    pub mean: f64,
}

/// Sweeps along x, with none of the engine's own machinery.
pub fn overlap(balls: &[Ball], settings: &Settings) -> Overlap {
    let mut discs: Vec<_> = balls.iter().map(|ball| (ball.position, ball.radius)).collect();
    discs.sort_unstable_by(|a, b| (a.0.x - a.1).total_cmp(&(b.0.x - b.1)));
    let mut depths = Vec::new();
    for (index, &(at, radius)) in discs.iter().enumerate() {
        let top = if settings.open_top { f64::INFINITY } else { at.y };
        let walls = [at.x, top, settings.size.x - at.x, settings.size.y - at.y];
        depths
            .extend(walls.map(|distance| 1.0 - distance / radius).into_iter().filter(|&d| d > 0.0));
        for other in discs[index + 1..].iter().take_while(|b| b.0.x - b.1 < at.x + radius) {
            if at.distance_squared(other.0) < (radius + other.1).powi(2) {
                depths.push((radius + other.1 - at.distance(other.0)) / radius.min(other.1));
            }
        }
    }
    let mean = depths.iter().sum::<f64>() / depths.len().max(1) as f64;
    Overlap { worst: depths.into_iter().fold(0.0, f64::max), mean }
}
