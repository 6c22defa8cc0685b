//! Reads the impacts of the last span, and what the built walls took in it.

use glam::DVec2;

use super::{ContactSolver, contact_set::ContactSet};
use crate::{body::Body, event::Event};

impl ContactSolver {
    pub(super) fn sets(&self) -> impl Iterator<Item = &ContactSet> {
        self.bands.iter().map(|band| &band.contacts).chain([&self.seams])
    }

    /// How many impacts there were between two balls.
    pub fn count_impacts(&self) -> usize {
        self.sets().map(|set| set.impacts.count).sum()
    }

    /// The impacts, if the span was to list them.
    pub fn impacts(&self, bodies: &[Body]) -> impl Iterator<Item = Event> {
        self.sets().flat_map(|set| set.impacts.events(bodies))
    }

    /// For each contact with a capsule: its index, and the impulse that it took.
    pub fn capsule_impulses(&self) -> impl Iterator<Item = (usize, DVec2)> {
        self.reports().flat_map(|report| &report.capsule_impulses).copied()
    }
}
