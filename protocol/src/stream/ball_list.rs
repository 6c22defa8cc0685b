//! Which balls there are and how they look: the part of a snapshot that seldom changes.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{
    DecodeError, Motion,
    planes::{Planes, Rising},
};
use crate::{BallId, Color, limits::MAX_BALLS};

/// Decimal, so that a radius which somebody typed comes back as typed.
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

    /// In px.
    pub fn radius(&self) -> f64 {
        f64::from(self.radius) / RADIUS_STEPS_PER_PIXEL
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct PackedLooks {
    ids: Rising,
    radii: Planes,
    colors: Planes,
}

impl PackedLooks {
    pub fn pack(looks: &[BallInfo]) -> Self {
        Self {
            ids: Rising::pack(&looks.iter().map(|look| look.id.0).collect::<Vec<_>>()),
            radii: Planes::pack(looks.iter().map(|look| look.radius.into())),
            colors: Planes::pack(looks.iter().map(|look| look.color.0.into())),
        }
    }

    pub fn unpack(&self) -> Result<Vec<BallInfo>, DecodeError> {
        let ids = self.ids.unpack()?;
        let (radii, colors) = (self.radii.unpack(ids.len())?, self.colors.unpack(ids.len())?);
        let look = |((id, radius), color): ((u64, u64), u64)| BallInfo {
            id: BallId(id),
            color: Color(color as u32),
            radius: radius as u32,
        };
        Ok(ids.into_iter().zip(radii).zip(colors).map(look).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RosterDelta {
    /// Ids.
    removed: Rising,
    /// Balls that look different, then new ones: ids only ever rise.
    looks: PackedLooks,
}

impl RosterDelta {
    pub fn between(old: &[BallInfo], new: &[BallInfo]) -> Self {
        let (mut removed, mut looks) = (Vec::new(), Vec::new());
        let mut new = new.iter().peekable();
        for before in old {
            match new.next_if(|look| look.id == before.id) {
                None => removed.push(before.id.0),
                Some(look) if look != before => looks.push(*look),
                Some(_) => {}
            }
        }
        looks.extend(new);
        Self { removed: Rising::pack(&removed), looks: PackedLooks::pack(&looks) }
    }

    pub fn apply(&self, old: &[BallInfo]) -> Result<Vec<BallInfo>, DecodeError> {
        let mut removed = self.removed.unpack()?.into_iter().peekable();
        let mut looks = self.looks.unpack()?.into_iter().peekable();
        let mut new = Vec::with_capacity(old.len() + looks.len());
        for before in old {
            if removed.next_if_eq(&before.id.0).is_none() {
                new.push(looks.next_if(|look| look.id == before.id).unwrap_or(*before));
            }
        }
        let rising = looks.peek().zip(old.last()).is_none_or(|(added, last)| added.id > last.id);
        if !rising || removed.len() > 0 || new.len() + looks.len() > MAX_BALLS {
            return Err(DecodeError::Malformed("the list of balls does not add up"));
        }
        new.extend(looks);
        Ok(new)
    }
}

/// The `motion` of the balls in `old`, rearranged for those in `new`.
pub(super) fn carry_over(motion: &Motion, old: &[BallInfo], new: &[BallInfo]) -> Motion {
    let mut carried = Motion::with_capacity(new.len(), motion.ticks);
    for (index, before) in old.iter().enumerate() {
        if new.get(carried.len()).is_some_and(|look| look.id == before.id) {
            carried.positions.push(motion.positions[index]);
            carried.strides.push(motion.strides[index]);
            carried.flags.push(motion.flags[index]);
        }
    }
    carried.grow(new.len());
    carried
}
