//! The server's end of the chain.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;

use super::{
    BallInfo, Cursor, Flags, Motion, Packet, RoomSettings, Snapshot, SnapshotHeader,
    ball_list::{RosterDelta, carry_over},
    message::{Change, Delta, Message, PackedTiles},
    motion::MotionDelta,
    snapshot::Digest,
};
use crate::{Tick, paint::Paint};

/// The world at one moment, as the simulation hands it over. A part that has not changed should
/// be the same allocation as last time. Any view may be dropped in favour of a later one.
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

/// One entry for each ball of the balls.
#[derive(Clone, Default)]
pub struct Poses {
    /// From [`super::quantise`].
    pub positions: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
}

#[derive(Default)]
pub struct SnapshotEncoder {
    last: Option<Last>,
}

struct Last {
    snapshot: Snapshot,
    digest: Digest,
    poses: Arc<Poses>,
    /// Every stride is zero.
    settled: bool,
}

impl SnapshotEncoder {
    /// The next snapshot, and the delta that leads to it from the one before, if there was one.
    pub fn encode(&mut self, view: RawSnapshot) -> (Snapshot, Option<Packet>) {
        let last = self.last.take();
        let old = last.as_ref().map(|last| &last.snapshot);
        let header = SnapshotHeader {
            sequence: old.map_or(0, |old| old.header.sequence + 1),
            tick: view.tick,
            micros: view.micros,
            clients: view.clients,
        };
        let (motion, motion_delta) = advance(last.as_ref(), &view);
        let settled = match (&last, &motion_delta) {
            (Some(last), None) => last.settled,
            _ => motion.strides.iter().all(|stride| *stride == [0; 2]),
        };
        let RawSnapshot { settings, terrain, paint, balls, poses, cursors, .. } = view;
        let snapshot = Snapshot { header, settings, terrain, paint, balls, motion, cursors };
        let digest = snapshot.digest(last.as_ref().map(|last| (&last.snapshot, last.digest)));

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
        self.last = Some(Last { snapshot: snapshot.clone(), digest, poses, settled });
        (snapshot, packet)
    }
}

fn advance(last: Option<&Last>, view: &RawSnapshot) -> (Arc<Motion>, Option<MotionDelta>) {
    let Poses { positions, flags } = &*view.poses;
    let Some(Last { snapshot: old, poses, settled, .. }) = last else {
        let (positions, flags) = (positions.clone(), flags.clone());
        let strides = vec![[0; 2]; positions.len()];
        return (Arc::new(Motion { positions, strides, flags, ticks: 0 }), None);
    };
    let ticks = u32::try_from(view.tick.0 - old.header.tick.0).unwrap_or(u32::MAX);
    let before = if Arc::ptr_eq(&old.balls, &view.balls) {
        let unmoved = Arc::ptr_eq(poses, &view.poses)
            || (*positions == poses.positions && *flags == poses.flags);
        // During a pause the strides stay, as what the balls were doing.
        if unmoved && (*settled || ticks == 0) {
            return (old.motion.clone(), None);
        }
        Cow::Borrowed(&*old.motion)
    } else {
        Cow::Owned(carry_over(&old.motion, &old.balls, &view.balls))
    };
    let motion = before.then(positions.clone(), flags.clone(), ticks);
    let delta = MotionDelta::between(&before, &motion, view.settings.gravity);
    (Arc::new(motion), Some(delta))
}

fn changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    let repainted = new.paint.changed_since(&old.paint);
    let tiles: Vec<_> = repainted.into_iter().map(|key| (key, new.paint.marks(key))).collect();
    let changes = [
        (old.header.clients != new.header.clients).then_some(Change::Clients(new.header.clients)),
        (old.settings != new.settings).then(|| Change::RoomSettings(new.settings.clone())),
        (old.terrain.as_ref().map(Arc::as_ptr) != new.terrain.as_ref().map(Arc::as_ptr))
            .then(|| Change::Terrain(new.terrain.as_deref().cloned())),
        (!tiles.is_empty()).then(|| Change::Paint(PackedTiles::pack(&tiles))),
        (!Arc::ptr_eq(&old.balls, &new.balls))
            .then(|| Change::Roster(Box::new(RosterDelta::between(&old.balls, &new.balls)))),
        (old.cursors != new.cursors).then(|| Change::Cursors(new.cursors.clone())),
    ];
    changes.into_iter().flatten().collect()
}
