//! Changes between ticks. Each finds room first, and touches the world only if there is some.
//!
//! No result here may depend on the order of the bodies, which a restored world doesn't share.

use glam::DVec2;

use super::{
    solver_state::{self, Pacing, SolverState},
    state::World,
};
use crate::{
    ball::{Ball, capped, disc_area},
    ball_table::BallTable,
    body::{Body, Mode},
    contact_solver::ContactSolver,
    parts::{Part, PartId, Parts},
    placement::{
        FixedBalls, NoRoom, Placement, Purpose, check_fill, place, place_saved, total_area,
    },
    settings::Settings,
    terrain::Tile,
    tolerances::{CONTACT_MARGIN, RESTING_OVERLAP, ROUNDING_OVERLAP, TOUCHING_OVERLAP},
};

/// The radius within which a search for the balls in the way starts, in px.
const FIRST_REACH: f64 = 6.0;

/// A world's balls, but for those about to move.
struct Others<'a> {
    world: &'a World,
    /// The slots to leave out, ascending.
    except: &'a [usize],
}

impl FixedBalls for Others<'_> {
    fn any_near(&self, centre: DVec2, radius: f64, mut visit: impl FnMut(DVec2, f64) -> bool) {
        // A large disc is mostly blocked near its centre, so the search widens from there.
        let mut reach = radius.min(FIRST_REACH);
        loop {
            let touching = self.world.touching(centre, reach);
            let is_fixed = |body: &&Body| self.except.binary_search(&(body.slot as usize)).is_err();
            let mut bodies: Vec<_> = touching.filter(is_fixed).collect();
            bodies.sort_unstable_by_key(|body| body.slot);
            bodies.dedup_by_key(|body| body.slot);
            if bodies.iter().any(|body| visit(body.position, body.radius)) || reach == radius {
                return;
            }
            reach = radius.min(4.0 * reach);
        }
    }
}

impl World {
    /// Takes over all of `settings` but `size` and `open_top`, which never change, and wakes every
    /// ball if they differ.
    pub fn set_settings(&mut self, settings: Settings) {
        let settings =
            Settings { size: self.settings.size, open_top: self.settings.open_top, ..settings };
        if std::mem::replace(&mut self.settings, settings) != settings {
            let first = self.table.awake.len();
            self.table.wake_sleepers(&Vec::from_iter(0..self.table.sleepers.store.len()));
            self.mark_unsorted(first..self.table.awake.len());
            self.table.awake.bodies.iter_mut().for_each(Body::keep_awake);
            self.rest = None;
        }
    }

    /// Appends all of `balls` in order, or none. `seed` picks the random spots.
    pub fn add(&mut self, balls: &[Placement], seed: u64) -> Result<(), NoRoom> {
        check_fill(self.area + total_area(balls), &self.boundary)?;
        let others = Others { world: self, except: &[] };
        let positions = place(&self.boundary, &others, balls, Purpose::Command, seed)?;
        self.append(balls, positions);
        Ok(())
    }

    /// Drops every ball and link and adds `balls`, or changes nothing.
    pub fn replace(&mut self, balls: &[Placement], seed: u64) -> Result<(), NoRoom> {
        self.place_and_restart(balls, Purpose::Command, seed)?;
        self.parts.renumber(|_| None);
        Ok(())
    }

    /// Like [`Self::replace`] for a saved state, whose balls come back bit for bit however deep
    /// they overlap. Only balls that the engine can't have left so are moved, or refused.
    ///
    /// With the [`solver_state`](crate::WorldCopy::solver_state) of the saved world, this one goes
    /// on exactly as that would have. Bytes that are damaged, come from another version, or don't
    /// match the balls, settings and terrain are ignored, and loads are then estimated from
    /// overlaps.
    pub fn restore(&mut self, balls: &[Ball], solver_state: Option<&[u8]>) -> Result<(), NoRoom> {
        self.restore_with_parts(balls, &[], solver_state)
    }

