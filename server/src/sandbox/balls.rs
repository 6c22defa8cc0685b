//! The engine's world, with the id and colour of each ball in it.

use std::sync::{Arc, OnceLock};

use ballpit_physics::{Ball, Part, PartId, World, WorldCopy};
use ballpit_protocol::{
    BallId, Color, ErrorCode, Refusal,
    ball::Field,
    rows::{BallRow, FieldSet},
    stream::{BallInfo, Flags, Poses, quantise, quantise_angle},
};
use glam::DVec2;

use super::{
    convert::to_row,
    spawn::NewBalls,
    tracked::{Cached, Tracked},
};

/// A *slot* is a ball's index in the world and in the lists here. Slots are in id order.
/// A removal leaves a gap, so that it takes the same time in any world, and the gaps are closed once
/// they outnumber the balls.
pub struct Balls {
    /// Add and remove balls only through the methods below, which keep the lists in step.
    pub world: Tracked<World>,
    infos: Arc<Vec<BallInfo>>,
    /// The same without the gaps, once that has been asked for and while there are any.
    listed: OnceLock<Arc<Vec<BallInfo>>>,
    /// For each slot, a wrapping count of the times that the ball was put somewhere.
    jumps: Vec<u8>,
    next_id: BallId,
    poses: Cached<Arc<Poses>>,
    copy: Cached<Arc<WorldCopy>>,
}

/// A clone leaves out what is only cached.
impl Clone for Balls {
    fn clone(&self) -> Self {
        Self {
            world: self.world.clone(),
            infos: self.infos.clone(),
            listed: OnceLock::new(),
            jumps: self.jumps.clone(),
            next_id: self.next_id,
            poses: Cached::EMPTY,
            copy: Cached::EMPTY,
        }
    }
}

impl Balls {
    /// `world` must be empty.
    pub fn new(world: World, next_id: BallId) -> Self {
        let (world, infos, jumps) = (Tracked::new(world), Arc::default(), Vec::new());
        Self {
            world,
            infos,
            listed: OnceLock::new(),
            jumps,
            next_id,
            poses: Cached::EMPTY,
            copy: Cached::EMPTY,
        }
    }

    pub fn len(&self) -> usize {
        self.world.len()
    }

    /// Every ball, in id order. Its indices are the slots of [`Self::copy`], not those of the world.
    pub fn infos(&self) -> &Arc<Vec<BallInfo>> {
        if self.world.gaps() == 0 {
            return &self.infos;
        }
        self.listed.get_or_init(|| Arc::new(without_gaps(&self.world, self.infos.to_vec())))
    }

    fn infos_mut(&mut self) -> &mut Vec<BallInfo> {
        self.listed.take();
        Arc::make_mut(&mut self.infos)
    }

    fn close_gaps(&mut self) {
        let jumps = std::mem::take(&mut self.jumps);
        (self.infos, self.jumps) = (self.infos().clone(), without_gaps(&self.world, jumps));
        self.world.close_gaps();
    }

    /// Takes the place of `later`: no id of theirs is given again, and clients see each ball jump.
    pub fn follow(&mut self, later: &Self) {
        self.next_id = self.next_id.max(later.next_id);
        for (info, jumps) in self.infos.iter().zip(&mut self.jumps) {
            *jumps = later.find(info.id).map_or(*jumps, |slot| later.jumps[slot].wrapping_add(1));
        }
        self.poses = Cached::EMPTY;
    }

    pub fn next_id(&self) -> BallId {
        self.next_id
    }

    pub fn find(&self, id: BallId) -> Option<usize> {
        self.infos
            .binary_search_by_key(&id, |info| info.id)
            .ok()
            .filter(|&slot| self.world.contains(slot))
    }

    pub fn slot(&self, id: BallId) -> Result<usize, Refusal> {
        let message = || format!("there is no ball with id {id}; `get` lists them");
        self.find(id).ok_or_else(|| Refusal::new(ErrorCode::NotFound, message()))
    }

    /// The slots of `ids`, ascending and without repeats.
    pub fn slots(&self, ids: &[BallId]) -> Result<Vec<usize>, Refusal> {
        let mut slots: Vec<usize> = Vec::with_capacity(ids.len());
        for &id in ids {
            // A script that steers every ball lists them in order, which needs no search.
            let next = slots.last().map_or(0, |last| last + 1);
            let is_next = self.infos.get(next).is_some_and(|info| info.id == id);
            slots.push(if is_next && self.world.contains(next) { next } else { self.slot(id)? });
        }
        slots.sort_unstable();
        slots.dedup();
        Ok(slots)
    }

    pub fn id(&self, slot: usize) -> BallId {
        self.infos[slot].id
    }

    pub fn color(&self, slot: usize) -> Color {
        self.infos[slot].color
    }

    pub fn ids(&self, slots: impl IntoIterator<Item = usize>) -> Vec<BallId> {
        slots.into_iter().map(|slot| self.id(slot)).collect()
    }

    pub fn add(&mut self, new: &NewBalls, seed: u64) -> Result<Vec<BallId>, Refusal> {
        self.world.add(&new.placements, seed).map_err(Refusal::limit)?;
        Ok(self.assign_ids(new))
    }

    pub fn replace(&mut self, new: &NewBalls, seed: u64) -> Result<Vec<BallId>, Refusal> {
        self.world.replace(&new.placements, seed).map_err(Refusal::limit)?;
        (self.infos, self.jumps) = Default::default();
        Ok(self.assign_ids(new))
    }

