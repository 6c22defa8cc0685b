//! Changes between ticks. Each finds room first, and touches the world only if there is some.

use glam::DVec2;

use super::World;
use crate::{
    ball::{Ball, Body, Phase, capped},
    buffer::reserve,
    crowd::Crowd,
    placement::{Bystanders, NoRoom, Occasion, Placement, check_fill, place, place_saved},
    settings::Collision,
    span::Typical,
    terrain::Tile,
    tolerances::{RESTING, SKIN, TOUCHING},
};

/// Past this many strays, sorting the grid again is cheaper than looking through them.
const MAX_STRAYS: usize = 64;

/// A world's balls, but for those about to move.
struct Others<'a> {
    world: &'a World,
    /// Indices, ascending.
    except: &'a [usize],
}

impl Bystanders for Others<'_> {
    fn any_near(&self, centre: DVec2, radius: f64, mut visit: impl FnMut(&Ball) -> bool) {
        self.world.near(centre, radius).any(|index| {
            self.except.binary_search(&index).is_err() && visit(&self.world.bodies[index].ball)
        });
    }
}

impl World {
    /// Changes the laws, and wakes every ball if they differ.
    pub fn set_laws(&mut self, gravity: DVec2, restitution: f64, collision: Collision) {
        let settings = crate::Settings { gravity, restitution, collision, ..self.settings };
        if std::mem::replace(&mut self.settings, settings) != settings {
            self.bodies.iter_mut().for_each(Body::wake);
            self.rest = None;
        }
    }

    /// Appends all of `balls` in order, or none. `seed` picks the random spots.
    pub fn add(&mut self, balls: &[Placement], seed: u64) -> Result<(), NoRoom> {
        check_fill(self.area + area(balls), &self.enclosure)?;
        let others = Others { world: self, except: &[] };
        let positions = place(&self.enclosure, &others, balls, Occasion::Command, seed)?;
        self.append(balls, positions);
        Ok(())
    }

    /// Drops every ball and adds `balls`, or changes nothing.
    pub fn replace(&mut self, balls: &[Placement], seed: u64) -> Result<(), NoRoom> {
        self.start_over(balls, Occasion::Command, seed)
    }

    /// Like [`Self::replace`] for a saved state, whose balls come back bit for bit however deep
    /// they overlap. Only balls that the engine can't have left so are moved, or refused.
    pub fn restore(&mut self, balls: &[Ball]) -> Result<(), NoRoom> {
        let balls = exact(balls.iter());
        self.start_with(&balls, place_saved(&self.enclosure, &balls)?);
        for index in 0..self.len() {
            let Ball { position, radius, .. } = self.bodies[index].ball;
            let inner = radius - 1e-6;
            if self.enclosure.clamp(position, inner) != position
                || self.enclosure.terrain.overlaps(position, inner)
                || self.touching(position, inner).any(|other| other != index)
            {
                self.bodies[index].phase = Phase::Restored;
            }
        }
        Ok(())
    }

    /// Like [`Self::replace_terrain`] for a terrain of another size: takes the balls of `old`.
    pub fn take_over(&mut self, old: &Self) -> Result<(), NoRoom> {
        let balls = old.index_of.iter().map(|&index| &old.bodies[index as usize].ball);
        self.start_over(&exact(balls), Occasion::NewTerrain, 0)
    }

    fn start_over(
        &mut self,
        balls: &[Placement],
        occasion: Occasion,
        seed: u64,
    ) -> Result<(), NoRoom> {
        check_fill(area(balls), &self.enclosure)?;
        let positions = place(&self.enclosure, &(), balls, occasion, seed)?;
        self.start_with(balls, positions);
        Ok(())
    }

    fn start_with(&mut self, balls: &[Placement], positions: Vec<DVec2>) {
        self.bodies.clear();
        self.index_of.clear();
        (self.area, self.turn_rate, self.ticks, self.crowd) = (0.0, 0.0, 0, Crowd::default());
        self.resort();
        self.append(balls, positions);
    }

