//! Rods, ropes and springs.

use glam::DVec2;

/// Joins two balls, or a ball and a point. It has no mass and touches nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// At least one is a ball, and they aren't the same one.
    pub ends: [LinkEnd; 2],
    /// Its length at rest, in px.
    pub length: f64,
    /// How it resists a change of length.
    pub kind: LinkKind,
    /// The force with which it pulls its ends together, or minus that with which it pushes.
    pub tension: f64,
}

/// What one end of a link is fastened to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkEnd {
    /// The centre of the ball in this slot.
    Ball(usize),
    /// A fixed point, which may be anywhere.
    Point(DVec2),
}

/// How a link resists a change of length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LinkKind {
    /// It keeps its length.
    Rod,
    /// It gets no longer than its length, and snaps taut without a bounce.
    Rope,
    /// It follows Hooke's law. One that is too stiff for its swing to be followed doesn't swing.
    Spring {
        /// The force for each px that it is stretched.
        stiffness: f64,
        /// The force for each px/s at which it is stretching.
        damping: f64,
    },
}

impl LinkEnd {
    pub(crate) fn slot(self) -> Option<usize> {
        if let Self::Ball(slot) = self { Some(slot) } else { None }
    }
}

impl Link {
    pub(crate) fn slots(&self) -> impl Iterator<Item = usize> + use<> {
        self.ends.into_iter().filter_map(LinkEnd::slot)
    }

    /// Where its ends are, given the position of the ball in each slot.
    pub(crate) fn positions(&self, of_slot: impl Fn(usize) -> DVec2) -> [DVec2; 2] {
        self.ends.map(|end| match end {
            LinkEnd::Ball(slot) => of_slot(slot),
            LinkEnd::Point(point) => point,
        })
    }

    /// The force of Hooke's law with its ends at these places, if it is a spring.
    pub(crate) fn force_between(&self, [a, b]: [DVec2; 2]) -> Option<f64> {
        let LinkKind::Spring { stiffness, .. } = self.kind else { return None };
        Some(stiffness * (a.distance(b) - self.length))
    }

    /// The energy that it stores with its ends at these places.
    pub(crate) fn energy_between(&self, [a, b]: [DVec2; 2]) -> f64 {
        self.force_between([a, b]).map_or(0.0, |force| force * (a.distance(b) - self.length) / 2.0)
    }

    pub(super) fn renumbered(&self, new_slot: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        let [a, b] = self
            .ends
            .map(|end| end.slot().map_or(Some(end), |own| new_slot(own).map(LinkEnd::Ball)));
        Some(Self { ends: [a?, b?], ..*self })
    }

    /// Numbers that differ if the links do.
    pub(super) fn numbers(&self) -> [f64; 8] {
        let [a, b] = self.positions(|slot| DVec2::new(slot as f64, f64::MAX));
        let [stiffness, damping] = match self.kind {
            LinkKind::Rod => [-1.0, 0.0],
            LinkKind::Rope => [-2.0, 0.0],
            LinkKind::Spring { stiffness, damping } => [stiffness, damping],
        };
        [a.x, a.y, b.x, b.y, self.length, stiffness, damping, self.tension]
    }
}
