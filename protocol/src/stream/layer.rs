//! A layer: the motion of one set of balls at one precision. The set is the whole world, or those
//! in a region.
//!
//! The server and the client hold equal layers, and move them on by the same steps: carry the
//! motion over to the new set, place the entrants, change the precision, and add the displacements.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    BallInfo, DecodeError, Flags, Motion, Poses, Precision, RawSnapshot, Rotation,
    ball_list::{Matching, find},
    capture::select,
    entropy::PackedBytes,
    motion::MotionDelta,
    planes::PackedPairs,
    rotation::{PackedAngles, RotationDelta},
};

#[derive(Clone, Default)]
pub(super) struct Layer {
    pub balls: Arc<Vec<BallInfo>>,
    /// Its positions and displacements are in cells of `precision`.
    pub motion: Arc<Motion>,
    pub precision: Precision,
    /// A hash of all that the next delta depends on.
    pub digest: u64,
    balls_digest: u64,
}

/// Where a layer is to go.
pub(super) struct Target<'a> {
    pub balls: &'a Arc<Vec<BallInfo>>,
    pub poses: &'a Poses,
    pub precision: Precision,
    /// The time since the layer's own moment, and the gravity meanwhile in px/s².
    pub ticks: u32,
    pub gravity: [f64; 2],
    /// The world at the layer's own moment. If it is given, balls that enter the layer start from
    /// where they were in it. Otherwise they count as new.
    pub origin: Option<&'a RawSnapshot>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LayerDelta {
    precision: Precision,
    entrants: Option<PackedPoses>,
    linear: MotionDelta,
    /// There is none if no ball has an angle or a spin.
    rotation: Option<RotationDelta>,
}

impl Layer {
    pub fn empty(precision: Precision) -> Self {
        Self { precision, ..Self::default() }
    }

    /// The layer at `target`, and the delta that leads there.
    pub fn encode(&self, target: &Target) -> (Self, LayerDelta) {
        let Target { balls, poses, precision, ticks, gravity, origin } = *target;
        let (mut before, mut entrants) = (Cow::Borrowed(&*self.motion), None);
        if !Arc::ptr_eq(&self.balls, balls) {
            let matching = Matching::between(&self.balls, balls);
            before = Cow::Owned(matching.carry_over(&self.motion));
            let added = matching.added();
            if let Some(origin) = origin.filter(|_| !added.is_empty()) {
                let earlier = earlier_poses(origin, balls, poses, &added);
                let packed = PackedPoses::pack(balls, &added, &earlier, self.precision);
                let placed = packed.place(balls, &added, self.precision, before.to_mut());
                placed.expect("what was just packed unpacks");
                entrants = Some(packed);
            }
        }
        let before = self.at_precision(precision, balls, before);

        let cells = precision.cells(balls, &poses.positions);
        let mut motion = before.advanced_to(cells, poses.flags.clone(), ticks);
        motion.rotation = Rotation::between(&before, &motion, balls, precision, &poses.angles);
        let delta = LayerDelta {
            precision,
            entrants,
            linear: MotionDelta::between(&before, &motion, gravity, precision),
            rotation: RotationDelta::between(&before, &motion, balls, precision),
        };
        (self.followed_by(balls, motion, precision), delta)
    }

    /// The layer of `balls` that `delta` leads to.
    pub fn apply(
        &self,
        delta: &LayerDelta,
        balls: &Arc<Vec<BallInfo>>,
    ) -> Result<Self, DecodeError> {
        let precision = delta.precision.check()?;
        let mut before = Cow::Borrowed(&*self.motion);
        if !Arc::ptr_eq(&self.balls, balls) {
            let matching = Matching::between(&self.balls, balls);
            before = Cow::Owned(matching.carry_over(&self.motion));
            if let Some(entrants) = &delta.entrants {
                entrants.place(balls, &matching.added(), self.precision, before.to_mut())?;
            }
        }
        let before = self.at_precision(precision, balls, before);

        let mut motion = delta.linear.apply(&before)?;
        if let Some(rotation) = &delta.rotation {
            motion.rotation = rotation.apply(&before, &motion, balls, precision)?;
        }
        Ok(self.followed_by(balls, motion, precision))
    }

    /// The layer that a delta starts from when there is none before it.
    pub fn start_of(delta: &LayerDelta) -> Result<Self, DecodeError> {
        delta.precision.check().map(Self::empty)
    }

