//! The ball list: each ball's id, colour and radius, which seldom change between snapshots.

use std::{cmp::Ordering, ops::Range};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{
    DecodeError, Flags, Motion, Rotation, STEPS_PER_PIXEL,
    planes::{BytePlanes, SortedIds},
};
use crate::{BallId, Color, limits::MAX_BALLS};

/// This is a power of ten, so that a radius which somebody typed comes back as typed.
const RADIUS_STEPS_PER_PIXEL: f64 = 1_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BallInfo {
    pub id: BallId,
    pub color: Color,
    radius: u32,
}

impl BallInfo {
    pub fn new(id: BallId, radius: f64, color: Color) -> Self {
        Self { id, color, radius: (radius * RADIUS_STEPS_PER_PIXEL).round() as u32 }
    }

    /// The radius in px.
    pub fn radius(&self) -> f64 {
        f64::from(self.radius) / RADIUS_STEPS_PER_PIXEL
    }

    /// The radius in steps, rounded up.
    pub(super) fn radius_in_steps(&self) -> i64 {
        self.radius.div_ceil((RADIUS_STEPS_PER_PIXEL / STEPS_PER_PIXEL) as u32).into()
    }

    /// The radius in px times `factor`, rounded up.
    pub(super) fn scaled_radius(&self, factor: u64) -> u64 {
        (u64::from(self.radius) * factor).div_ceil(RADIUS_STEPS_PER_PIXEL as u64)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct PackedBallList {
    ids: SortedIds,
    radii: BytePlanes,
    colors: BytePlanes,
}

impl PackedBallList {
    pub fn pack(infos: &[BallInfo]) -> Self {
        Self {
            ids: SortedIds::pack(&infos.iter().map(|info| info.id.0).collect::<Vec<_>>()),
            radii: BytePlanes::pack(infos.iter().map(|info| info.radius.into())),
            colors: BytePlanes::pack(infos.iter().map(|info| info.color.0.into())),
        }
    }

    pub fn unpack(&self) -> Result<Vec<BallInfo>, DecodeError> {
        let ids = self.ids.unpack()?;
        let (radii, colors) = (self.radii.unpack(ids.len())?, self.colors.unpack(ids.len())?);
        let info = |((id, radius), color): ((u64, u64), u64)| BallInfo {
            id: BallId(id),
            color: Color(color as u32),
            radius: radius as u32,
        };
        Ok(ids.into_iter().zip(radii).zip(colors).map(info).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct BallListDelta {
    /// The ids of the balls that are gone.
    removed: SortedIds,
    /// The balls that are new, or whose colour or radius changed.
    infos: PackedBallList,
}

impl BallListDelta {
    pub fn between(old: &[BallInfo], new: &[BallInfo]) -> Self {
        let (mut removed, mut infos) = (Vec::new(), Vec::new());
        let mut old = old.iter().peekable();
        for info in new {
            while let Some(gone) = old.next_if(|before| before.id < info.id) {
                removed.push(gone.id.0);
            }
            if old.next_if(|before| before.id == info.id) != Some(info) {
                infos.push(*info);
            }
        }
        removed.extend(old.map(|gone| gone.id.0));
        Self { removed: SortedIds::pack(&removed), infos: PackedBallList::pack(&infos) }
    }

    pub fn apply(&self, old: &[BallInfo]) -> Result<Vec<BallInfo>, DecodeError> {
        let mut removed = self.removed.unpack()?.into_iter().peekable();
        let mut infos = self.infos.unpack()?.into_iter().peekable();
        let mut new = Vec::with_capacity(old.len() + infos.len());
        for before in old {
            while let Some(added) = infos.next_if(|info| info.id < before.id) {
                new.push(added);
            }
            if removed.next_if_eq(&before.id.0).is_none() {
                new.push(infos.next_if(|info| info.id == before.id).unwrap_or(*before));
            }
        }
        if removed.len() > 0 || new.len() + infos.len() > MAX_BALLS {
            return Err(DecodeError::Malformed("the list of balls does not add up"));
        }
        new.extend(infos);
        Ok(new)
    }
}

/// Gives a function that finds a ball's index in `balls`. It must be called in id order.
pub(super) fn find(balls: &[BallInfo]) -> impl FnMut(BallId) -> Option<usize> {
    let mut start = 0;
    move |id| {
        // Ids rise by at least one a ball, which bounds the search and is often its answer.
        let rest = &balls[start..];
        let furthest = id.0.checked_sub(rest.first()?.id.0)?.min(rest.len() as u64 - 1) as usize;
        start += if rest[furthest].id <= id {
            furthest
        } else {
            rest[..furthest].partition_point(|ball| ball.id < id)
        };
        (balls[start].id == id).then_some(start)
    }
}

/// Which balls two lists have in common.
pub(super) struct Matching {
    /// Each stretch of balls that both have, as its indices in the old list and in the new.
    runs: Vec<[Range<usize>; 2]>,
    lengths: [usize; 2],
}

impl Matching {
    pub fn between(old: &[BallInfo], new: &[BallInfo]) -> Self {
        let (mut runs, mut from, mut to) = (Vec::new(), 0, 0);
        while let (Some(before), Some(after)) = (old.get(from), new.get(to)) {
            match before.id.cmp(&after.id) {
                Ordering::Less => from += 1,
                Ordering::Greater => to += 1,
                Ordering::Equal => {
                    let pairs = old[from..].iter().zip(&new[to..]);
                    let length = pairs.take_while(|(before, after)| before.id == after.id).count();
                    runs.push([from..from + length, to..to + length]);
                    (from, to) = (from + length, to + length);
                }
            }
        }
        Self { runs, lengths: [old.len(), new.len()] }
    }

    /// The indices of the balls that only the old list has.
    pub fn removed(&self) -> Vec<u32> {
        self.unmatched(0)
    }

    /// The indices of the balls that only the new list has.
    pub fn added(&self) -> Vec<u32> {
        self.unmatched(1)
    }

    fn unmatched(&self, side: usize) -> Vec<u32> {
        let (mut indices, mut next) = (Vec::new(), 0);
        for run in &self.runs {
            indices.extend(next..run[side].start as u32);
            next = run[side].end as u32;
        }
        indices.extend(next..self.lengths[side] as u32);
        indices
    }

    /// Rearranges one item for each old ball into one for each new ball.
    fn rearrange<T: Copy>(&self, items: &[T], absent: T) -> Vec<T> {
        let mut rearranged = Vec::with_capacity(self.lengths[1]);
        for [old, new] in &self.runs {
            rearranged.resize(new.start, absent);
            rearranged.extend_from_slice(&items[old.clone()]);
        }
        rearranged.resize(self.lengths[1], absent);
        rearranged
    }

    /// The `motion` of the old balls, rearranged for the new.
    pub fn carry_over(&self, motion: &Motion) -> Motion {
        let turns =
            |steps: &[i32]| if steps.is_empty() { Vec::new() } else { self.rearrange(steps, 0) };
        let Rotation { angles, turned } = &motion.rotation;
        Motion {
            positions: self.rearrange(&motion.positions, [0; 2]),
            displacements: self.rearrange(&motion.displacements, [0; 2]),
            flags: self.rearrange(&motion.flags, Flags::ABSENT),
            rotation: Rotation { angles: turns(angles), turned: turns(turned) },
            ticks: motion.ticks,
        }
    }
}
