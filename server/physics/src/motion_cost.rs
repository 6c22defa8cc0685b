//! Estimates how much work a world's ticks will be.
//!
//! Spans and impacts both grow with how many of its own radii a ball travels in a tick. Collisions
//! share energy out evenly, and height turns into speed, so that follows from the total energy.

use std::ops::{Add, Sub};

use glam::DVec2;

use crate::{
    ball::{Ball, specific_kinetic_energy},
    settings::Settings,
    tolerances::{GRAB_ACCELERATION, MAX_SPEED, TICK},
};

/// The sums over some balls from which their cost is estimated. They can be added and subtracted.
#[derive(Clone, Copy, Debug, Default)]
pub struct MotionCost {
    balls: f64,
    /// Kinetic plus potential energy.
    energy: f64,
    /// Σ 1/r.
    inverse_radii: f64,
    /// Σ 1/(r·√m).
    speed_weights: f64,
}

impl MotionCost {
    /// The cost of one ball.
    #[inline]
    pub fn of(ball: &Ball, settings: &Settings) -> Self {
        let (mass, inverse_radii) =
            (settings.collision.effective_mass(ball.mass), ball.radius.recip());
        // Only friction can turn spin into speed.
        let rim_speed = if settings.friction > 0.0 { ball.spin * ball.radius } else { 0.0 };
        let energy =
            specific_kinetic_energy(ball.velocity, rim_speed) + settings.potential(ball.position);
        let speed_weights = inverse_radii / mass.sqrt();
        Self { balls: 1.0, energy: mass * energy, inverse_radii, speed_weights }
    }

    /// The cost of one ball, with all the energy that a pull toward `target` could give it.
    pub fn of_pulled(ball: &Ball, target: DVec2, settings: &Settings) -> Self {
        let work = 2.0 * GRAB_ACCELERATION * ball.position.distance(target);
        let speed = (ball.velocity.length_squared() + work).sqrt().min(MAX_SPEED);
        Self::of(&Ball { velocity: DVec2::X * speed, ..*ball }, settings)
    }

    /// How many of their own radii the balls would travel in a tick, all told, if all their energy
    /// were speed and evenly shared. Each costs 50 to 450 ns, the more the denser they are.
    pub fn travel(self) -> f64 {
        let shared = self.speed_weights * (2.0 * self.energy.max(0.0) / self.balls.max(1.0)).sqrt();
        shared.min(self.inverse_radii * MAX_SPEED) * TICK
    }

    #[inline]
    fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            balls: self.balls + sign * other.balls,
            energy: self.energy + sign * other.energy,
            inverse_radii: self.inverse_radii + sign * other.inverse_radii,
            speed_weights: self.speed_weights + sign * other.speed_weights,
        }
    }
}

impl Add for MotionCost {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.plus(1.0, other)
    }
}

impl Sub for MotionCost {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.plus(-1.0, other)
    }
}
