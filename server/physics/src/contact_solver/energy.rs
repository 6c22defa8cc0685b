//! Energy projection, which removes the contact solver's error in energy after each span.
//!
//! Rigid balls never gain energy, and lose none unless something dissipates it. Soft contacts and a
//! finite substep do both, a little. So speeds are scaled to bring the total back within those
//! bounds.

use std::ops::AddAssign;

use crate::{settings::Settings, tolerances::MAX_ENERGY_ADDED};

/// How much energy the engine has corrected since its balls were last replaced. Both are small
/// beside the energy of the motion, unless the solver is at fault.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EnergyCorrection {
    /// The energy that lasting contacts gave back, and that was taken away again.
    pub removed: f64,
    /// The energy that they lost in a world that should lose none, and that was put back.
    pub added: f64,
}

/// What became of the energy of some balls in a span. Work done by a grab doesn't count as gain.
#[derive(Clone, Copy, Default)]
pub struct EnergyBalance {
    pub gain: f64,
    /// The sum, over only those balls that gained, of what each gained beyond its `slack`.
    pub excess: f64,
    /// Their kinetic energy at the end.
    pub kinetic: f64,
    /// What they may gain or lose just by bedding into their contacts.
    pub slack: f64,
    /// Whether drag or a grab gives any of them a reason to lose energy.
    pub damped: bool,
}

impl AddAssign for EnergyBalance {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.gain += other.gain;
        self.excess += other.excess;
        self.kinetic += other.kinetic;
        self.slack += other.slack;
        self.damped |= other.damped;
    }
}

/// A change to the kinetic energy of each of the solver's balls.
#[derive(Clone, Copy)]
pub enum Projection {
    /// Each ball that gained gives back this share of its excess.
    Remove(f64),
    /// Each ball's kinetic energy grows by this share.
    Add(f64),
}

impl EnergyBalance {
    /// What brings the energy back within its bounds, if it has left them.
    pub fn projection(&self, settings: &Settings) -> Option<Projection> {
        let is_conservative =
            settings.restitution == 1.0 && !settings.has_friction() && !self.damped;
        if self.gain > 0.0 && self.excess > 0.0 {
            Some(Projection::Remove((self.gain / self.excess).min(1.0)))
        } else if is_conservative && -self.gain > self.slack && self.kinetic > 0.0 {
            Some(Projection::Add((-self.gain / self.kinetic).min(MAX_ENERGY_ADDED)))
        } else {
            None
        }
    }
}

impl Projection {
    /// Whether it may change a ball with this `excess`.
    #[inline]
    pub fn changes(self, excess: f32) -> bool {
        excess > 0.0 || matches!(self, Self::Add(_))
    }

    /// The change for a ball with this `kinetic` energy and `excess`.
    #[inline]
    pub fn change(self, kinetic: f64, excess: f64) -> f64 {
        match self {
            Self::Remove(share) => -(share * excess).min(kinetic),
            Self::Add(share) => share * kinetic,
        }
    }
}
