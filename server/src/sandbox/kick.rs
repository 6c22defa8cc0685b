//! The velocities that `energize` and `explode` give.

use std::f64::consts::PI;

use ballpit_physics::{Ball, Settings};
use ballpit_protocol::{command::Explode, quantity::Speed};
use glam::DVec2;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

/// How far a kick may stray from straight up, in radians, so that it doesn't just repeat.
const SPREAD: f64 = 0.3;
/// The share of the world's height that a kick of no given speed would lift a ball.
const HEIGHT: f64 = 0.7;
/// The least speed of such a kick, and the usual one without gravity, in px/s.
const LEAST_SPEED: f64 = 300.0;
/// Such a kick also leaves a ball at least this many times as fast as it was.
const GAIN: f64 = 1.25;

/// Kicks against gravity, or in any direction if there is none.
pub fn energize<'a>(
    speed: Option<Speed>,
    &Settings { gravity, size, .. }: &Settings,
    random: &'a mut Pcg64Mcg,
) -> impl FnMut(&Ball) -> DVec2 + use<'a> {
    let (up, spread) = (-gravity).try_normalize().map_or((DVec2::X, PI), |up| (up, SPREAD));
    let lift = (2.0 * HEIGHT * gravity.abs().dot(size)).sqrt().max(LEAST_SPEED);
    move |ball| {
        let heading = DVec2::from_angle(random.random_range(-spread..spread)).rotate(up);
        heading * speed.map_or(lift.max(GAIN * ball.velocity.length()), |speed| speed.0)
    }
}

pub fn explode(blast: &Explode, ball: &Ball) -> DVec2 {
    let away = ball.position - DVec2::new(blast.x.0, blast.y.0);
    let strength = 1.0 - 0.5 * (away.length() / blast.radius.0).min(1.0);
    ball.velocity + away.try_normalize().unwrap_or(DVec2::NEG_Y) * blast.speed.0 * strength
}
