//! Encodes each snapshot as a delta against the one before, on the server.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;

use super::{
    Annotations, BallInfo, Cursor, Flags, Motion, Packet, RoomSettings, Rotation, Snapshot,
    SnapshotHeader,
    annotations::AnnotationsDelta,
    ball_list::{BallListDelta, carry_over},
    message::{Change, Delta, MotionChange, PackedTiles, StreamMessage},
    motion::MotionDelta,
    rotation::RotationDelta,
    snapshot::Digest,
};
use crate::{Tick, paint::Paint};

/// The world at one moment, as the simulation hands it over. A field that has not changed should be
/// the same allocation as last time. Any raw snapshot may be dropped in favour of a later one.
pub struct RawSnapshot {
    pub tick: Tick,
    pub micros: u64,
    pub clients: u32,
    pub settings: Arc<RoomSettings>,
    pub terrain: Option<Arc<Bytes>>,
    pub paint: Paint,
    pub annotations: Annotations,
    pub balls: Arc<Vec<BallInfo>>,
    pub poses: Arc<Poses>,
    pub cursors: Arc<Vec<Cursor>>,
}

/// Each list has one entry for each of [`RawSnapshot::balls`], in the same order.
#[derive(Clone, Default, PartialEq)]
pub struct Poses {
    /// Positions as [`super::quantise`] gives them.
    pub positions: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
    /// Angles as [`super::quantise_angle`] gives them. This is empty when no ball has an angle or
    /// a spin. Otherwise windows draw a mark on every ball that is large enough to show it.
    pub angles: Vec<i32>,
}

#[derive(Default)]
pub struct SnapshotEncoder {
    previous: Option<Previous>,
}

struct Previous {
    snapshot: Snapshot,
    digest: Digest,
    poses: Arc<Poses>,
    /// Whether `snapshot.motion` is at rest, which takes a pass over every ball to find out.
    at_rest: bool,
}

impl SnapshotEncoder {
    /// The next snapshot, and the delta that leads to it from the one before, if there was one.
    pub fn encode(&mut self, raw: RawSnapshot) -> (Snapshot, Option<Packet>) {
        let previous = self.previous.take();
        let old = previous.as_ref().map(|previous| &previous.snapshot);
        let header = SnapshotHeader {
            sequence: old.map_or(0, |old| old.header.sequence + 1),
            tick: raw.tick,
            micros: raw.micros,
            clients: raw.clients,
        };
        let (motion, motion_change) = encode_motion(previous.as_ref(), &raw);
        let at_rest = match (&previous, &motion_change) {
            (Some(previous), MotionChange::Unchanged) => previous.at_rest,
            _ => motion.is_at_rest(),
        };
        let RawSnapshot { settings, terrain, paint, annotations, balls, poses, cursors, .. } = raw;
        let snapshot =
            Snapshot { header, settings, terrain, paint, annotations, balls, motion, cursors };
        let digest = snapshot
            .digest(previous.as_ref().map(|previous| (&previous.snapshot, previous.digest)));

        let packet = old.map(|old| {
            Packet::new(&StreamMessage::Delta(Box::new(Delta {
                sequence: header.sequence,
                ticks: header.tick.0.wrapping_sub(old.header.tick.0),
                micros: header.micros.wrapping_sub(old.header.micros),
                changes: changes(old, &snapshot),
                motion: motion_change,
                checksum: digest.checksum(),
            })))
        });
        self.previous = Some(Previous { snapshot: snapshot.clone(), digest, poses, at_rest });
        (snapshot, packet)
    }
}

fn encode_motion(previous: Option<&Previous>, raw: &RawSnapshot) -> (Arc<Motion>, MotionChange) {
    let Poses { positions, flags, angles } = &*raw.poses;
    let advance = |before: &Motion, ticks| {
        let mut motion = before.advanced_to(positions.clone(), flags.clone(), ticks);
        motion.rotation = Rotation::between(before, &motion, &raw.balls, angles);
        Arc::new(motion)
    };
    let Some(Previous { snapshot: old, poses, at_rest, .. }) = previous else {
        let displacements = vec![[0; 2]; positions.len()];
        let rotation = Rotation { angles: angles.clone(), turned: Vec::new() };
        let (positions, flags) = (positions.clone(), flags.clone());
        let still = Motion { positions, displacements, flags, rotation, ticks: 0 };
        return (advance(&still, 0), MotionChange::Unchanged);
    };
    let ticks = u32::try_from(raw.tick.0 - old.header.tick.0).unwrap_or(u32::MAX);
    let before = if Arc::ptr_eq(&old.balls, &raw.balls) {
        // A pause keeps the displacements, so that velocity arrows still show.
        if (*at_rest || ticks == 0) && (Arc::ptr_eq(poses, &raw.poses) || *poses == raw.poses) {
            return (old.motion.clone(), MotionChange::Unchanged);
        }
        Cow::Borrowed(&*old.motion)
    } else {
        Cow::Owned(carry_over(&old.motion, &old.balls, &raw.balls))
    };
    let motion = advance(&before, ticks);
    let linear = MotionDelta::between(&before, &motion, raw.settings.gravity);
    let change = if motion.rotation.is_empty() {
        MotionChange::Linear(linear)
    } else {
        MotionChange::Rotating(linear, RotationDelta::between(&before, &motion, &raw.balls))
    };
    (motion, change)
}

fn changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    let repainted = new.paint.changed_since(&old.paint);
    let tiles: Vec<_> = repainted.into_iter().map(|key| (key, new.paint.marks(key))).collect();
    let changes = [
        (old.header.clients != new.header.clients).then_some(Change::Clients(new.header.clients)),
        (old.settings != new.settings).then(|| Change::Settings(new.settings.clone())),
        (old.terrain.as_ref().map(Arc::as_ptr) != new.terrain.as_ref().map(Arc::as_ptr))
            .then(|| Change::Terrain(new.terrain.as_deref().cloned())),
        (!tiles.is_empty()).then(|| Change::Paint(PackedTiles::pack(&tiles))),
        AnnotationsDelta::between(&old.annotations, &new.annotations).map(Change::Annotations),
        (!Arc::ptr_eq(&old.balls, &new.balls))
            .then(|| Change::BallList(Box::new(BallListDelta::between(&old.balls, &new.balls)))),
        (old.cursors != new.cursors).then(|| Change::Cursors(new.cursors.clone())),
    ];
    changes.into_iter().flatten().collect()
}
