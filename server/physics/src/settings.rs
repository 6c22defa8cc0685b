//! A world's settings: its shape, and the constants of its physics.

use glam::DVec2;

use crate::tolerances::{RECOVERY_SPEED, RESTING_TIME};

/// What two balls do when they meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collision {
    /// They push each other along the line of their centres, weighted by mass.
    #[default]
    Momentum,
    /// They exchange whole velocities, whatever their masses.
    Swap,
}

/// A world's shape, and the constants of its physics.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// Width and height, from the origin at the top left.
    pub size: DVec2,
    /// Whether balls may fly above the scene, between its side walls.
    pub open_top: bool,
    /// The acceleration of every ball, in px/s².
    pub gravity: DVec2,
    /// The share of its closing speed that a bounce keeps, from 0 to 1.
    pub restitution: f64,
    /// Coulomb's coefficient at every contact, from 0 to 10.
    pub friction: f64,
    /// A contact resists turning with a torque of up to this × radius × load, where the radius is
    /// that of the smaller ball. It is from 0 to 1.
    pub rolling_friction: f64,
    /// What two balls do when they meet.
    pub collision: Collision,
}

impl Settings {
    /// Potential energy for each unit of mass, which is zero at the walls that gravity points to.
    #[inline]
    pub(crate) fn potential(&self, position: DVec2) -> f64 {
        let lowest = DVec2::select(self.gravity.cmpgt(DVec2::ZERO), self.size, DVec2::ZERO);
        self.gravity.dot(lowest - position)
    }

    /// Whether contacts act on spin.
    #[inline]
    pub(crate) fn has_friction(&self) -> bool {
        self.friction > 0.0 || self.rolling_friction > 0.0
    }

    /// The speed from which balls that overlap are left to part by themselves. Were they kept in
    /// contact, a hot gas would never get back to the event solver.
    pub(crate) fn leaving_speed(&self) -> f64 {
        self.resting_speed(self.gravity.length()).max(2.0 * f64::from(RECOVERY_SPEED))
    }

    /// The closing speed below which a contact rests, if `acceleration` presses it together.
    #[inline]
    pub(crate) fn resting_speed(&self, acceleration: f64) -> f64 {
        acceleration * RESTING_TIME[usize::from(self.restitution == 1.0)]
    }
}

impl Collision {
    /// The mass with which a ball resists other balls.
    pub(crate) fn effective_mass(self, mass: f64) -> f64 {
        match self {
            Self::Momentum => mass,
            Self::Swap => 1.0,
        }
    }

    /// The shares of a change in relative velocity that fall to balls of masses `a` and `b`.
    pub(crate) fn shares(self, a: f64, b: f64) -> [f64; 2] {
        let (a, b) = (self.effective_mass(a), self.effective_mass(b));
        let per_mass = 1.0 / (a + b);
        [b * per_mass, a * per_mass]
    }
}