    fn append(&mut self, balls: &[Placement], positions: Vec<DVec2>) {
        let first = self.len() as u32;
        reserve(&mut self.bodies, self.index_of.len() + balls.len());
        for ((placement, position), slot) in balls.iter().zip(positions).zip(first..) {
            let velocity = capped(placement.ball.velocity);
            let ball = Ball { position, velocity, ..placement.ball };
            self.bodies.push(Body { ball, slot, phase: Phase::Flying, unrest: u16::MAX });
            self.index_of.push(slot);
        }
        self.area += area(balls);
        self.mark_strays(first..self.len() as u32);
    }

    /// Overwrites the balls in distinct slots, all or none. One whose position or radius changes is
    /// moved clear of the rest.
    pub fn edit(&mut self, edits: &[(usize, Ball)]) -> Result<(), NoRoom> {
        let (mut moves, mut area) = (Vec::new(), self.area);
        for &(slot, ball) in edits {
            let old = self.ball(slot);
            if (ball.position, ball.radius) != (old.position, old.radius) {
                area += ball.area() - old.area();
                moves.push((self.index_of[slot] as usize, ball));
            }
        }
        if area > self.area {
            check_fill(area, &self.enclosure)?;
        }
        self.relocate(moves, Occasion::Command)?;
        self.area = area;
        for &(slot, ball) in edits {
            let own = &mut self.bodies[self.index_of[slot] as usize].ball;
            (own.mass, own.drag) = (ball.mass, ball.drag);
            self.set_velocity(slot, ball.velocity);
        }
        Ok(())
    }

    /// Wakes the ball in `slot`, and gives it `velocity`, slowed to the speed limit.
    pub fn set_velocity(&mut self, slot: usize, velocity: DVec2) {
        let body = &mut self.bodies[self.index_of[slot] as usize];
        body.ball.velocity = capped(velocity);
        body.wake();
        self.rest = None;
    }

    /// Puts the ball at each index as near as there is room to where `moves` wants it.
    fn relocate(
        &mut self,
        mut moves: Vec<(usize, Ball)>,
        occasion: Occasion,
    ) -> Result<(), NoRoom> {
        if moves.is_empty() {
            return Ok(());
        }
        moves.sort_unstable_by_key(|&(index, _)| index);
        let except: Vec<_> = moves.iter().map(|&(index, _)| index).collect();
        let wanted = exact(moves.iter().map(|(_, ball)| ball));
        let others = Others { world: self, except: &except };
        let positions = place(&self.enclosure, &others, &wanted, occasion, 0)?;

        except.iter().for_each(|&index| self.wake_neighbours(index));
        for ((index, ball), position) in moves.into_iter().zip(positions) {
            let body = &mut self.bodies[index];
            (body.ball, body.phase) = (Ball { position, ..ball }, Phase::Flying);
        }
        self.mark_strays(except.into_iter().map(|index| index as u32));
        Ok(())
    }

    /// Removes the balls in `slots`, which are ascending and distinct.
    pub fn remove(&mut self, slots: &[usize]) {
        if slots.is_empty() {
            return;
        }
        let mut new_slots = vec![Some(0); self.len()];
        for &slot in slots {
            new_slots[slot] = None;
            if slots.len() < self.len() {
                self.wake_neighbours(self.index_of[slot] as usize);
            }
        }
        new_slots.iter_mut().flatten().zip(0..).for_each(|(slot, new)| *slot = new);
        self.crowd.renumber(&new_slots);

        // The last body fills each gap, which leaves the others where the grid has them.
        let mut gaps: Vec<u32> = slots.iter().map(|&slot| self.index_of[slot]).collect();
        gaps.sort_unstable();
        for &gap in gaps.iter().rev() {
            self.bodies.swap_remove(gap as usize);
        }
        self.index_of.truncate(self.len());
        self.area = 0.0;
        for (body, index) in self.bodies.iter_mut().zip(0..) {
            body.slot = new_slots[body.slot as usize].unwrap_or_default();
            self.index_of[body.slot as usize] = index;
            self.area += body.ball.area();
        }
        self.mark_strays(gaps.into_iter());
    }

