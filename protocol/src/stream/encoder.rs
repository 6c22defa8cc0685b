//! Encodes each snapshot as a delta against the one before, on the server.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;

use super::{
    BallInfo, Cursor, Flags, Motion, Packet, RoomSettings, Snapshot, SnapshotHeader,
    ball_list::{BallListDelta, carry_over},
    message::{Change, Delta, Message, PackedTiles},
    motion::MotionDelta,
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
    pub balls: Arc<Vec<BallInfo>>,
    pub poses: Arc<Poses>,
    pub cursors: Arc<Vec<Cursor>>,
}

/// Each list has one entry for each of [`RawSnapshot::balls`], in the same order.
#[derive(Clone, Default)]
pub struct Poses {
    /// Positions as [`super::quantise`] gives them.
    pub positions: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
}

#[derive(Default)]
pub struct SnapshotEncoder {
    previous: Option<Previous>,
}

struct Previous {
    snapshot: Snapshot,
    digest: Digest,
    poses: Arc<Poses>,
    /// Whether every displacement is zero.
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
        let (motion, motion_delta) = encode_motion(previous.as_ref(), &raw);
        let at_rest = match (&previous, &motion_delta) {
            (Some(previous), None) => previous.at_rest,
            _ => motion.displacements.iter().all(|displacement| *displacement == [0; 2]),
        };
        let RawSnapshot { settings, terrain, paint, balls, poses, cursors, .. } = raw;
        let snapshot = Snapshot { header, settings, terrain, paint, balls, motion, cursors };
        let digest = snapshot
            .digest(previous.as_ref().map(|previous| (&previous.snapshot, previous.digest)));

        let packet = old.map(|old| {
            Packet::new(&Message::Delta(Box::new(Delta {
                sequence: header.sequence,
                ticks: header.tick.0.wrapping_sub(old.header.tick.0),
                micros: header.micros.wrapping_sub(old.header.micros),
                changes: changes(old, &snapshot),
                motion: motion_delta,
                checksum: digest.checksum(),
            })))
        });
        self.previous = Some(Previous { snapshot: snapshot.clone(), digest, poses, at_rest });
        (snapshot, packet)
    }
}

fn encode_motion(
    previous: Option<&Previous>,
    raw: &RawSnapshot,
) -> (Arc<Motion>, Option<MotionDelta>) {
    let Poses { positions, flags } = &*raw.poses;
    let Some(Previous { snapshot: old, poses, at_rest, .. }) = previous else {
        let (positions, flags) = (positions.clone(), flags.clone());
        let displacements = vec![[0; 2]; positions.len()];
        return (Arc::new(Motion { positions, displacements, flags, ticks: 0 }), None);
    };
    let ticks = u32::try_from(raw.tick.0 - old.header.tick.0).unwrap_or(u32::MAX);
    let before = if Arc::ptr_eq(&old.balls, &raw.balls) {
        let unmoved = Arc::ptr_eq(poses, &raw.poses)
            || (*positions == poses.positions && *flags == poses.flags);
        // A pause keeps the displacements, so that velocity arrows still show.
        if unmoved && (*at_rest || ticks == 0) {
            return (old.motion.clone(), None);
        }
        Cow::Borrowed(&*old.motion)
    } else {
        Cow::Owned(carry_over(&old.motion, &old.balls, &raw.balls))
    };
    let motion = before.advanced_to(positions.clone(), flags.clone(), ticks);
    let delta = MotionDelta::between(&before, &motion, raw.settings.gravity);
    (Arc::new(motion), Some(delta))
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
        (!Arc::ptr_eq(&old.balls, &new.balls))
            .then(|| Change::BallList(Box::new(BallListDelta::between(&old.balls, &new.balls)))),
        (old.cursors != new.cursors).then(|| Change::Cursors(new.cursors.clone())),
    ];
    changes.into_iter().flatten().collect()
}
