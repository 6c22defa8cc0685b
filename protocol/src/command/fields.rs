//! The fields of each command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommandKind;
use crate::{
    BallId, Color, Preset, Scene,
    ball::{BallFields, ExactBall, Field, SpawnGroup, sparse},
    cost::{Cost, RoomSize},
    limits::{MAX_BALLS, MAX_PAINT_MARKS},
    paint::TILE,
    part::PartList,
    quantity::{
        Coordinate, Friction, Gravity, Hertz, Radius, Reach, Restitution, RollingFriction, Seed,
        Speed, Ticks, TimeScale,
    },
    scene::Collision,
    text::PartName,
};

/// A command that `undo` can take back.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Undoable<T> {
    #[serde(flatten)]
    pub action: T,
    /// Continues the sender's last step, so that one `undo` takes back both.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub extend: bool,
}

impl<T> From<T> for Undoable<T> {
    fn from(action: T) -> Self {
        Self { action, extend: false }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Spawn {
    Exact { balls: Vec<ExactBall> },
    Group(Box<SpawnGroup>),
}

impl Spawn {
    /// How many balls it adds. A larger request is refused before any work is done.
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Exact { balls } => balls.len(),
            Self::Group(group) => group.count().min(MAX_BALLS as u64) as usize,
        }
    }
}

sparse! {
    Energize {
        ids: Vec<BallId>,
        all: bool,
        speed: Speed,
    }
}

impl Energize {
    /// How many balls it kicks.
    pub(super) fn count(&self, room: &RoomSize) -> usize {
        let unlisted = if self.all == Some(true) { room.balls } else { 1 };
        self.ids.as_ref().map_or(unlisted, Vec::len)
    }
}

sparse! {
    Reset {
        /// The default is a new random seed.
        seed: Seed,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Remove {
    Ids { ids: Vec<BallId> },
    All { all: bool },
    Within { x: Coordinate, y: Coordinate, radius: Reach },
    Parts { parts: Vec<PartName> },
}

impl Remove {
    /// Removing any ball passes over all the others.
    pub(super) fn cost(&self, room: &RoomSize) -> Cost {
        let listed = match self {
            Self::Ids { ids } => ids.len(),
            Self::All { .. } | Self::Within { .. } => 0,
            Self::Parts { parts } => return Cost::building(parts.len(), room),
        };
        Cost::changing(listed + Cost::scanning(room.balls).work).replying_ids(room.balls)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Edit {
    /// Each of `balls` has an `id`.
    Each { balls: Vec<BallFields> },
    Alike {
        ids: Vec<BallId>,
        #[serde(flatten)]
        change: BallFields,
    },
}

impl Edit {
    /// How many changes it lists.
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Each { balls } => balls.len(),
            Self::Alike { ids, .. } => ids.len(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grab {
    pub id: BallId,
    pub x: Coordinate,
    pub y: Coordinate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explode {
    pub x: Coordinate,
    pub y: Coordinate,
    #[serde(default = "Explode::default_radius")]
    pub radius: Reach,
    /// This speed is added at the centre, and half of it at the rim.
    #[serde(default = "Explode::default_speed")]
    pub speed: Speed,
}

impl Explode {
    fn default_radius() -> Reach {
        Reach(120.0)
    }

    fn default_speed() -> Speed {
        Speed(800.0)
    }
}

/// A line of paint with round ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stroke {
    pub points: Vec<[Coordinate; 2]>,
    #[serde(default = "Stroke::default_radius")]
    pub radius: Radius,
    /// If this is false, the stroke erases.
    #[serde(default = "Stroke::default_solid")]
    pub solid: bool,
    #[serde(default = "Stroke::default_color")]
    pub color: Color,
    /// Continues this connection's last stroke, so that one `undo` takes back both.
    #[serde(default)]
    pub extend: bool,
}

impl Stroke {
    fn default_radius() -> Radius {
        Radius(6.0)
    }

    fn default_solid() -> bool {
        true
    }

    pub fn default_color() -> Color {
        Color(0x5b4636)
    }

    /// Rasterising fills the box around each segment, and the tiles along the line are rebuilt.
    pub(super) fn cost(&self) -> Cost {
        /// Boxes of this many pixels in all are rasterised in about 0.2 ms.
        const QUICK_PIXELS: f64 = 1e6;
        let (width, tile) = (2.0 * self.radius.0, f64::from(TILE));
        let box_around = |dx: f64, dy: f64| (dx + width + 2.0 * tile) * (dy + width);
        let (mut pixels, mut length) = (box_around(0.0, 0.0), 0.0);
        for ends in self.points.windows(2) {
            let [dx, dy] = [0, 1].map(|axis| (ends[1][axis].0 - ends[0][axis].0).abs());
            pixels += box_around(dx, dy);
            length += dx.hypot(dy);
        }
        let tiles = ((length + width) / tile + 1.0) * (width / tile + 1.0);
        Cost::repainting((tiles as usize).min(MAX_PAINT_MARKS))
            .slow_to_prepare(pixels > QUICK_PIXELS)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub parts: PartList,
}

sparse! {
    Parts {
        /// The default is every part.
        names: Vec<PartName>,
    }
}

sparse! {
    /// With no position, the pointer is hidden.
    Pointer {
        x: Coordinate,
        y: Coordinate,
    }
}

sparse! {
    Set {
        gravity: Gravity,
        restitution: Restitution,
        friction: Friction,
        rolling_friction: RollingFriction,
        collision: Collision,
        time_scale: TimeScale,
        /// The commands that players may use.
        allow: Vec<CommandKind>,
    }
}

sparse! {
    Step {
        /// The default is 1.
        ticks: Ticks,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Load {
    Preset { preset: Preset },
    Scene { scene: Box<Scene> },
}

sparse! {
    Get {
        /// The default is every ball.
        ids: Vec<BallId>,
        /// The default is every field.
        fields: Vec<Field>,
    }
}

sparse! {
    Subscribe {
        /// A rate of 0 ends the subscription. The default is an event for every snapshot.
        hz: Hertz,
        ids: Vec<BallId>,
        fields: Vec<Field>,
    }
}