    /// Like [`Self::restore`], with the saved `parts` in place of this world's. The solver's state is
    /// also ignored if a link or a wall has been edited.
    pub fn restore_with_parts(
        &mut self,
        balls: &[Ball],
        parts: &[(PartId, Part)],
        solver_state: Option<&[u8]>,
    ) -> Result<(), NoRoom> {
        let parts = Parts::new(parts.iter().copied());
        let state = solver_state.and_then(|bytes| {
            let mut saved = BallTable::default();
            saved.append(balls.iter().copied());
            let fingerprint = solver_state::fingerprint(
                &saved,
                &self.settings,
                parts.hash(self.boundary.terrain.hash),
            );
            solver_state::decode(bytes, fingerprint, balls.len())
        });
        let balls = exact(balls.iter().copied());
        self.with_parts(parts, |world| {
            world.restart(&balls, place_saved(&world.boundary, &balls, state.is_some())?);
            Ok(())
        })?;
        match state {
            Some(state) => self.resume(state),
            // In the grid's order, each ball's neighbours are still in the cache.
            None => (0..self.len()).for_each(|index| {
                self.force_contact_if_overlapping(self.table.awake.bodies[index].slot as usize)
            }),
        }
        self.wake_restored_in_drains();
        Ok(())
    }

    fn resume(&mut self, SolverState { scalars, balls, cache }: SolverState) {
        let mut asleep = Vec::new();
        for (slot, mode, activity) in balls {
            let index = self.table.wake(slot);
            let body = &mut self.table.awake.bodies[index];
            (body.mode, body.activity) = (mode, activity);
            if mode == Mode::Asleep {
                body.mode = Mode::InContact;
                asleep.push(index);
            }
        }
        (self.pacing, self.contacts.rate, self.table.cache) =
            (scalars.pacing, scalars.substep_rate, cache);
        asleep.sort_unstable();
        self.put_to_sleep(&asleep);
        self.contacts.blow_debt = scalars.blow_debt;
        self.rest = scalars.is_at_rest.then(|| self.sleeping_load());
    }

    /// The event solver can't part balls that overlap, so they go to the contact solver.
    fn force_contact_if_overlapping(&mut self, slot: usize) {
        let Body { position, radius, .. } = *self.table.body(slot);
        let inner = radius - ROUNDING_OVERLAP;
        if self.boundary.clamp(position, inner) != position
            || self.boundary.terrain.overlaps(position, inner)
            || !self.boundary.capsules.near(position, inner).is_empty()
            || self.touching(position, inner).any(|other| other.slot as usize != slot)
        {
            let index = self.wake(slot);
            self.table.awake.bodies[index].force_contact();
        }
    }

    /// Like [`Self::replace_terrain`] for a terrain of another size: takes the balls and parts
    /// of `old`, without its gaps.
    pub fn take_over(&mut self, old: &Self) -> Result<(), NoRoom> {
        let (mut parts, slots) = (old.parts.clone(), old.table.dense_slots());
        parts.renumber(|slot| Some(slots[slot] as usize));
        let balls = exact(old.slots().map(|slot| old.ball(slot)));
        self.with_parts(parts, |world| world.place_and_restart(&balls, Purpose::NewTerrain, 0))
    }

    fn place_and_restart(
        &mut self,
        balls: &[Placement],
        purpose: Purpose,
        seed: u64,
    ) -> Result<(), NoRoom> {
        check_fill(total_area(balls), &self.boundary)?;
        self.restart(balls, place(&self.boundary, &(), balls, purpose, seed)?);
        Ok(())
    }

    fn restart(&mut self, balls: &[Placement], positions: Vec<DVec2>) {
        (self.table, self.contacts) = (BallTable::default(), ContactSolver::default());
        (self.area, self.pacing) = (0.0, Pacing::default());
        self.resort();
        self.append(balls, positions);
    }

    fn append(&mut self, balls: &[Placement], positions: Vec<DVec2>) {
        let first = self.table.awake.len();
        self.table.append(
            balls.iter().zip(positions).map(|(own, position)| Ball { position, ..own.ball }),
        );
        self.area += total_area(balls);
        self.rest = None;
        self.mark_unsorted(first..self.table.awake.len());
    }

