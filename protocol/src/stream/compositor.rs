//! The layers that a client holds, and how they make up the motion of all balls.

use std::{mem, sync::Arc};

use super::{
    Area, BallInfo, Coverage, DecodeError, Motion, STEPS_PER_PIXEL, Snapshot,
    ball_list::{Matching, find},
    capture::select,
    layer::{Layer, LayerDelta, PackedPoses},
    message::{BackdropMessage, NEWCOMER_PRECISION, RegionDelta, RegionMessage},
    regions::{MAX_REGIONS, RegionGrid},
};

type Balls = Arc<Vec<BallInfo>>;

#[derive(Default)]
pub(super) struct Compositor {
    /// There is none before the first snapshot.
    whole: Option<Layer>,
    regions: Vec<RegionLayer>,
    /// The messages that wait for the end of their snapshot, which brings its ball list.
    backdrop: Option<Box<BackdropMessage>>,
    waiting: Vec<RegionMessage>,
}

struct RegionLayer {
    number: u8,
    layer: Layer,
    /// Where each of the layer's balls is in the ball list.
    indices: Vec<u32>,
}

const OUT_OF_ORDER: DecodeError = DecodeError::Malformed("a layer is missing or out of order");

impl Compositor {
    pub fn handle_backdrop(&mut self, message: Box<BackdropMessage>) {
        self.backdrop = Some(message);
    }

    pub fn handle_region(&mut self, message: RegionMessage) -> Result<(), DecodeError> {
        let is_rising = self.waiting.last().is_none_or(|last| last.number < message.number);
        if !is_rising || usize::from(message.number) >= MAX_REGIONS {
            return Err(OUT_OF_ORDER);
        }
        self.waiting.push(message);
        Ok(())
    }

    /// Gives `new` the motion of the whole world's layer, once `delta` has moved that on. `new`
    /// comes with the motion of the snapshot before. Returns the layer's digest.
    pub fn finish_whole(
        &mut self,
        delta: Option<&LayerDelta>,
        new: &mut Snapshot,
    ) -> Result<u64, DecodeError> {
        if let Some(delta) = delta {
            self.whole = Some(advance(self.whole.as_ref(), delta, &new.balls)?);
        }
        let is_current =
            |whole: &&Layer| Arc::ptr_eq(&whole.balls, &new.balls) || whole.balls == new.balls;
        let whole = self.whole.as_ref().filter(is_current).ok_or(OUT_OF_ORDER)?;
        if !mem::take(&mut self.regions).is_empty() | delta.is_some() {
            new.motion = whole.motion_in_steps();
            new.coverage = Coverage { precision: whole.precision, stand_ins: Arc::default() };
        }
        Ok(whole.digest)
    }

    /// Gives `new` the motion of the regions that have just come, and stand-ins for all other balls.
    /// `new` comes with the motion of the snapshot before, whose balls were `old_balls`.
    pub fn finish_regions(
        &mut self,
        newcomers: Option<&PackedPoses>,
        old_balls: &Balls,
        new: &mut Snapshot,
    ) -> Result<(), DecodeError> {
        let numbers = self.waiting.iter().map(|message| message.number);
        let is_unchanged = self.regions.iter().map(|region| region.number).eq(numbers)
            && self.waiting.iter().all(|message| message.change.is_none())
            && self.backdrop.is_none()
            && Arc::ptr_eq(old_balls, &new.balls);
        let mut held = mem::take(&mut self.regions);
        for RegionMessage { number, change, checksum } in mem::take(&mut self.waiting) {
            let old = held.iter().position(|region| region.number == number);
            let old = old.map(|at| held.swap_remove(at));
            let region = match change {
                Some(change) => advance_region(number, old, &change, old_balls, &new.balls)?,
                None => old.filter(|_| Arc::ptr_eq(old_balls, &new.balls)).ok_or(OUT_OF_ORDER)?,
            };
            checksum.verify(region.layer.digest)?;
            self.regions.push(region);
        }
        let grid = RegionGrid::new(new.settings.size);
        let range = grid.range_of(self.regions.iter().map(|region| region.number));
        let covered = grid.area(range.ok_or(OUT_OF_ORDER)?);
        if is_unchanged {
            return Ok(());
        }

        let mut motion = self.stand_ins(newcomers, old_balls, new)?;
        motion.displacements.fill([0; 2]);
        motion.rotation.turned.fill(0);
        keep_out(covered, &new.balls, &mut motion.positions);
        let mut stand_ins = vec![true; new.balls.len()];
        for RegionLayer { layer, indices, .. } in &self.regions {
            overwrite(&mut motion, indices, &layer.motion_in_steps());
            indices.iter().for_each(|&index| stand_ins[index as usize] = false);
        }
        let precision = self.regions[0].layer.precision;
        new.motion = Arc::new(motion);
        new.coverage = Coverage { precision, stand_ins: Arc::new(stand_ins) };
        Ok(())
    }

