//! The newest snapshot, and the cheapest way to it from wherever a client has got to.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, OnceLock},
};

use super::{
    Packet, Snapshot,
    ball_list::PackedBallList,
    message::{Keyframe, PackedTiles, StreamMessage},
    motion::PackedMotion,
    rotation::PackedRotation,
};
use crate::paint::TileKey;

/// About what a keyframe spends on one ball's motion, in bytes.
const KEYFRAME_BYTES_PER_BALL: usize = 5;
/// About what it spends on top of that for a ball that has an angle.
const KEYFRAME_BYTES_PER_ANGLE: usize = 2;
/// A backlog this small is always worth sending: it keeps playback smooth across a hiccup.
const FREE_BACKLOG_BYTES: usize = 2_048;
const MAX_BACKLOG: usize = 32;

/// All connections share one history. Each holds only the sequence that it was last sent.
pub struct SnapshotHistory {
    snapshot: Snapshot,
    /// The latest deltas, as many as are together smaller than a keyframe. The last leads here.
    backlog: VecDeque<Packet>,
    terrain: Arc<Section>,
    paint_rows: Arc<BTreeMap<u8, Arc<Section>>>,
    annotations: Arc<Section>,
    balls: Arc<Section>,
    keyframe: OnceLock<Packet>,
}

/// A section of a keyframe. It is encoded when first wanted, and kept until it changes.
struct Section {
    /// The sequence at which it last changed.
    since: u64,
    packet: OnceLock<Packet>,
}

impl SnapshotHistory {
    /// `delta` leads from the snapshot of `before` to `snapshot`.
    pub fn new(before: Option<&Self>, snapshot: Snapshot, delta: Option<Packet>) -> Self {
        let fresh =
            || Arc::new(Section { since: snapshot.header.sequence, packet: OnceLock::new() });
        let old = before.map(|before| &before.snapshot);

        let terrain_of = |snapshot: &Snapshot| snapshot.terrain.as_ref().map(Arc::as_ptr);
        let terrain = before
            .filter(|before| terrain_of(&before.snapshot) == terrain_of(&snapshot))
            .map_or_else(fresh, |before| before.terrain.clone());
        let annotations = before
            .filter(|before| before.snapshot.annotations.has_section_of(&snapshot.annotations))
            .map_or_else(fresh, |before| before.annotations.clone());
        let balls = before
            .filter(|before| Arc::ptr_eq(&before.snapshot.balls, &snapshot.balls))
            .map_or_else(fresh, |before| before.balls.clone());
        let mut paint_rows = before.map(|before| before.paint_rows.clone()).unwrap_or_default();
        let old_paint = old.map(|old| old.paint.clone()).unwrap_or_default();
        for key in snapshot.paint.changed_since(&old_paint) {
            Arc::make_mut(&mut paint_rows).insert(key.y, fresh());
        }

        let mut backlog = VecDeque::new();
        if let Some((before, delta)) = before.zip(delta) {
            let budget = FREE_BACKLOG_BYTES
                + KEYFRAME_BYTES_PER_BALL * snapshot.balls.len()
                + KEYFRAME_BYTES_PER_ANGLE * snapshot.motion.rotation.angles.len();
            let mut bytes = delta.bytes();
            backlog.push_back(delta);
            for earlier in before.backlog.iter().rev().take(MAX_BACKLOG - 1) {
                bytes += earlier.bytes();
                if bytes > budget {
                    break;
                }
                backlog.push_front(earlier.clone());
            }
        }
        Self {
            snapshot,
            backlog,
            terrain,
            paint_rows,
            annotations,
            balls,
            keyframe: OnceLock::new(),
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn sequence(&self) -> u64 {
        self.snapshot.header.sequence
    }

    /// The deltas for a client that has reached `sequence`, unless a keyframe is the better way.
    pub fn deltas_since(&self, sequence: u64) -> Option<impl Iterator<Item = &Packet>> {
        let behind = usize::try_from(self.sequence().checked_sub(sequence)?).ok()?;
        Some(self.backlog.range(self.backlog.len().checked_sub(behind)?..))
    }

    /// A keyframe for a client that has reached `sequence`, or has only been greeted. The first
    /// call does the encoding, which takes milliseconds for a large world.
    pub fn keyframe(&self, sequence: Option<u64>) -> Vec<Packet> {
        let snapshot = &self.snapshot;
        let mut packets = Vec::new();
        let mut add_if_newer = |section: &Section, message: &dyn Fn() -> StreamMessage| {
            if sequence.is_none_or(|reached| reached < section.since) {
                packets.push(section.packet.get_or_init(|| Packet::new(&message())).clone());
            }
        };
        add_if_newer(&self.terrain, &|| {
            StreamMessage::Terrain(snapshot.terrain.as_deref().cloned())
        });
        for (&y, section) in self.paint_rows.iter() {
            add_if_newer(section, &|| {
                let row = snapshot.paint.rows.get(&y).into_iter().flat_map(|row| row.iter());
                let tiles: Vec<_> = row.map(|(&x, marks)| (TileKey { y, x }, &**marks)).collect();
                StreamMessage::PaintRow { y, tiles: PackedTiles::pack(&tiles) }
            });
        }
        add_if_newer(&self.annotations, &|| {
            StreamMessage::Annotations(snapshot.annotations.section())
        });
        add_if_newer(&self.balls, &|| {
            StreamMessage::BallList(PackedBallList::pack(&snapshot.balls))
        });

        let keyframe = self.keyframe.get_or_init(|| {
            Packet::new(&StreamMessage::Keyframe(Box::new(Keyframe {
                header: snapshot.header,
                settings: snapshot.settings.clone(),
                cursors: snapshot.cursors.clone(),
                part_states: snapshot.annotations.states.clone(),
                motion: PackedMotion::pack(&snapshot.motion),
                rotation: PackedRotation::pack(&snapshot.motion.rotation, &snapshot.balls),
                checksum: snapshot.digest(None).checksum(),
            })))
        });
        packets.push(keyframe.clone());
        packets
    }
}