    /// Fills an empty world with saved balls, exactly as they were.
    pub fn restore(
        &mut self,
        saved: &NewBalls,
        parts: &[(PartId, Part)],
        solver_state: Option<&[u8]>,
    ) -> Result<Vec<BallId>, Refusal> {
        let balls: Vec<Ball> = saved.placements.iter().map(|placement| placement.ball).collect();
        self.world.restore_with_parts(&balls, parts, solver_state).map_err(Refusal::limit)?;
        Ok(self.assign_ids(saved))
    }

    /// Gives ids to the balls that the world has just taken.
    fn assign_ids(&mut self, new: &NewBalls) -> Vec<BallId> {
        let first = self.infos.len();
        let balls = new.placements.iter().zip(&new.colors).zip(self.next_id.0..);
        let infos = balls.map(|((p, &color), id)| BallInfo::new(BallId(id), p.ball.radius, color));
        self.infos_mut().extend(infos);
        self.jumps.resize(self.infos.len(), 0);
        self.next_id.0 += new.colors.len() as u64;
        if 2 * first < self.len() {
            // Fresh memory takes several times longer to copy into. It is mapped during this
            // command, which is slow anyway, and marked as stale for the next reading to fill.
            let empty = Arc::new(WorldCopy::with_room_for(self.len()));
            self.copy.set(self.world.revision() - 1, empty);
        }
        self.ids(first..self.infos.len())
    }

    /// `slots` must be ascending and without repeats.
    pub fn remove(&mut self, slots: &[usize]) {
        if !slots.is_empty() {
            self.world.remove(slots);
            self.listed.take();
            if self.world.gaps() > self.len() {
                self.close_gaps();
            }
        }
    }

    /// Overwrites the balls in distinct slots, each with the colour of the same index.
    pub fn edit(&mut self, edits: &[(usize, Ball)], colors: &[Color]) -> Result<(), Refusal> {
        let moves = |&(slot, ball): &(usize, Ball)| ball.position != self.world.ball(slot).position;
        let moved: Vec<bool> = edits.iter().map(moves).collect();
        self.world.edit(edits).map_err(Refusal::limit)?;
        for ((&(slot, ball), &color), moved) in edits.iter().zip(colors).zip(moved) {
            self.jumps[slot] = self.jumps[slot].wrapping_add(u8::from(moved));
            let info = BallInfo::new(self.infos[slot].id, ball.radius, color);
            if info != self.infos[slot] {
                self.infos_mut()[slot] = info;
            }
        }
        Ok(())
    }

    /// Carries every ball over into an empty world of another size.
    pub fn move_to(&mut self, mut world: World) -> Result<(), Refusal> {
        world.take_over(&self.world).map_err(Refusal::limit)?;
        self.close_gaps();
        *self.world = world;
        self.jumps.iter_mut().for_each(|jumps| *jumps = jumps.wrapping_add(1));
        Ok(())
    }

    /// Runs one tick, with each ball in `grabs` pulled toward its point. Returns the seconds that
    /// it simulated.
    pub fn step(&mut self, grabs: impl Iterator<Item = (BallId, DVec2)>) -> f64 {
        let grabs: Vec<_> = grabs.filter_map(|(id, to)| Some((self.find(id)?, to))).collect();
        let is_still = grabs.is_empty() && self.world.is_at_rest();
        let world = if is_still { self.world.untracked_mut() } else { &mut *self.world };
        world.step(&grabs)
    }

    /// Where the balls are, for a snapshot.
    pub fn poses(&mut self) -> Arc<Poses> {
        let read = |_| {
            let mut positions = vec![[0; 2]; self.jumps.len()];
            let mut flags = vec![Flags::default(); self.jumps.len()];
            self.world.for_each_position(|slot, position, near_terrain| {
                positions[slot] = quantise(position.into());
                flags[slot] = Flags::new(near_terrain, self.jumps[slot]);
            });
            let mut angles = Vec::new();
            if self.world.has_rotation() {
                angles.resize(self.jumps.len(), 0);
                self.world.for_each_angle(|slot, angle| angles[slot] = quantise_angle(angle));
            }
            let (positions, flags) =
                (without_gaps(&self.world, positions), without_gaps(&self.world, flags));
            Arc::new(Poses { positions, flags, angles: without_gaps(&self.world, angles) })
        };
        self.poses.get(self.world.revision(), read).clone()
    }

    /// A copy for other threads to read. All readings of one revision share it.
    pub fn copy(&mut self) -> Arc<WorldCopy> {
        let overwrite = |stale: Option<Arc<WorldCopy>>| {
            let mut copy = stale.and_then(Arc::into_inner).unwrap_or_default();
            self.world.copy_into(&mut copy);
            Arc::new(copy)
        };
        self.copy.get(self.world.revision(), overwrite).clone()
    }

    pub fn row(&self, slot: usize, fields: FieldSet) -> BallRow {
        let near_terrain = fields.contains(Field::NearTerrain) && self.world.near_terrain(slot);
        BallRow { near_terrain, ..to_row(&self.infos[slot], self.world.ball(slot), fields) }
    }

    /// Only copies the balls. What it returns gives the row at each index of [`Self::infos`], and is
    /// to be called on another thread.
    pub fn rows(&mut self, fields: FieldSet) -> impl Fn(usize) -> BallRow + use<> {
        let (copy, infos) = (self.copy(), self.infos().clone());
        move |index| {
            let near_terrain = fields.contains(Field::NearTerrain) && copy.near_terrain(index);
            BallRow { near_terrain, ..to_row(&infos[index], copy.ball(index), fields) }
        }
    }
}

/// Takes the entries for the gaps of `world` out of a list by slot.
fn without_gaps<T>(world: &World, mut items: Vec<T>) -> Vec<T> {
    if world.gaps() > 0 {
        let mut slots = 0..;
        items.retain(|_| slots.next().is_some_and(|slot| world.contains(slot)));
    }
    items
}
