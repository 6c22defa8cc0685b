//! Keeps the crowd's energy honest.
//!
//! Rigid balls store no energy, and elastic ones lose none. Soft contacts do both, a little, so
//! each span's books are balanced afterwards.

use std::ops::AddAssign;

use glam::DVec2;

use crate::ball::capped;

/// The most that a correction raises kinetic energy in one span, as a share of it.
const MAX_REFUND: f64 = 0.1;

/// What became of the energy of some balls in a span. Work done by a grab doesn't count as gain.
#[derive(Clone, Copy, Default)]
pub struct Energy {
    pub gain: f64,
    /// The sum over only those balls that gained, of what each gained beyond its `settling`.
    pub excess: f64,
    /// At the end.
    pub kinetic: f64,
    /// What they may gain or lose just by bedding into their contacts.
    pub settling: f64,
    /// Whether drag or a grab gives any of them a reason to lose energy.
    pub damped: bool,
}

impl AddAssign for Energy {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.gain += other.gain;
        self.excess += other.excess;
        self.kinetic += other.kinetic;
        self.settling += other.settling;
        self.damped |= other.damped;
    }
}

/// A change to the speeds of the crowd.
#[derive(Clone, Copy)]
pub enum Correction {
    /// Each ball that gained gives back this share of its excess.
    TakeBack(f64),
    /// Every speed is multiplied by this.
    Refund(f64),
}

impl Energy {
    /// What would balance the whole crowd's books, if anything needs to.
    pub fn correction(&self, restitution: f64) -> Option<Correction> {
        if self.gain > 0.0 && self.excess > 0.0 {
            Some(Correction::TakeBack((self.gain / self.excess).min(1.0)))
        } else if restitution == 1.0
            && !self.damped
            && -self.gain > self.settling
            && self.kinetic > 0.0
        {
            Some(Correction::Refund((1.0 + (-self.gain / self.kinetic).min(MAX_REFUND)).sqrt()))
        } else {
            None
        }
    }
}

impl Correction {
    /// The corrected velocity of a ball with this `excess` for each unit of its inertia.
    #[inline]
    pub fn apply(self, velocity: DVec2, excess: f64) -> DVec2 {
        match self {
            Self::TakeBack(share) => {
                let kinetic = velocity.length_squared() / 2.0 + f64::MIN_POSITIVE;
                velocity * (1.0 - share * excess / kinetic).max(0.0).sqrt()
            }
            Self::Refund(factor) => capped(velocity * factor),
        }
    }
}
