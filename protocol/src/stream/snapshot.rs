//! All that a client knows of the world at one moment.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Annotations, BallInfo, Motion, Precision};
use crate::{
    BallId, Color, CommandKind, PlayerId, Preset, Tick,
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
    /// All balls in id order, whatever the client's view. `motion` has one entry for each.
    pub balls: Arc<Vec<BallInfo>>,
    pub motion: Arc<Motion>,
    pub coverage: Coverage,
    pub cursors: Arc<Vec<Cursor>>,
}

impl Snapshot {
    /// Where a ball is in `balls` and `motion`.
    pub fn index_of(&self, id: BallId) -> Option<usize> {
        self.balls.binary_search_by_key(&id, |info| info.id).ok()
    }
}

/// How true a snapshot's positions are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    /// The precision of every ball that is not a stand-in.
    pub precision: Precision,
    /// For each ball, whether it is outside the regions that the client is sent. Such a stand-in
    /// has a coarse position that is up to half a second old, and no displacement. The list is
    /// empty when the client is sent the whole world.
    pub stand_ins: Arc<Vec<bool>>,
}

impl Coverage {
    pub fn is_stand_in(&self, index: usize) -> bool {
        self.stand_ins.get(index) == Some(&true)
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
    /// Whether the world runs but nothing in it moves. Snapshots then come once a second.
    pub is_at_rest: bool,
}

/// The scene's settings, as they stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoomSettings {
    /// A counter that rises with each `load`.
    pub scene: u64,
    /// The preset that the scene was when it was loaded.
    pub preset: Option<Preset>,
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
    /// Whether newcomers below host are viewers.
    pub locked: bool,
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