    /// Overwrites the balls in distinct slots, all or none. One that is put elsewhere is moved
    /// clear of the rest. One that is only resized or nudged stays, and its neighbours make room.
    pub fn edit(&mut self, edits: &[(usize, Ball)]) -> Result<(), NoRoom> {
        let (mut adjusted, mut slides, mut moved, mut area) =
            (Vec::new(), Vec::new(), Vec::new(), self.area);
        for &(slot, ball) in edits {
            let old = self.table.body(slot);
            let (shift, growth) = (ball.position.distance(old.position), ball.radius - old.radius);
            area += disc_area(ball.radius) - disc_area(old.radius);
            if shift > RESTING_OVERLAP * old.radius {
                moved.push((slot, ball));
            } else if (ball.position, ball.radius) != (old.position, old.radius) {
                adjusted.push((slot, ball));
                slides.push(2.0 * (shift + growth.max(0.0)));
            }
        }
        if area > self.area {
            check_fill(area, &self.boundary)?;
        }
        moved.extend(self.engulfed(&adjusted, edits));
        adjusted.extend(moved);
        self.relocate(
            &adjusted,
            if slides.is_empty() { Purpose::Command } else { Purpose::Adjusting(&slides) },
        )?;
        self.area = area;
        for &(slot, ball) in edits {
            let (index, awake) = (self.wake(slot), &mut self.table.awake);
            awake.set_ball(index, &Ball { position: awake.bodies[index].position, ..ball });
        }
        Ok(())
    }

    /// The balls, other than those of `edits`, that are too deep inside an `adjusted` one for the
    /// contact solver to push out.
    fn engulfed(&self, adjusted: &[(usize, Ball)], edits: &[(usize, Ball)]) -> Vec<(usize, Ball)> {
        if adjusted.is_empty() {
            return Vec::new();
        }
        let mut edited: Vec<_> = edits.iter().map(|&(slot, _)| slot).collect();
        edited.sort_unstable();
        let mut slots = Vec::new();
        for (_, ball) in adjusted {
            let near = self.near(ball.position, ball.radius);
            let inside = near.filter(|other| other.position.distance(ball.position) < ball.radius);
            slots.extend(
                inside
                    .map(|other| other.slot as usize)
                    .filter(|slot| edited.binary_search(slot).is_err()),
            );
        }
        slots.sort_unstable();
        slots.dedup();
        slots.into_iter().map(|slot| (slot, self.ball(slot))).collect()
    }

    /// Wakes the ball in `slot`, and gives it `velocity`, slowed to the speed limit.
    #[inline]
    pub fn set_velocity(&mut self, slot: usize, velocity: DVec2) {
        let index = self.wake(slot);
        self.table.awake.bodies[index].velocity = capped(velocity);
    }

    /// Puts the ball in each slot as near as there is room to where `moves` wants it.
    pub(super) fn relocate(
        &mut self,
        moves: &[(usize, Ball)],
        purpose: Purpose,
    ) -> Result<(), NoRoom> {
        if moves.is_empty() {
            return Ok(());
        }
        let mut slots: Vec<_> = moves.iter().map(|&(slot, _)| slot).collect();
        slots.sort_unstable();
        let (wanted, others) =
            (exact(moves.iter().map(|&(_, ball)| ball)), Others { world: self, except: &slots });
        let positions = place(&self.boundary, &others, &wanted, purpose, 0)?;

        self.wake_neighbours(&slots);
        slots.iter().for_each(|&slot| _ = self.wake(slot));
        let adjusted = if let Purpose::Adjusting(slides) = purpose { slides.len() } else { 0 };
        for (number, (&(slot, ball), position)) in moves.iter().zip(positions).enumerate() {
            let index = self.table.wake(slot);
            let body = &mut self.table.awake.bodies[index];
            (body.position, body.radius) = (position, ball.radius);
            // An adjusted ball keeps its contacts, and with them the load that it bears.
            body.mode = if number < adjusted { body.mode } else { Mode::Ballistic };
        }
        let indices: Vec<_> = slots.iter().map(|&slot| self.table.wake(slot)).collect();
        self.mark_unsorted(indices.into_iter());
        for &(slot, _) in &moves[..adjusted] {
            self.force_contact_if_overlapping(slot);
        }
        Ok(())
    }