    /// The layer's motion in steps.
    pub fn motion_in_steps(&self) -> Arc<Motion> {
        if self.precision == Precision::FULL {
            return self.motion.clone();
        }
        Arc::new(self.precision.convert(Precision::FULL, &self.balls, &self.motion))
    }

    fn at_precision<'a>(
        &self,
        precision: Precision,
        balls: &[BallInfo],
        motion: Cow<'a, Motion>,
    ) -> Cow<'a, Motion> {
        if precision == self.precision {
            return motion;
        }
        Cow::Owned(self.precision.convert(precision, balls, &motion))
    }

    fn followed_by(
        &self,
        balls: &Arc<Vec<BallInfo>>,
        motion: Motion,
        precision: Precision,
    ) -> Self {
        use bytemuck::cast_slice;
        let balls_digest = if Arc::ptr_eq(&self.balls, balls) {
            self.balls_digest
        } else {
            xxh3_64_with_seed(cast_slice(balls), 0)
        };
        let lists: [&[u8]; 5] = [
            cast_slice(&motion.positions),
            cast_slice(&motion.displacements),
            cast_slice(&motion.flags),
            cast_slice(&motion.rotation.angles),
            cast_slice(&motion.rotation.turned),
        ];
        // The length of the last interval matters to a prediction only if something moved in it.
        let ticks = if motion.is_at_rest() { 0 } else { motion.ticks };
        let seed = balls_digest ^ u64::from(ticks) << 8 ^ u64::from(precision.shift());
        let digest = lists.iter().fold(seed, |seed, list| xxh3_64_with_seed(list, seed));
        Self { balls: balls.clone(), motion: Arc::new(motion), precision, digest, balls_digest }
    }
}

/// Where those of `balls` at `indices` were in `origin`. One that did not exist then starts from its
/// place in `poses`, and counts as having jumped.
fn earlier_poses(
    origin: &RawSnapshot,
    balls: &[BallInfo],
    poses: &Poses,
    indices: &[u32],
) -> Poses {
    let mut earlier = poses.select(indices);
    earlier.angles = vec![0; if origin.poses.angles.is_empty() { 0 } else { indices.len() }];
    let mut finder = find(&origin.balls);
    for (entrant, &index) in indices.iter().enumerate() {
        let Some(was) = finder(balls[index as usize].id) else {
            earlier.flags[entrant] = Flags::ABSENT;
            continue;
        };
        earlier.positions[entrant] = origin.poses.positions[was];
        earlier.flags[entrant] = origin.poses.flags[was];
        if let Some(&angle) = origin.poses.angles.get(was) {
            earlier.angles[entrant] = angle;
        }
    }
    earlier
}

/// The poses of some balls, with no prediction.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedPoses {
    cells: PackedPairs,
    flags: PackedBytes,
    angles: Option<PackedAngles>,
}

impl PackedPoses {
    /// `poses` are those of the `balls` at `indices`.
    pub fn pack(balls: &[BallInfo], indices: &[u32], poses: &Poses, precision: Precision) -> Self {
        let balls = select(balls, indices);
        Self {
            cells: PackedPairs::pack(&precision.cells(&balls, &poses.positions)),
            flags: PackedBytes::pack(bytemuck::cast_slice(&poses.flags)),
            angles: PackedAngles::pack(&poses.angles, &balls, precision),
        }
    }

    /// Writes the poses into the `motion` of `balls`, at `indices`, with positions in cells.
    pub fn place(
        &self,
        balls: &[BallInfo],
        indices: &[u32],
        precision: Precision,
        motion: &mut Motion,
    ) -> Result<(), DecodeError> {
        let (cells, flags) = (self.cells.unpack(indices.len())?, self.flags.unpack(indices.len())?);
        for ((&index, cell), flags) in indices.iter().zip(cells).zip(flags) {
            motion.positions[index as usize] = cell;
            motion.flags[index as usize] = bytemuck::cast(flags);
        }
        if let Some(angles) = &self.angles {
            let angles = angles.unpack(&select(balls, indices), precision)?;
            motion.rotation.fill(balls.len());
            for (&index, angle) in indices.iter().zip(angles) {
                motion.rotation.angles[index as usize] = angle;
            }
        }
        Ok(())
    }
}
