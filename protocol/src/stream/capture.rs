//! The world at one moment, as the server holds it for encoding.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::{
    Annotations, BallInfo, Cursor, Flags, RoomSettings, Snapshot, SnapshotHeader,
    regions::RegionGrid,
};
use crate::{Tick, limits::TICKS_PER_SECOND, paint::Paint};

/// Snapshots that are this many µs apart are too far apart for a new view to wait for the next.
const SLOW_INTERVAL: u32 = 200_000;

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

impl From<Snapshot> for RawSnapshot {
    fn from(snapshot: Snapshot) -> Self {
        let Snapshot {
            header, settings, terrain, paint, annotations, balls, motion, cursors, ..
        } = snapshot;
        let SnapshotHeader { tick, micros, clients, .. } = header;
        let poses = Arc::new(Poses {
            positions: motion.positions.clone(),
            flags: motion.flags.clone(),
            angles: motion.rotation.angles.clone(),
        });
        Self { tick, micros, clients, settings, terrain, paint, annotations, balls, poses, cursors }
    }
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

impl Poses {
    /// The poses of the balls at `indices`.
    pub(super) fn select(&self, indices: &[u32]) -> Self {
        Self {
            positions: select(&self.positions, indices),
            flags: select(&self.flags, indices),
            angles: if self.angles.is_empty() { Vec::new() } else { select(&self.angles, indices) },
        }
    }
}

pub(super) fn select<T: Copy>(items: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| items[index as usize]).collect()
}

/// A raw snapshot with its place in the stream. A delta leads from one capture to another.
pub(super) struct Capture {
    pub header: SnapshotHeader,
    pub raw: RawSnapshot,
    /// What [`RegionGrid::bin`] gives. It is made when a region is first wanted.
    bins: Arc<OnceLock<Vec<Vec<u32>>>>,
}

impl Capture {
    pub fn new(header: SnapshotHeader, raw: RawSnapshot, before: Option<&Self>) -> Self {
        let before = before.filter(|before| before.has_balls_of(&raw));
        Self { header, raw, bins: before.map(|before| before.bins.clone()).unwrap_or_default() }
    }

    /// Whether the same balls are in the same places and regions, as far as allocations show.
    pub fn has_balls_of(&self, other: &RawSnapshot) -> bool {
        Arc::ptr_eq(&self.raw.balls, &other.balls)
            && Arc::ptr_eq(&self.raw.poses, &other.poses)
            && self.raw.settings.size == other.settings.size
    }

    /// Whether the world is paused, at rest or in very slow motion, so that no other capture need
    /// follow soon.
    pub fn is_still(&self) -> bool {
        let settings = &self.raw.settings;
        settings.paused || self.header.is_at_rest || settings.interval_micros >= SLOW_INTERVAL
    }

    pub fn ticks_since(&self, earlier: &Self) -> u32 {
        u32::try_from(self.header.tick.0.saturating_sub(earlier.header.tick.0)).unwrap_or(u32::MAX)
    }

    /// The time that the balls have had to move in since `earlier`, in µs of the server's clock.
    pub fn micros_since(&self, earlier: &Self) -> u64 {
        if self.raw.settings.paused || earlier.raw.settings.paused {
            return u64::from(self.ticks_since(earlier)) * 1_000_000 / u64::from(TICKS_PER_SECOND);
        }
        self.header.micros.saturating_sub(earlier.header.micros)
    }

    pub fn grid(&self) -> RegionGrid {
        RegionGrid::new(self.raw.settings.size)
    }

    /// The indices of the balls that touch a region, in rising order.
    pub fn balls_in(&self, region: u8) -> &[u32] {
        let bin = || self.grid().bin(&self.raw.balls, &self.raw.poses.positions);
        self.bins.get_or_init(bin).get(usize::from(region)).map_or(&[], Vec::as_slice)
    }
}