    /// Removes the balls in `slots`, which are distinct, with their links, and leaves gaps.
    pub fn remove(&mut self, slots: &[usize]) {
        if slots.is_empty() {
            return;
        } else if slots.len() < self.len() {
            self.wake_neighbours(slots);
        }
        self.unlink(slots);
        let mut indices: Vec<_> = slots.iter().map(|&slot| self.table.wake(slot)).collect();
        // The last body fills each hole, which leaves the others where the grid has them.
        indices.sort_unstable();
        for &index in indices.iter().rev() {
            self.area -= disc_area(self.table.remove_awake(index).0.radius);
        }
        (self.area, self.rest) = (if self.is_empty() { 0.0 } else { self.area }, None);
        self.mark_unsorted(indices.into_iter());
    }

    /// Renumbers the slots so that they have no gaps, in the same order. It takes about as long as a
    /// tick of a gas, and changes no result.
    pub fn close_gaps(&mut self) {
        let slots = self.table.dense_slots();
        self.table.renumber(&slots);
        self.parts.renumber(|slot| Some(slots[slot] as usize));
        self.resort();
        debug_assert!(self.table.is_consistent());
    }

    /// Replaces tiles of terrain and moves the balls that they bury clear, or changes nothing.
    pub fn set_tiles(&mut self, tiles: &[Tile]) -> Result<(), NoRoom> {
        self.replace_tiles(tiles, Purpose::Command)
    }

    /// Like [`Self::set_tiles`] for a whole new terrain. It may take seconds to move all that it
    /// buries.
    pub fn replace_terrain(&mut self, tiles: &[Tile]) -> Result<(), NoRoom> {
        self.replace_tiles(tiles, Purpose::NewTerrain)
    }

    fn replace_tiles(&mut self, tiles: &[Tile], purpose: Purpose) -> Result<(), NoRoom> {
        let (mut replaced, air) = (Vec::new(), self.boundary.air());
        for tile in tiles {
            replaced.extend(Some(self.boundary.terrain.replace(tile)).filter(|old| old != tile));
        }
        let outcome = self.free_buried(&replaced, air, purpose);
        if outcome.is_err() {
            for tile in replaced.iter().rev() {
                self.boundary.terrain.replace(tile);
            }
        }
        outcome
    }

    /// Frees and wakes the balls around `tiles`, which have changed since there was this much
    /// `air`.
    fn free_buried(&mut self, tiles: &[Tile], air: f64, purpose: Purpose) -> Result<(), NoRoom> {
        if self.boundary.air() < air {
            check_fill(self.area, &self.boundary)?;
        }
        let (mut is_near, mut near) = (vec![false; self.table.next_slot()], Vec::new());
        for (centre, radius) in tiles.iter().map(Tile::influence) {
            let slots = self.touching(centre, radius).map(|body| body.slot as usize);
            near.extend(slots.filter(|&slot| !std::mem::replace(&mut is_near[slot], true)));
        }
        near.sort_unstable();
        let is_buried = |&&slot: &&usize| {
            let Body { position, radius, mode, .. } = *self.table.body(slot);
            // A ball in a pile is always a little way into what holds it up.
            let allowed = if mode == Mode::Ballistic { TOUCHING_OVERLAP } else { RESTING_OVERLAP };
            self.boundary.terrain.contains(position)
                || self.boundary.terrain.overlaps(position, radius * (1.0 - allowed))
        };
        let buried: Vec<_> =
            near.iter().filter(is_buried).map(|&slot| (slot, self.ball(slot))).collect();
        self.relocate(&buried, purpose)?;
        near.into_iter().for_each(|slot| _ = self.wake(slot));
        Ok(())
    }

    /// Wakes the balls that may rest on those in `slots`.
    fn wake_neighbours(&mut self, slots: &[usize]) {
        let is_resting = |body: &&Body| body.mode != Mode::Ballistic;
        // For many balls, one look through all is cheaper than a search around each.
        let all = || self.table.stores().into_iter().flat_map(|store| &store.bodies);
        if 64 * slots.len() > self.len() && !all().any(|body| is_resting(&body)) {
            return;
        }
        for &slot in slots {
            let Body { position, radius, .. } = *self.table.body(slot);
            let near = self.touching(position, radius * f64::from(1.0 + CONTACT_MARGIN));
            let resting: Vec<_> = near.filter(is_resting).map(|body| body.slot as usize).collect();
            resting.into_iter().for_each(|slot| _ = self.wake(slot));
        }
    }
}

fn exact(balls: impl Iterator<Item = Ball>) -> Vec<Placement> {
    balls.map(|ball| Placement { ball, region: None }).collect()
}
