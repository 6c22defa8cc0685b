//! All that a client knows of the world at one moment.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Annotations, BallInfo, Motion};
use crate::{
    BallId, Color, CommandKind, PlayerId, Tick,
    paint::Paint,
    scene::{Collision, Overlay, Top},
};

/// A snapshot is cheap to clone. A field that did not change is the same allocation in the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub header: SnapshotHeader,
    pub settings: Arc<RoomSettings>,
    /// A PNG file, for [`crate::image::TerrainImage::decode`].
    pub terrain: Option<Arc<Bytes>>,
    pub paint: Paint,
    pub annotations: Annotations,
    /// The balls in id order. `motion` has one entry for each.
    pub balls: Arc<Vec<BallInfo>>,
    pub motion: Arc<Motion>,
    pub cursors: Arc<Vec<Cursor>>,
}

impl Snapshot {
    /// Where a ball is in `balls` and `motion`.
    pub fn index_of(&self, id: BallId) -> Option<usize> {
        self.balls.binary_search_by_key(&id, |info| info.id).ok()
    }

    /// Hashes the ball list and the motion. What is shared with `before` is not hashed again.
    pub(super) fn digest(&self, before: Option<(&Self, Digest)>) -> Digest {
        let hash = xxh3_64_with_seed;
        let balls = match before {
            Some((old, digest)) if Arc::ptr_eq(&old.balls, &self.balls) => digest.balls,
            _ => hash(bytemuck::cast_slice(&self.balls), 0),
        };
        let motion = match before {
            Some((old, digest)) if Arc::ptr_eq(&old.motion, &self.motion) => digest.motion,
            _ => {
                let angles = hash(bytemuck::cast_slice(&self.motion.rotation.angles), 0);
                let flags = hash(bytemuck::cast_slice(&self.motion.flags), angles);
                hash(bytemuck::cast_slice(&self.motion.positions), flags)
            }
        };
        Digest { balls, motion }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Digest {
    balls: u64,
    motion: u64,
}

impl Digest {
    pub(super) fn checksum(self) -> [u8; 4] {
        ((self.balls ^ self.motion) as u32).to_le_bytes()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SnapshotHeader {
    /// Counts snapshots. Ticks can't: edits during a pause share one.
    pub sequence: u64,
    pub tick: Tick,
    /// When the snapshot was due, in µs on the server's steady clock. Playback runs on this.
    pub micros: u64,
    pub clients: u32,
}

/// The scene's settings, as they stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoomSettings {
    /// A counter that rises with each `load`.
    pub scene: u64,
    /// The world's width and height, in px.
    pub size: [f64; 2],
    pub top: Top,
    pub gravity: [f64; 2],
    pub restitution: f64,
    pub friction: f64,
    pub rolling_friction: f64,
    pub collision: Collision,
    pub background: Color,
    /// The colour that is air, if the terrain has no transparency.
    pub air: Option<Color>,
    pub pixels_per_meter: Option<f64>,
    pub view: Vec<Overlay>,
    pub time_scale: f64,
    pub paused: bool,
    /// The commands that players may send, for [`CommandKind::permit`].
    pub allow: Vec<CommandKind>,
    /// The usual time between snapshots, in µs. None are sent while a paused world is unchanged.
    pub interval_micros: u32,
}

/// A player's pointer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub player: PlayerId,
    pub name: String,
    pub color: Color,
    /// Where it points in the world, in px.
    pub position: [f32; 2],
    pub holding: Option<BallId>,
}
