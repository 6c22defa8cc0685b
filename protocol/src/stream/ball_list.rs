//! The ball list: each ball's id, colour and radius, which seldom change between snapshots.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{
    DecodeError, Motion,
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
    /// The balls whose colour or radius changed, then the new ones, whose ids are always higher.
    infos: PackedBallList,
}

impl BallListDelta {
    pub fn between(old: &[BallInfo], new: &[BallInfo]) -> Self {
        let (mut removed, mut infos) = (Vec::new(), Vec::new());
        let mut new = new.iter().peekable();
        for before in old {
            match new.next_if(|info| info.id == before.id) {
                None => removed.push(before.id.0),
                Some(info) if info != before => infos.push(*info),
                Some(_) => {}
            }
        }
        infos.extend(new);
        Self { removed: SortedIds::pack(&removed), infos: PackedBallList::pack(&infos) }
    }

    pub fn apply(&self, old: &[BallInfo]) -> Result<Vec<BallInfo>, DecodeError> {
        let mut removed = self.removed.unpack()?.into_iter().peekable();
        let mut infos = self.infos.unpack()?.into_iter().peekable();
        let mut new = Vec::with_capacity(old.len() + infos.len());
        for before in old {
            if removed.next_if_eq(&before.id.0).is_none() {
                new.push(infos.next_if(|info| info.id == before.id).unwrap_or(*before));
            }
        }
        let rising = infos.peek().zip(old.last()).is_none_or(|(added, last)| added.id > last.id);
        if !rising || removed.len() > 0 || new.len() + infos.len() > MAX_BALLS {
            return Err(DecodeError::Malformed("the list of balls does not add up"));
        }
        new.extend(infos);
        Ok(new)
    }
}

/// The `motion` of the balls in `old`, rearranged for those in `new`.
pub(super) fn carry_over(motion: &Motion, old: &[BallInfo], new: &[BallInfo]) -> Motion {
    let mut carried = Motion::with_capacity(new.len(), motion.ticks);
    for (index, before) in old.iter().enumerate() {
        if new.get(carried.len()).is_some_and(|info| info.id == before.id) {
            carried.positions.push(motion.positions[index]);
            carried.displacements.push(motion.displacements[index]);
            carried.flags.push(motion.flags[index]);
            if !motion.rotation.is_empty() {
                carried.rotation.angles.push(motion.rotation.angles[index]);
                carried.rotation.turned.push(motion.rotation.turned[index]);
            }
        }
    }
    carried.grow(new.len());
    carried
}
