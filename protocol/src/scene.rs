//! A scene: the same keys in TOML, in JSON and in `load`.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

use crate::{
    Color, CommandKind,
    ball::{ExactBall, SpawnGroup},
    paint::SavedMark,
    part::{PartList, PartProgress},
    quantity::{
        Friction, Gravity, PixelsPerMeter, Restitution, RollingFriction, Seed, Side, TimeScale,
    },
    words::words,
};

/// The size in px of a scene that has no terrain and gives no size.
pub const DEFAULT_SIZE: [f64; 2] = [1280.0, 720.0];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scene {
    pub version: Version,
    /// The default is the terrain's width, or else 1280.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<Side>,
    /// The default is the terrain's height, or else 720.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<Side>,
    pub top: Top,
    pub gravity: Gravity,
    pub restitution: Restitution,
    pub friction: Friction,
    pub rolling_friction: RollingFriction,
    pub collision: Collision,
    pub background: Color,
    /// If this is given, windows show and take metres. Files and commands stay in px.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixels_per_meter: Option<PixelsPerMeter>,
    /// Overlays that start switched on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub view: Vec<Overlay>,
    /// The seed of the first placement, which is random by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<Seed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terrain: Option<TerrainSource>,
    /// The colour that is air in a terrain with no transparency. By default it is white, or else
    /// magenta if no pixel is white.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub air: Option<Color>,
    /// These balls are placed at the start and on each `reset`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub balls: Vec<ExactBall>,
    /// These groups are placed after `balls`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spawn: Vec<SpawnGroup>,
    /// These parts are built at the start and on each `reset`.
    #[serde(skip_serializing_if = "PartList::is_empty")]
    pub parts: PartList,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::parse::optional_object")]
    pub state: Option<SavedState>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            version: Version::CURRENT,
            width: None,
            height: None,
            top: Top::Closed,
            gravity: Gravity([0.0, 500.0]),
            restitution: Restitution(0.9),
            friction: Friction(0.0),
            rolling_friction: RollingFriction(0.0),
            collision: Collision::Momentum,
            background: Color(0xeadab8),
            pixels_per_meter: None,
            view: Vec::new(),
            seed: None,
            terrain: None,
            air: None,
            balls: Vec::new(),
            spawn: Vec::new(),
            parts: PartList::default(),
            state: None,
        }
    }
}

/// What `save` adds to a scene.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct SavedState {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_scale: Option<TimeScale>,
    /// This is present if the host had restricted what players may do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<CommandKind>>,
    /// These balls are used at the start, in place of the scene's `balls` and `spawn`.
    pub balls: Vec<ExactBall>,
    /// These parts are used at the start, with their readings, in place of the scene's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<PartList>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub progress: Vec<PartProgress>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paint: Vec<SavedMark>,
    /// The random generator and the solver's state, with which the world goes on exactly as it
    /// would have. Its format is private to one release, and what does not fit is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}

/// The version of the scene format. Each has only added keys, so an older file needs no migration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Version(pub u32);

impl Version {
    pub const CURRENT: Self = Self(2);
}

impl TryFrom<f64> for Version {
    type Error = String;

    fn try_from(version: f64) -> Result<Self, String> {
        let known = f64::from(Self::CURRENT.0);
        match version {
            _ if (1.0..=known).contains(&version) && version.fract() == 0.0 => Ok(Self::CURRENT),
            _ if version > known => Err(format!(
                "must be at most {known}, got {version}: a newer Ballpit wrote this, so upgrade to open it"
            )),
            _ => Err(format!("must be a whole number from 1 to {known}, got {version}")),
        }
    }
}

words! {
    Top {
        Closed = "closed",
        /// Balls may fly above the scene, between its side walls.
        Open = "open",
    }
}

words! {
    Collision {
        /// The two push each other along the normal, weighted by mass.
        Momentum = "momentum",
        /// The two exchange whole velocities.
        Swap = "swap",
    }
}

words! {
    Overlay {
        Outline = "outline",
        Tint = "tint",
        Tiles = "tiles",
        Velocity = "velocity",
        Histogram = "histogram",
        Energy = "energy",
    }
}

words! {
    /// A scene that is built into the server.
    Preset {
        Playground = "playground",
        Empty = "empty",
        Classic = "classic",
        Hills = "hills",
        Gas = "gas",
        Pile = "pile",
        Cradle = "cradle",
        Galton = "galton",
        Brownian = "brownian",
        Hourglass = "hourglass",
        Pendulums = "pendulums",
        Piston = "piston",
        Diffusion = "diffusion",
        Race = "race",
        Pool = "pool",
    }
}

impl Preset {
    pub fn summary(self) -> &'static str {
        match self {
            Self::Playground => "Ramps, bowls, a mill and a few hundred lively balls",
            Self::Empty => "A blank sheet to build on, in metres",
            Self::Classic => "Jörg Kantel's 30 balls that never overlap",
            Self::Hills => "The PySFML sample: pixel terrain and its rough map",
            Self::Gas => "An ideal gas relaxes to Maxwell-Boltzmann",
            Self::Pile => "Thousands of balls come to rest in layers",
            Self::Cradle => "Newton's cradle passes a blow along a row",
            Self::Galton => "Pegs sort falling balls into a bell curve",
            Self::Brownian => "Small balls jostle a large one about",
            Self::Hourglass => "Sand with friction runs through a neck and builds a cone",
            Self::Pendulums => "A pendulum wave, a double pendulum and a spring",
            Self::Piston => "A piston heats a gas by squeezing it",
            Self::Diffusion => "A light and a heavy gas mix through a gap",
            Self::Race => "Named marbles race past spinners to the finish",
            Self::Pool => "A pool table whose pockets count the balls",
        }
    }
}

/// A path relative to the scene file, or a `data:image/png;base64,` URL.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum TerrainSource {
    Path(String),
    Png(Bytes),
}

const DATA_URL: &str = "data:image/png;base64,";

impl TryFrom<String> for TerrainSource {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix(DATA_URL) {
            Some(data) => match BASE64_STANDARD.decode(data.trim()) {
                Ok(png) => Ok(Self::Png(png.into())),
                Err(error) => Err(format!("must hold valid base64: {error}")),
            },
            None if text.starts_with("data:") => Err(format!("must start with {DATA_URL}")),
            None => Ok(Self::Path(text)),
        }
    }
}

impl TerrainSource {
    /// The path or the URL, as a scene file has it.
    pub fn to_text(&self) -> String {
        match self {
            Self::Path(path) => path.clone(),
            Self::Png(png) => DATA_URL.to_owned() + &BASE64_STANDARD.encode(png),
        }
    }
}

impl Serialize for TerrainSource {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.to_text())
    }
}

impl JsonSchema for TerrainSource {
    fn schema_name() -> Cow<'static, str> {
        "Terrain".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
