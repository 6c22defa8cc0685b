//! A ball as the engine's users see it, and the limits on its motion.

use glam::DVec2;

use crate::tolerances::MAX_SPEED;

/// A uniform disc, whose moment of inertia is ½·m·r².
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    /// The position of its centre, in px.
    pub position: DVec2,
    /// Its velocity, in px/s.
    pub velocity: DVec2,
    /// Its radius, in px.
    pub radius: f64,
    /// Its mass, in any unit that all balls share.
    pub mass: f64,
    /// Its speed decays as e^(−drag·t). Drag doesn't slow its spin.
    pub drag: f64,
    /// How far it has turned, in radians, clockwise on the screen. Whole turns are not taken off.
    pub angle: f64,
    /// Its angular velocity, in rad/s, clockwise on the screen. The engine slows it so that the rim
    /// moves no faster than [`MAX_SPEED`] about the centre.
    pub spin: f64,
}

impl Ball {
    /// The same ball with its velocity and its spin slowed to their limits, as a world takes it.
    #[must_use]
    pub fn capped(self) -> Self {
        Self { velocity: capped(self.velocity), spin: capped_spin(self.spin, self.radius), ..self }
    }

    /// Its kinetic energy, that of its spin included.
    #[inline]
    pub fn kinetic_energy(&self) -> f64 {
        self.mass * specific_kinetic_energy(self.velocity, self.spin * self.radius)
    }
}

pub fn disc_area(radius: f64) -> f64 {
    std::f64::consts::PI * radius * radius
}

/// Kinetic energy for each unit of mass. `rim_speed` is spin times radius.
#[inline]
pub fn specific_kinetic_energy(velocity: DVec2, rim_speed: f64) -> f64 {
    0.5 * velocity.length_squared() + 0.25 * rim_speed * rim_speed
}

/// Slows `velocity` to the speed limit.
#[inline]
pub fn capped(velocity: DVec2) -> DVec2 {
    #[cold]
    fn slowed(velocity: DVec2) -> DVec2 {
        velocity.clamp_length_max(MAX_SPEED)
    }
    // Slowing can round to just over the limit. The margin leaves such a velocity as it is.
    let limit = MAX_SPEED * MAX_SPEED * (1.0 + 1e-14);
    if velocity.length_squared() > limit { slowed(velocity) } else { velocity }
}

/// Slows `spin` until the rim keeps to the speed limit.
#[inline]
pub fn capped_spin(spin: f64, radius: f64) -> f64 {
    spin.clamp(-MAX_SPEED / radius, MAX_SPEED / radius)
}
