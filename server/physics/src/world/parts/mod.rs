//! A world's parts: reading and changing them here, and what each kind does in a step beside it.

mod events;
mod links;
mod wall_motion;
mod walls;
mod zones;

use super::state::World;
use crate::{
    parts::{Part, PartChanges, PartId, Parts},
    placement::NoRoom,
};

impl World {
    /// The part with this id as it stands. A link goes when one of its balls does.
    pub fn part(&self, id: PartId) -> Option<Part> {
        self.parts.get(id)
    }

    /// Every part, in order of id.
    pub fn parts(&self) -> impl Iterator<Item = (PartId, Part)> + use<> {
        self.parts.iter()
    }

    /// Adds or overwrites all of `changes`, or none. A world holds at most 65,536 walls.
    ///
    /// A new or thicker wall moves the balls that it buries clear. A wall that is given other ends
    /// is dragged: it jumps there if no ball is in the way, and otherwise takes them as its `goal`.
    pub fn set_parts(&mut self, changes: &[(PartId, Part)]) -> Result<(), NoRoom> {
        let changes = changes.iter().map(|&(id, part)| match (self.part(id), part) {
            (Some(Part::Wall(old)), Part::Wall(new)) => (id, Part::Wall(self.dragged(&old, new))),
            (old, Part::Link(new)) if old != Some(part) => (id, Part::Link(self.tensioned(new))),
            _ => (id, part),
        });
        self.change_parts(&changes.map(|(id, part)| (id, Some(part))).collect())
    }

    /// Removes the parts with these ids, if there are such.
    pub fn remove_parts(&mut self, ids: &[PartId]) {
        let outcome = self.change_parts(&ids.iter().map(|&id| (id, None)).collect());
        debug_assert!(outcome.is_ok(), "only a new wall needs room");
    }

    fn change_parts(&mut self, changes: &PartChanges) -> Result<(), NoRoom> {
        let old = self.parts.clone();
        self.with_parts(old.with(changes), |world| world.free_from_walls(&old.walls))?;
        self.wake_for_walls(&old.walls);
        self.wake_for_links(&old.links, changes.keys().copied());
        self.wake_in_drains(&old.zones);
        Ok(())
    }

    /// Puts `parts` in place and does `work`. If that fails, the old parts come back.
    pub(super) fn with_parts(
        &mut self,
        parts: Parts,
        work: impl FnOnce(&mut Self) -> Result<(), NoRoom>,
    ) -> Result<(), NoRoom> {
        let old = self.swap_parts(parts);
        work(self).inspect_err(|_| _ = self.swap_parts(old))
    }

    fn wake_all(&mut self, slots: Vec<usize>) {
        slots.into_iter().for_each(|slot| _ = self.wake(slot));
    }

    fn swap_parts(&mut self, parts: Parts) -> Parts {
        self.boundary.capsules = parts.capsules();
        self.table.sleepers.capsule_forces = None;
        std::mem::replace(&mut self.parts, parts)
    }
}
