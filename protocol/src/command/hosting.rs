//! The fields of the commands that manage rooms, people and history.

use std::net::SocketAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    PlayerId, Preset, Role, Scene,
    ball::sparse,
    identity::{MarkId, RoomName},
    parse,
    text::Name,
};

/// With neither `preset` nor `scene`, the room is a copy of the one that the command is sent in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenRoom {
    pub name: RoomName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "parse::optional_object")]
    pub scene: Option<Box<Scene>>,
    /// By default a copy is paused if its original is, and any other room if `--paused` was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
}

impl OpenRoom {
    /// Opens a copy of the sender's room.
    pub fn named(name: RoomName) -> Self {
        Self { name, preset: None, scene: None, paused: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseRoom {
    pub name: RoomName,
    /// Deletes the room's file, which is otherwise kept aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discard: Option<bool>,
}

sparse! {
    InviteOptions {
        /// Replaces the room's tokens first. Those who are here stay, and can reconnect.
        renew: bool,
    }
}

sparse! {
    Share {
        /// Where to listen. The default is the server's own port, on its local network.
        bind: SocketAddr,
        /// Stops listening there. Those who are here stay.
        stop: bool,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    pub name: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetRole {
    pub player: PlayerId,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kick {
    pub player: PlayerId,
}

sparse! {
    Mark {
        name: Name,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Rewind {
    Ticks {
        ticks: u64,
        /// Counts back from this mark and not from the present, as a slider needs.
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<MarkId>,
    },
    Mark {
        mark: MarkId,
    },
}