    /// Where each ball was last known to be, apart from what the regions now say.
    fn stand_ins(
        &mut self,
        newcomers: Option<&PackedPoses>,
        old_balls: &Balls,
        new: &Snapshot,
    ) -> Result<Motion, DecodeError> {
        if let Some(backdrop) = self.backdrop.take() {
            let whole = advance(self.whole.as_ref(), &backdrop.delta, &new.balls)?;
            backdrop.checksum.verify(whole.digest)?;
            return Ok(Arc::unwrap_or_clone(self.whole.insert(whole).motion_in_steps()));
        } else if self.whole.is_none() {
            return Err(OUT_OF_ORDER);
        } else if Arc::ptr_eq(old_balls, &new.balls) {
            return Ok(Motion::clone(&new.motion));
        }
        let matching = Matching::between(old_balls, &new.balls);
        let (mut motion, added) = (matching.carry_over(&new.motion), matching.added());
        let newcomers = newcomers.ok_or(OUT_OF_ORDER)?;
        newcomers.place(&new.balls, &added, NEWCOMER_PRECISION, &mut motion)?;
        for index in added.into_iter().map(|index| index as usize) {
            let cell = motion.positions[index];
            motion.positions[index] = NEWCOMER_PRECISION.centre(new.balls[index].id, cell);
        }
        Ok(motion)
    }
}

fn advance(old: Option<&Layer>, delta: &LayerDelta, balls: &Balls) -> Result<Layer, DecodeError> {
    match old {
        Some(old) => old.apply(delta, balls),
        None => Layer::start_of(delta)?.apply(delta, balls),
    }
}

fn advance_region(
    number: u8,
    old: Option<RegionLayer>,
    change: &RegionDelta,
    old_balls: &Balls,
    balls: &Balls,
) -> Result<RegionLayer, DecodeError> {
    let held = old.as_ref().map_or(&[][..], |old| &old.indices);
    let mut removed = change.removed.unpack_indices(held.len())?.into_iter().peekable();
    let mut added = change.added.unpack_indices(balls.len())?.into_iter().peekable();
    let (mut indices, mut finder) = (Vec::with_capacity(held.len() + added.len()), find(balls));
    for (&was, _) in held.iter().zip(0..).filter(|(_, at)| removed.next_if_eq(at).is_none()) {
        let index = match Arc::ptr_eq(old_balls, balls) {
            true => was,
            false => finder(old_balls[was as usize].id).ok_or(OUT_OF_ORDER)? as u32,
        };
        while let Some(entrant) = added.next_if(|&entrant| entrant <= index) {
            indices.extend((entrant < index).then_some(entrant));
        }
        indices.push(index);
    }
    indices.extend(added);
    let members = Arc::new(select(balls, &indices));
    let layer = advance(old.as_ref().map(|old| &old.layer), &change.layer, &members)?;
    Ok(RegionLayer { number, layer, indices })
}

/// Writes the motion of `part` into that of `all`, at `indices`.
fn overwrite(all: &mut Motion, indices: &[u32], part: &Motion) {
    fn scatter<T: Copy>(all: &mut [T], indices: &[u32], part: &[T]) {
        indices.iter().zip(part).for_each(|(&index, &item)| all[index as usize] = item);
    }
    scatter(&mut all.positions, indices, &part.positions);
    scatter(&mut all.displacements, indices, &part.displacements);
    scatter(&mut all.flags, indices, &part.flags);
    if !part.rotation.is_empty() {
        all.rotation.fill(all.positions.len());
        scatter(&mut all.rotation.angles, indices, &part.rotation.angles);
        scatter(&mut all.rotation.turned, indices, &part.rotation.turned);
    } else if !indices.is_empty() {
        all.rotation = Default::default();
    }
    all.ticks = part.ticks;
}

/// Moves each ball that reaches into `covered` out over its nearest side. A stand-in is known not
/// to be there, and would show as a ghost among the true balls.
fn keep_out(covered: Area, balls: &[BallInfo], positions: &mut [[i32; 2]]) {
    /// An endless side is put this many steps away, which is beyond any ball.
    const FAR: f32 = 1e9;
    let steps = |px: f32| (px * STEPS_PER_PIXEL as f32).clamp(-FAR, FAR) as i64;
    let ([left, top], [right, bottom]) = (covered.min.map(steps), covered.max.map(steps));
    for (ball, position) in balls.iter().zip(positions) {
        let [x, y] = position.map(i64::from);
        let radius = ball.radius_in_steps();
        let depths = [x - left, right - x, y - top, bottom - y].map(|depth| depth + radius);
        let depth = depths.into_iter().fold(i64::MAX, i64::min);
        if depth > 0 {
            let side = depths.iter().position(|&other| other == depth).unwrap_or(0);
            let shift = if side % 2 == 0 { -depth } else { depth };
            position[side / 2] = position[side / 2].wrapping_add(shift as i32);
        }
    }
}
