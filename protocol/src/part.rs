//! Parts: the zones, emitters, walls, links and texts that a scene is built from.
//!
//! Users write [`PartFields`], any of which may be left out of a change. A [`Part`] is what those
//! come to once they have been checked against their kind and given their defaults.

mod fields;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub use self::fields::{End, Extent, PartFields, PartList, PartProgress};
use crate::{
    BallId, Color,
    ball::SpawnGroup,
    text::{Caption, PartName},
    words::words,
};

words! {
    PartKind {
        Zone = "zone",
        Emitter = "emitter",
        Wall = "wall",
        Rod = "rod",
        Rope = "rope",
        Spring = "spring",
        Text = "text",
    }
}

words! {
    /// What windows write in a zone: its name and one of its readings, its name alone, or nothing.
    Show {
        Inside = "inside",
        Entered = "entered",
        KineticEnergy = "kinetic_energy",
        Order = "order",
        Name = "name",
        Nothing = "nothing",
    }
}

/// Lengths are in px, and times in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: PartName,
    /// With none, windows choose one that suits the background.
    pub color: Option<Color>,
    pub design: Design,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Design {
    Zone(Zone),
    Emitter(Emitter),
    Wall(Wall),
    Link(Link),
    Text(Text),
}

/// A rectangle that counts the balls whose centres are in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub min: [f64; 2],
    pub max: [f64; 2],
    /// Whether it removes each ball that enters.
    pub drain: bool,
    pub show: Show,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Emitter {
    /// Balls a second.
    pub rate: f64,
    #[serde(serialize_with = "to_json", deserialize_with = "from_json")]
    pub spawn: Arc<SpawnGroup>,
    /// Past this many of its balls, the oldest goes.
    pub keep: u64,
}

/// A line with round ends, which may slide and spin about its middle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wall {
    pub from: [f64; 2],
    pub to: [f64; 2],
    pub radius: f64,
    pub velocity: [f64; 2],
    /// The distance after which it turns back. With 0 it never does.
    pub range: f64,
    /// How much of `range` it has covered since it last turned.
    pub travelled: f64,
    /// In rad/s, clockwise on the screen.
    pub spin: f64,
}

/// A rod, a rope or a spring. At least one of its ends is a ball.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub ends: [Anchor; 2],
    /// A link that is not yet built may have none. It then takes the distance between its ends.
    pub length: Option<f64>,
    pub kind: LinkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Anchor {
    Ball(BallId),
    Point([f64; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LinkKind {
    Rod,
    Rope,
    /// The force for each px of stretch, and for each px/s at which it stretches.
    Spring {
        stiffness: f64,
        damping: f64,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    /// Where its middle is.
    pub position: [f64; 2],
    pub text: Caption,
    /// The height of a line.
    pub size: f64,
}

impl Design {
    pub fn kind(&self) -> PartKind {
        match self {
            Self::Zone(_) => PartKind::Zone,
            Self::Emitter(_) => PartKind::Emitter,
            Self::Wall(_) => PartKind::Wall,
            Self::Link(Link { kind: LinkKind::Rod, .. }) => PartKind::Rod,
            Self::Link(Link { kind: LinkKind::Rope, .. }) => PartKind::Rope,
            Self::Link(Link { kind: LinkKind::Spring { .. }, .. }) => PartKind::Spring,
            Self::Text(_) => PartKind::Text,
        }
    }

    /// The balls that it is tied to.
    pub fn balls(&self) -> impl Iterator<Item = BallId> + use<> {
        let ends = if let Self::Link(link) = self { Some(link.ends) } else { None };
        ends.into_iter().flatten().filter_map(|end| match end {
            Anchor::Ball(id) => Some(id),
            Anchor::Point(_) => None,
        })
    }

    pub fn balls_mut(&mut self) -> impl Iterator<Item = &mut BallId> {
        let ends = if let Self::Link(link) = self { &mut link.ends[..] } else { &mut [] };
        ends.iter_mut().filter_map(|end| if let Anchor::Ball(id) = end { Some(id) } else { None })
    }
}

/// A spawn group can be read only from a format that describes itself, which the stream's does not.
fn to_json<S: Serializer>(group: &SpawnGroup, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&serde_json::to_string(group).map_err(ser::Error::custom)?)
}

fn from_json<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<SpawnGroup>, D::Error> {
    serde_json::from_str(&String::deserialize(from)?).map_err(de::Error::custom)
}
