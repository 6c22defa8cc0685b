//! The fields of each command.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CommandKind;
use crate::{
    BallId, Color, PlayerId, Preset, Scene,
    ball::{BallFields, ExactBall, Field, SpawnGroup, sparse},
    changes::BallChanges,
    cost::{Cost, RoomSize},
    event::WorldEventKind,
    limits::{MAX_BALLS, MAX_LISTENED_BALLS, MAX_PAINT_MARKS},
    npy::EditArray,
    paint::{Mask, TILE},
    part::PartList,
    quantity::{
        Coordinate, Friction, Gravity, Hertz, Radius, Reach, Restitution, RollingFriction, Seed,
        Speed, Ticks, TimeScale, Velocity,
    },
    rows::BallRow,
    scene::Collision,
    text::PartName,
    words::words,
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
    pub(super) fn cost(&self) -> Cost {
        let (balls, listed) = match self {
            Self::Exact { balls } => (balls.len(), balls.len()),
            // A larger request is refused before any work is done.
            Self::Group(group) => (group.count().min(MAX_BALLS as u64) as usize, 0),
        };
        Cost::changing(balls).replying_ids(balls).listing::<ExactBall>(listed)
    }
}

sparse! {
    Energize {
        ids: Vec<BallId>,
        all: bool,
        speed: Speed,
        /// Whether `undo` with `balls` can put the balls back.
        undoable: bool,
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
            Self::Parts { parts } => {
                return Cost::building(parts.len(), room).listing::<PartName>(parts.len());
            }
        };
        Cost::changing(listed + Cost::scanning(room.balls).work)
            .replying_ids(room.balls)
            .listing::<BallId>(listed)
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
    /// This is what a binary message comes to. In JSON, the file is in base64.
    Array { npy: EditArray },
}

impl Edit {
    pub(super) fn cost(&self) -> Cost {
        let (balls, fields) = match self {
            Self::Each { balls } => (balls.len(), Field::ALL.len()),
            Self::Alike { ids, change } => {
                (ids.len(), BallRow::new(BallId::default(), change).fields.len())
            }
            Self::Array { npy } => (npy.changes.ids.len(), npy.changes.columns.len()),
        };
        Cost::changing(balls).listing::<f64>(balls * (1 + fields))
    }

    pub fn into_changes(self) -> BallChanges {
        match self {
            Self::Each { balls } => {
                BallChanges::of(balls.iter().map(|ball| (ball.id.unwrap_or_default(), ball)))
            }
            Self::Alike { ids, change } => BallChanges::of(ids.iter().map(|&id| (id, &change))),
            Self::Array { npy } => npy.changes,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grab {
    pub id: BallId,
    pub x: Coordinate,
    pub y: Coordinate,
    /// Whether `undo` with `balls` can put the ball back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoable: bool,
}

sparse! {
    /// The velocity to throw the ball with. The default is the one that it has.
    Release {
        vx: Velocity,
        vy: Velocity,
    }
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
    /// Whether `undo` with `balls` can put the balls back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoable: bool,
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
        let tiles = (tiles as usize).min(MAX_PAINT_MARKS);
        Cost::repainting(tiles).listing::<Mask>(tiles).slow_to_prepare(pixels > QUICK_PIXELS)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub parts: PartList,
    /// Whether to refuse a name that a part has already, so that no part is changed by accident.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new: bool,
}

impl Build {
    /// As how many plain parts its memory counts. An emitter's lists may take that of 32.
    pub(super) fn weight(&self) -> usize {
        self.parts.0.iter().map(|part| if part.spawn.is_some() { 32 } else { 1 }).sum()
    }
}

sparse! {
    Undo {
        /// Whether the last step may also be a `spawn`, `edit` or `remove` of balls.
        balls: bool,
        /// Takes back all that this player has made. It needs the host role.
        player: PlayerId,
    }
}

impl Undo {
    pub(super) fn cost(&self, room: &RoomSize) -> Cost {
        let with_balls = self.balls == Some(true) || self.player.is_some();
        Cost::undoing(with_balls, room)
    }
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
        /// While this is true, newcomers below host are viewers.
        locked: bool,
    }
}

sparse! {
    Step {
        /// The default is 1.
        ticks: Ticks,
        /// With any of `ids`, `fields` and `format`, the reply is that of such a `get` at the end.
        ids: Vec<BallId>,
        fields: Vec<Field>,
        format: Format,
    }
}

impl Step {
    /// The `get` that follows the last tick, if one is asked for.
    pub fn reading(&self) -> Option<Get> {
        let get = Get { ids: self.ids.clone(), fields: self.fields.clone(), format: self.format };
        (get != Get::default()).then_some(get)
    }

    /// It is no read, which others could share, so it has no time to render.
    pub fn cost(&self, room: &RoomSize) -> Cost {
        let reply_bytes = self.reading().map_or(0, |get| get.cost(room).reply_bytes);
        Cost { reply_bytes, ..Cost::SMALL }
    }
}

words! {
    Format {
        Json = "json",
        /// The balls follow the reply as one binary message, which is a NumPy `.npy` file.
        Npy = "npy",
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
        format: Format,
    }
}

impl Get {
    pub(super) fn cost(&self, room: &RoomSize) -> Cost {
        let selected = self.ids.as_ref().map(Vec::len);
        let fields = self.fields.as_ref().map_or(Field::ALL.len(), Vec::len);
        match self.format {
            Some(Format::Npy) => Cost::copying(selected, fields, room),
            Some(Format::Json) | None => Cost::reading(selected, Some(fields), room),
        }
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listen {
    /// An empty list stops the events.
    #[schemars(with = "Vec<WorldEventKind>")]
    pub kinds: BTreeSet<WorldEventKind>,
    /// Only the events of these balls are sent. The default is those of every ball.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_LISTENED_BALLS))]
    pub ids: Option<Vec<BallId>>,
}

impl Listen {
    pub fn is_for_anything(&self) -> bool {
        !self.kinds.is_empty() && self.ids.as_ref().is_none_or(|ids| !ids.is_empty())
    }
}
