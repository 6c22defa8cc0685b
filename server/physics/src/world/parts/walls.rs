//! Builds, drags and removes walls.

use glam::DVec2;

use crate::{
    body::Body,
    capsule::Capsule,
    contact_cache::ContactKey,
    parabola::Parabola,
    parts::{Table, Wall},
    placement::{NoRoom, Purpose},
    tolerances::{RESTING_OVERLAP, TOUCHING_OVERLAP, WALL_MARGIN},
    world::state::World,
};

/// How deep a ball is in a capsule, as a share of its radius.
fn depth(capsule: &Capsule, body: &Body) -> f64 {
    1.0 - capsule.nearest(body.position, 0.0).distance / body.radius
}

impl World {
    /// The balls whose rims are within `margin` of a capsule, in order of slot.
    pub(super) fn beside(&self, capsule: &Capsule, margin: f64) -> Vec<&Body> {
        let near = capsule.cover(margin).flat_map(|(centre, radius)| self.near(centre, radius));
        let mut bodies: Vec<_> = near
            .filter(|body| capsule.nearest(body.position, 0.0).distance <= body.radius + margin)
            .collect();
        bodies.sort_unstable_by_key(|body| body.slot);
        bodies.dedup_by_key(|body| body.slot);
        bodies
    }

    /// What becomes of the `old` wall when it is overwritten with `new`.
    pub(super) fn dragged(&self, old: &Wall, new: Wall) -> Wall {
        if new.ends == old.ends {
            return new;
        }
        let velocities = [0, 1].map(|end| new.ends[end] - old.ends[end]);
        let (sweep, arrived) =
            (Capsule { velocities, ..old.capsule() }, Capsule { ends: new.ends, ..old.capsule() });
        let is_in_the_way = |body: &Body| {
            let (position, radius) = (body.position, body.radius * (1.0 - RESTING_OVERLAP));
            let still = Parabola { position, velocity: DVec2::ZERO, acceleration: DVec2::ZERO };
            sweep.time_of_impact(&still, radius, [0.0, 1.0]).is_some()
                || depth(&arrived, body) > depth(&sweep, body).max(0.0)
        };
        if self.beside(&sweep, sweep.speed()).into_iter().any(is_in_the_way) {
            Wall { ends: old.ends, goal: Some(new.ends), ..new }
        } else {
            Wall { goal: None, ..new }
        }
    }

    /// Moves clear the balls in the walls that are new, or thicker than the `old` ones.
    pub(super) fn free_from_walls(&mut self, old: &Table<Wall>) -> Result<(), NoRoom> {
        let mut buried = Vec::new();
        for (wall, old) in self.parts.walls.changes(old) {
            if old.is_none_or(|old| old.radius < wall.radius) {
                let (capsule, beside) = (wall.capsule(), self.beside(&wall.capsule(), 0.0));
                let inside =
                    beside.into_iter().filter(|body| depth(&capsule, body) > TOUCHING_OVERLAP);
                buried.extend(inside.map(|body| body.slot as usize));
            }
        }
        buried.sort_unstable();
        buried.dedup();
        let buried: Vec<_> = buried.into_iter().map(|slot| (slot, self.ball(slot))).collect();
        self.relocate(&buried, Purpose::Command)
    }

    /// Wakes the balls at the walls that differ from the `old` ones. The others keep their loads.
    pub(super) fn wake_for_walls(&mut self, old: &Table<Wall>) {
        let changed = old.changes(&self.parts.walls).chain(self.parts.walls.changes(old));
        let beside = changed.flat_map(|(wall, _)| self.beside(&wall.capsule(), WALL_MARGIN));
        self.wake_all(beside.map(|body| body.slot as usize).collect());
        let walls = &self.parts.walls;
        if !walls.ids.starts_with(&old.ids) {
            let change =
                |key: ContactKey| key.with_capsules_at(|at| walls.index(*old.ids.get(at)?));
            self.table.cache.rows.change_keys(change);
            self.table.sleepers.contacts.change_keys(change);
        }
        if walls.changes(old).chain(old.changes(walls)).next().is_some() {
            self.rest = None;
        }
    }
}
