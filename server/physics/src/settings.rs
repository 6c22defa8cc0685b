//! A world's shape and laws.

use glam::DVec2;

use crate::tolerances::TICK;

/// What two balls do when they meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collision {
    /// They push each other along the line of their centres, weighted by mass.
    #[default]
    Momentum,
    /// They exchange whole velocities, whatever their masses.
    Swap,
}

/// A world's shape and laws.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    /// Width and height, from the origin at the top left.
    pub size: DVec2,
    /// Whether balls may fly above the scene, between its side walls.
    pub open_top: bool,
    /// In px/s².
    pub gravity: DVec2,
    /// The share of its closing speed that a bounce keeps, from 0 to 1.
    pub restitution: f64,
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

    /// The closing speed below which a contact rests: a bounce that slow would end within two
    /// ticks. Elastic contacts rest only when their bounces are too short to follow.
    pub(crate) fn resting_speed(&self) -> f64 {
        let time = if self.restitution < 1.0 { TICK } else { TICK / 8.0 };
        self.gravity.length() * time
    }
}

impl Collision {
    /// The mass with which a ball resists other balls.
    pub(crate) fn inertia(self, mass: f64) -> f64 {
        match self {
            Self::Momentum => mass,
            Self::Swap => 1.0,
        }
    }

    /// The shares of a change in relative velocity that fall to balls of masses `a` and `b`.
    pub(crate) fn shares(self, a: f64, b: f64) -> [f64; 2] {
        let (a, b) = (self.inertia(a), self.inertia(b));
        let per_mass = 1.0 / (a + b);
        [b * per_mass, a * per_mass]
    }

    /// The multiple of their sideways relative velocity that two balls lose in a bounce.
    pub(crate) fn sideways_loss(self) -> f64 {
        match self {
            Self::Momentum => 0.0,
            Self::Swap => 2.0,
        }
    }
}