    /// Replaces tiles of terrain and moves the balls that they bury clear, or changes nothing.
    pub fn set_tiles(&mut self, tiles: &[Tile]) -> Result<(), NoRoom> {
        self.retile(tiles, Occasion::Command)
    }

    /// The same for a whole new terrain, which may take seconds to move all that it buries.
    pub fn replace_terrain(&mut self, tiles: &[Tile]) -> Result<(), NoRoom> {
        self.retile(tiles, Occasion::NewTerrain)
    }

    fn retile(&mut self, tiles: &[Tile], occasion: Occasion) -> Result<(), NoRoom> {
        let (mut replaced, air) = (Vec::new(), self.enclosure.air());
        for tile in tiles {
            replaced.extend(Some(self.enclosure.terrain.replace(tile)).filter(|old| old != tile));
        }
        let outcome = self.make_way(&replaced, air, occasion);
        if outcome.is_err() {
            for tile in replaced.iter().rev() {
                self.enclosure.terrain.replace(tile);
            }
        }
        outcome
    }

    /// Frees and wakes the balls around `tiles`, which have changed since there was this much
    /// `air`.
    fn make_way(&mut self, tiles: &[Tile], air: f64, occasion: Occasion) -> Result<(), NoRoom> {
        if self.enclosure.air() < air {
            check_fill(self.area, &self.enclosure)?;
        }
        let mut is_near = vec![false; self.len()];
        let mut near = Vec::new();
        for (centre, radius) in tiles.iter().map(Tile::influence) {
            let fresh = |&index: &usize| !std::mem::replace(&mut is_near[index], true);
            near.extend(self.touching(centre, radius).filter(fresh));
        }
        let is_buried = |&(index, ball): &(usize, Ball)| {
            // A ball in a pile is always a little way into what holds it up.
            let give = if self.bodies[index].phase == Phase::Flying { TOUCHING } else { RESTING };
            let inner = ball.radius * (1.0 - give);
            self.enclosure.terrain.contains(ball.position)
                || self.enclosure.terrain.overlaps(ball.position, inner)
        };
        let buried = near.iter().map(|&index| (index, self.bodies[index].ball)).filter(is_buried);
        let slots: Vec<_> = near.iter().map(|&index| self.bodies[index].slot).collect();
        self.relocate(buried.collect(), occasion)?;
        for slot in slots {
            self.bodies[self.index_of[slot as usize] as usize].wake();
            self.rest = None;
        }
        Ok(())
    }

    /// Wakes the balls that may lean on the one at `index`.
    fn wake_neighbours(&mut self, index: usize) {
        let Body { ball, phase, .. } = self.bodies[index];
        if phase == Phase::Asleep || self.grid.census.of(Phase::Asleep) > 0 {
            let reach = ball.radius * f64::from(1.0 + SKIN);
            for other in self.touching(ball.position, reach).collect::<Vec<_>>() {
                self.bodies[other].wake();
            }
        }
    }

    fn mark_strays(&mut self, indices: impl Iterator<Item = u32>) {
        self.rest = None;
        self.strays.extend(indices);
        if self.strays.len() > MAX_STRAYS {
            self.resort();
        }
    }

    fn resort(&mut self) {
        self.sort(Typical::of(&self.bodies), 0.0);
    }
}

fn exact<'a>(balls: impl Iterator<Item = &'a Ball>) -> Vec<Placement> {
    balls.map(|&ball| Placement { ball, region: None }).collect()
}

fn area(balls: &[Placement]) -> f64 {
    balls.iter().map(|placement| placement.ball.area()).sum()
}
