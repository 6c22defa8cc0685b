//! The newest capture of a room, with all that has been encoded to lead to it.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use super::{
    Packet, RawSnapshot, RoomSettings, Snapshot, SnapshotHeader,
    ball_list::PackedBallList,
    budget::EncodingBudget,
    capture::Capture,
    encoder::DeltaCache,
    message::{BaselineMessage, PackedTiles, StreamMessage},
};
use crate::{Tick, paint::TileKey};

/// A running world is at rest once nothing has moved for this many ticks.
const TICKS_TO_REST: u64 = 12;
/// The time between the snapshots of a world at rest, in µs.
const RESTING_INTERVAL: u64 = 1_000_000;

/// All connections share one history. Making the next one encodes nothing: each part of the stream
/// is encoded when the first client wants it, and kept for the others.
pub struct SnapshotHistory {
    pub(super) capture: Arc<Capture>,
    /// The last capture of an earlier tick. A client that joins starts from there, so that its
    /// first snapshot has velocities.
    pub(super) previous: Option<Arc<Capture>>,
    /// When a ball or a part last moved, or the world was last paused.
    last_moved: Tick,
    terrain: Arc<Section>,
    paint_rows: Arc<BTreeMap<u8, Arc<Section>>>,
    annotations: Arc<Section>,
    balls: Arc<Section>,
    pub(super) deltas: DeltaCache,
    pub(super) budget: EncodingBudget,
}

/// A section of a preamble. It is encoded when first wanted, and kept until it changes.
struct Section {
    /// The sequence at which it last changed.
    since: u64,
    packet: OnceLock<Packet>,
}

impl SnapshotHistory {
    /// The history that follows `before`. There is none if the world is at rest and `raw` has
    /// nothing new to tell.
    pub fn next(before: Option<&Self>, mut raw: RawSnapshot) -> Option<Self> {
        let mut last_moved = raw.tick;
        if let Some(before) = before {
            let old = &before.capture;
            if Arc::ptr_eq(&old.raw.balls, &raw.balls) && old.raw.poses == raw.poses {
                raw.poses = old.raw.poses.clone();
            }
            let is_unmoved = old.has_balls_of(&raw) && old.raw.annotations == raw.annotations;
            if is_unmoved && !old.raw.settings.paused && !raw.settings.paused {
                last_moved = before.last_moved;
            }
        }
        let is_at_rest = raw.tick.0 >= last_moved.0 + TICKS_TO_REST;
        let old = before.map(|before| &*before.capture);
        let is_idle = |old: &Capture| {
            old.header.is_at_rest
                && raw.micros < old.header.micros + RESTING_INTERVAL
                && (old.raw.clients, &old.raw.settings) == (raw.clients, &raw.settings)
                && old.raw.cursors == raw.cursors
                && has_same_terrain(&old.raw, &raw)
                && raw.paint.changed_since(&old.raw.paint).is_empty()
        };
        if is_at_rest && old.is_some_and(is_idle) {
            return None;
        }
        let sequence = old.map_or(0, |old| old.header.sequence + 1);
        let RawSnapshot { tick, micros, clients, .. } = raw;
        let header = SnapshotHeader { sequence, tick, micros, clients, is_at_rest };
        Some(Self { last_moved, ..Self::new(before, header, raw) })
    }

    /// The history that follows `before` in a relay, which has decoded `snapshot` in full.
    pub fn relayed(before: Option<&Self>, snapshot: Snapshot) -> Self {
        let (header, mut raw) = (snapshot.header, RawSnapshot::from(snapshot));
        if let Some(before) = before.filter(|before| before.capture.raw.poses == raw.poses) {
            raw.poses = before.capture.raw.poses.clone();
        }
        Self::new(before, header, raw)
    }

    fn new(before: Option<&Self>, header: SnapshotHeader, raw: RawSnapshot) -> Self {
        let fresh = || Arc::new(Section { since: header.sequence, packet: OnceLock::new() });
        let unless = |is_same: &dyn Fn(&RawSnapshot) -> bool| {
            before.filter(|before| is_same(&before.capture.raw))
        };
        let terrain = unless(&|old| has_same_terrain(old, &raw))
            .map_or_else(fresh, |before| before.terrain.clone());
        let annotations = unless(&|old| old.annotations.has_section_of(&raw.annotations))
            .map_or_else(fresh, |before| before.annotations.clone());
        let balls = unless(&|old| Arc::ptr_eq(&old.balls, &raw.balls))
            .map_or_else(fresh, |before| before.balls.clone());
        let mut paint_rows = before.map(|before| before.paint_rows.clone()).unwrap_or_default();
        let old_paint = before.map(|before| before.capture.raw.paint.clone()).unwrap_or_default();
        for key in raw.paint.changed_since(&old_paint) {
            Arc::make_mut(&mut paint_rows).insert(key.y, fresh());
        }

        let previous = before.and_then(|before| match before.capture.header.tick < header.tick {
            true => Some(before.capture.clone()),
            false => before.previous.clone(),
        });
        Self {
            budget: EncodingBudget::next(before.map(|before| &before.budget), raw.balls.len()),
            capture: Arc::new(Capture::new(header, raw, before.map(|before| &*before.capture))),
            previous,
            last_moved: header.tick,
            terrain,
            paint_rows,
            annotations,
            balls,
            deltas: DeltaCache::default(),
        }
    }

    pub fn header(&self) -> SnapshotHeader {
        self.capture.header
    }

    pub fn settings(&self) -> &RoomSettings {
        &self.capture.raw.settings
    }

    /// All but the motion, for a client that once reached this sequence or has only been greeted.
    pub(super) fn preamble(&self, reached: Option<u64>) -> Vec<Packet> {
        let (raw, mut packets) = (&self.capture.raw, Vec::new());
        let mut add_if_newer = |section: &Section, message: &dyn Fn() -> StreamMessage| {
            if reached.is_none_or(|reached| reached < section.since) {
                packets.push(section.packet.get_or_init(|| Packet::section(&message())).clone());
            }
        };
        add_if_newer(&self.terrain, &|| StreamMessage::Terrain(raw.terrain.as_deref().cloned()));
        for (&y, section) in self.paint_rows.iter() {
            add_if_newer(section, &|| {
                let row = raw.paint.rows.get(&y).into_iter().flat_map(|row| row.iter());
                let tiles: Vec<_> = row.map(|(&x, marks)| (TileKey { y, x }, &**marks)).collect();
                StreamMessage::PaintRow { y, tiles: PackedTiles::pack(&tiles) }
            });
        }
        add_if_newer(&self.annotations, &|| StreamMessage::Annotations(raw.annotations.section()));
        add_if_newer(&self.balls, &|| StreamMessage::BallList(PackedBallList::pack(&raw.balls)));
        packets.push(Packet::new(&StreamMessage::Baseline(Box::new(BaselineMessage {
            header: self.capture.header,
            settings: raw.settings.clone(),
            cursors: raw.cursors.clone(),
            part_states: raw.annotations.states.clone(),
        }))));
        packets
    }
}

pub(super) fn has_same_terrain(old: &RawSnapshot, new: &RawSnapshot) -> bool {
    old.terrain.as_ref().map(Arc::as_ptr) == new.terrain.as_ref().map(Arc::as_ptr)
}
