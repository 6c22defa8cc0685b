//! Moves the built walls through a span, and adds up what the balls give them.
//!
//! A wall waits while it is squeezing balls. If a span shows that it would crush or pass one, that
//! span is tried again with the wall slower, and at last still. No ball can pass a still wall.

use glam::DVec2;

use crate::{
    body::{Body, Mode},
    capsule::Capsule,
    contact_cache::{CachedContact, ContactKey, PRELOAD_STEPS},
    parts::Wall,
    sample::TypicalBall,
    span::Abort,
    tolerances::{
        CONTACT_SHARE, SPAN_TRAVEL, SPAN_TURN, WALL_CROWDING, WALL_MARGIN, WALL_OVERLAP,
        WALL_PRELOAD,
    },
    world::state::World,
};

impl World {
    /// How many spans a second the moving walls call for.
    pub(in crate::world) fn span_rate_for_walls(&self, typical: TypicalBall) -> f64 {
        let is_heap = typical.in_contact > CONTACT_SHARE;
        let per_speed = f64::from(is_heap) / (SPAN_TRAVEL[1] * typical.radius);
        let rate = |wall: &Wall| (wall.turn_rate() / SPAN_TURN[0]).max(wall.speed() * per_speed);
        self.parts.walls.items.iter().filter(|wall| wall.is_driven()).map(rate).fold(0.0, f64::max)
    }

    /// Sets the walls moving for a span of `duration`, just after a sort. Fails if they could touch
    /// a sleeper.
    pub(in crate::world) fn start_walls(
        &mut self,
        typical: TypicalBall,
        duration: f64,
    ) -> Result<(), Abort> {
        if !self.parts.walls.items.iter().any(Wall::is_driven) {
            return Ok(());
        }
        self.table.places.follow(&self.grid.regions);
        let (mut capsules, mut moves, mut touched) = (Vec::new(), Vec::new(), Vec::new());
        let (corners, mut any_waits) = ([self.boundary.min, self.boundary.max], false);
        for (index, wall) in self.parts.walls.items.iter().enumerate().filter(|x| x.1.is_driven()) {
            let (after, capsule) = wall.moved(duration, self.drive.pace(index), corners);
            let reach = capsule.speed() * duration + WALL_MARGIN;
            let mut beside = self.beside(&capsule, reach.max(2.0 * typical.radius));
            let waits = self.is_squeezing(index, &capsule, &beside);
            beside
                .retain(|body| capsule.nearest(body.position, 0.0).distance <= body.radius + reach);
            beside.retain(|body| body.mode != Mode::Ballistic);
            any_waits |= waits;
            if waits || after == *wall && capsule.is_still() {
                capsules.push((index, wall.capsule()));
            } else {
                capsules.push((index, capsule));
                moves.push((index, after));
                touched.extend(beside.iter().map(|body| body.slot));
            }
        }
        (self.drive.moves, self.drive.is_jammed) = (moves, any_waits || self.drive.has_setbacks());
        self.boundary.capsules.set(capsules.into_iter(), duration);
        let (places, bodies) = (&self.table.places, &mut self.table.awake.bodies);
        Abort::if_reached(touched.into_iter().filter(|&slot| {
            places.awake_index(slot as usize).inspect(|&index| bodies[index].keep_awake()).is_none()
        }))
    }

    /// Whether the wall with this `index` is too deep in one of the balls `beside` it, or has
    /// pressed them too deep into their neighbours.
    fn is_squeezing(&self, index: usize, capsule: &Capsule, beside: &[&Body]) -> bool {
        let (mut pressed, mut crowding) = (0.0, 0.0);
        for &body in beside {
            let nearest = capsule.nearest(body.position, 0.0);
            if !nearest.approaches() {
                continue;
            }
            let preload = self.contact_with(index, body).map_or(0, |contact| contact.preload);
            let preload = WALL_PRELOAD * f64::from(f32::from(preload) / PRELOAD_STEPS);
            if nearest.presses(body.radius)
                && self.boundary.squeeze(capsule, body.position, body.radius, 0.0) + preload
                    > WALL_OVERLAP[0]
            {
                return true;
            }
            let others =
                self.touching(body.position, body.radius).filter(|own| own.slot != body.slot);
            let overlaps = others.map(|other| {
                let depth = body.radius + other.radius - body.position.distance(other.position);
                depth / body.radius.min(other.radius)
            });
            (pressed, crowding) = (pressed + 1.0, crowding + overlaps.fold(0.0, f64::max));
        }
        crowding > WALL_CROWDING * pressed
    }

    /// The cached contact of a ball with the wall of this `index`.
    fn contact_with(&self, index: usize, body: &Body) -> Option<CachedContact> {
        let row = self.table.contacts(body.slot as usize);
        row.contacts().find(|contact| contact.key == ContactKey::capsule(index))
    }

    /// Leaves the walls where a span of `duration` has taken them, with the impulses that they took
    /// in it. Says whether any wall moved.
    pub(in crate::world) fn finish_walls(&mut self, duration: f64, by_contacts: bool) -> bool {
        let (moves, walls) = (self.drive.end_span(), &mut self.parts.walls.items);
        if walls.is_empty() {
            return false;
        }
        moves.iter().for_each(|&(index, after)| walls[index] = after);
        let lasting = self.contacts.capsule_impulses().filter(|_| by_contacts);
        for (index, impulse) in
            self.events.capsule_impulses(&self.table.awake.bodies).chain(lasting)
        {
            walls[index].impulse += impulse;
        }
        if !moves.is_empty() {
            let capsules = moves.iter().map(|(index, wall)| (*index, wall.capsule()));
            self.boundary.capsules.set(capsules, 0.0);
        }
        self.bear_sleepers(duration);
        !moves.is_empty()
    }

    /// Gives each wall the impulse of the balls that sleep on it for `duration`.
    pub(in crate::world) fn bear_sleepers(&mut self, duration: f64) {
        if self.table.sleepers.is_empty() {
            return;
        }
        let forces = self.table.sleepers.capsule_forces.take().unwrap_or_else(|| {
            (0..self.parts.walls.items.len()).map(|index| self.sleeping_force(index)).collect()
        });
        for (wall, force) in self.parts.walls.items.iter_mut().zip(&forces) {
            wall.impulse += *force * duration;
        }
        self.table.sleepers.capsule_forces = Some(forces);
    }

    fn sleeping_force(&self, index: usize) -> DVec2 {
        let capsule = self.parts.walls.items[index].capsule();
        let beside = self.beside(&capsule, WALL_MARGIN).into_iter();
        let forces = beside.filter(|body| body.mode == Mode::Asleep).filter_map(|body| {
            let contact = self.contact_with(index, body)?;
            let load = DVec2::new(contact.load.into(), contact.friction[0].into());
            Some(capsule.nearest(body.position, 0.0).normal.rotate(load) * -body.mass)
        });
        forces.sum()
    }
}
