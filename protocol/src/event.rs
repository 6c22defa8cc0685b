//! What happens in the world, as `listen` reports it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BallId,
    text::{Label, PartName},
    words::words,
};

words! {
    /// What `listen` can ask for.
    WorldEventKind {
        Zone = "zone",
        Impact = "impact",
    }
}

/// Each `time` is in seconds, as in `stats`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum WorldEvent {
    /// A ball's centre has entered a zone.
    Zone {
        zone: PartName,
        id: BallId,
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<Label>,
        time: f64,
    },
    /// Two balls have met at this point, or one has met a wall or the terrain.
    Impact {
        ids: OneOrTwo<BallId>,
        /// The label of each of the balls, if either has one.
        #[serde(skip_serializing_if = "Option::is_none")]
        labels: Option<Box<OneOrTwo<Option<Label>>>>,
        time: f64,
        x: f64,
        y: f64,
        impulse: f64,
    },
    /// This many events were dropped here, because the reader had fallen too far behind.
    Missed { count: u64 },
}

/// A short list that needs no memory of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum OneOrTwo<T> {
    One([T; 1]),
    Two([T; 2]),
}

impl<T> OneOrTwo<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(items) => items,
            Self::Two(items) => items,
        }
    }

    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> OneOrTwo<U> {
        match self {
            Self::One(items) => OneOrTwo::One(items.each_ref().map(convert)),
            Self::Two(items) => OneOrTwo::Two(items.each_ref().map(convert)),
        }
    }
}

impl WorldEvent {
    pub fn kind(&self) -> Option<WorldEventKind> {
        match self {
            Self::Zone { .. } => Some(WorldEventKind::Zone),
            Self::Impact { .. } => Some(WorldEventKind::Impact),
            Self::Missed { .. } => None,
        }
    }

    pub fn time_mut(&mut self) -> Option<&mut f64> {
        match self {
            Self::Zone { time, .. } | Self::Impact { time, .. } => Some(time),
            Self::Missed { .. } => None,
        }
    }

    pub fn balls(&self) -> &[BallId] {
        match self {
            Self::Zone { id, .. } => std::slice::from_ref(id),
            Self::Impact { ids, .. } => ids.as_slice(),
            Self::Missed { .. } => &[],
        }
    }
}
