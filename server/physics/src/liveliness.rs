//! Foresees how much work a world's ticks will be.
//!
//! Spans and impacts both grow with how many of its own radii a ball travels in a tick. Collisions
//! share energy out evenly, and height turns into speed, so that follows from the total energy.

use std::ops::{Add, Sub};

use glam::DVec2;

use crate::{
    ball::Ball,
    settings::Settings,
    tolerances::{GRAB_ACCELERATION, MAX_SPEED, TICK},
};

/// Sums over some balls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liveliness {
    balls: f64,
    /// Kinetic and potential.
    energy: f64,
    /// Σ 1/r.
    smallness: f64,
    /// Σ 1/(r·√m).
    nimbleness: f64,
}

impl Liveliness {
    /// Of one ball.
    #[inline]
    pub fn of(ball: &Ball, settings: &Settings) -> Self {
        let (inertia, smallness) = (settings.collision.inertia(ball.mass), ball.radius.recip());
        let energy = ball.velocity.length_squared() / 2.0 + settings.potential(ball.position);
        let nimbleness = smallness / inertia.sqrt();
        Self { balls: 1.0, energy: inertia * energy, smallness, nimbleness }
    }

    /// Of one ball, with all the energy that a pull toward `target` could give it.
    pub fn of_pulled(ball: &Ball, target: DVec2, settings: &Settings) -> Self {
        let work = 2.0 * GRAB_ACCELERATION * ball.position.distance(target);
        let speed = (ball.velocity.length_squared() + work).sqrt().min(MAX_SPEED);
        Self::of(&Ball { velocity: DVec2::X * speed, ..*ball }, settings)
    }

    /// How many of their own radii the balls would travel in a tick, all told, if all their energy
    /// were speed and evenly shared. Each costs 50 to 450 ns, the more the denser they are.
    pub fn travel(self) -> f64 {
        let shared = self.nimbleness * (2.0 * self.energy.max(0.0) / self.balls.max(1.0)).sqrt();
        shared.min(self.smallness * MAX_SPEED) * TICK
    }

    #[inline]
    fn plus(self, sign: f64, other: Self) -> Self {
        Self {
            balls: self.balls + sign * other.balls,
            energy: self.energy + sign * other.energy,
            smallness: self.smallness + sign * other.smallness,
            nimbleness: self.nimbleness + sign * other.nimbleness,
        }
    }
}

impl Add for Liveliness {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.plus(1.0, other)
    }
}

impl Sub for Liveliness {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.plus(-1.0, other)
    }
}
