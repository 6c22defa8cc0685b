//! Moves balls between the awake and the sleeping, and keeps the broad phase in step with that and
//! with edits.

use super::state::World;
use crate::{
    broad_phase::spatial_hash::SpatialHash,
    event_solver::EventSolver,
    sample::{Sample, TypicalBall},
};

/// The grid is sorted again once one awake ball in this many is unsorted, and this many in addition.
const MAX_UNSORTED: [usize; 2] = [8, 64];

impl World {
    /// Puts the awake balls in cell order, with cells that suit a span of `duration`. The table's
    /// places must then follow.
    pub(super) fn sort(&mut self, sample: (&mut [Sample], TypicalBall), duration: f64) {
        self.grid.sort(&mut self.table.awake, sample, duration, &self.workers);
        self.events.clear();
        self.drift = 0.0;
        if self.unsorted.len() > 0 {
            self.unsorted = SpatialHash::default();
        }
    }

    /// Brings the grid up to date between ticks.
    pub(super) fn resort(&mut self) {
        let mut samples = Vec::new();
        self.table.sample(&mut samples);
        let typical = TypicalBall::of(&mut samples);
        self.sort((&mut samples, typical), 0.0);
        self.table.places.follow(&self.grid.regions);
    }

    /// Notes that the grid is wrong about the awake balls with these `indices`, if there are any.
    pub(super) fn mark_unsorted(&mut self, indices: impl ExactSizeIterator<Item = usize>) {
        let bodies = &self.table.awake.bodies;
        if self.unsorted.len() + indices.len() > bodies.len() / MAX_UNSORTED[0] + MAX_UNSORTED[1] {
            return self.resort();
        }
        for body in indices.filter_map(|index| bodies.get(index)) {
            self.unsorted.insert(body.position, body.radius, body.slot);
        }
    }

    /// Makes the next step look at the ball in `slot`, and so at all that it touches. Returns its
    /// index.
    #[inline]
    pub(super) fn wake(&mut self, slot: usize) -> usize {
        let index = self.table.places.awake_index(slot).unwrap_or_else(|| self.wake_sleeper(slot));
        self.table.awake.bodies[index].keep_awake();
        self.rest = None;
        index
    }

    fn wake_sleeper(&mut self, slot: usize) -> usize {
        let index = self.table.wake(slot);
        self.mark_unsorted(index..index + 1);
        // That may have sorted the balls.
        self.table.wake(slot)
    }

    /// Wakes the islands of the sleepers in `slots`, just before a sort. Their activity stays low, so
    /// that they soon sleep again if nothing comes of it.
    pub(super) fn wake_islands(&mut self, slots: Vec<u32>) {
        let table = &mut self.table;
        let asleep =
            slots.into_iter().filter_map(|slot| table.places.sleeping_index(slot as usize));
        table.wake_sleepers(&table.sleepers.islands(asleep.collect()));
    }

    /// Puts the awake balls with these `indices`, which are ascending, to sleep.
    pub(super) fn put_to_sleep(&mut self, indices: &[usize]) {
        if 2 * indices.len() > self.table.awake.len() {
            // The solvers' memory is mostly for these balls.
            (self.events, self.contacts) = (EventSolver::default(), self.contacts.emptied());
        }
        self.table.put_to_sleep(indices);
        if self.table.awake.len() == 0 {
            self.table.cache = Default::default();
        }
        self.mark_unsorted(indices.iter().copied());
    }
}
