//! Ids, roles and names.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Color, Refusal, limits::MAX_NAME_CHARS, words::words};

macro_rules! counter {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, Pod, Zeroable)]
        #[repr(transparent)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

counter! {
    /// A ball's id, which is never reused while a server runs.
    BallId
}
counter! {
    /// Counts the parts that were built. Users know a part by its name.
    PartId
}
counter! {
    /// A count of the steps of 1/60 s since the server started.
    Tick
}
counter! {
    /// The id of a player. Each connection is a player of its own.
    PlayerId
}

words! {
    /// Each role may do all that the ones before it may.
    Role {
        Viewer = "viewer",
        Player = "player",
        Host = "host",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Player {
    pub id: PlayerId,
    pub name: String,
    pub role: Role,
    pub color: Color,
}

/// Checks a name, and replaces the characters that could steer a terminal or reverse a line.
pub fn clean_name(name: &str) -> Result<String, Refusal> {
    let length = name.chars().count();
    if length > MAX_NAME_CHARS {
        let message = format!("a name has at most {MAX_NAME_CHARS} characters, got {length}");
        return Err(Refusal::limit(message));
    }
    Ok(crate::text::harmless(name.trim()))
}

/// What a running host leaves in its user's configuration folder, so that the same user's
/// commands need no token. It counts only while the host holds the lock on the file of
/// the same name with `.lock` added.
#[derive(Serialize, Deserialize)]
pub struct LocalHostFile {
    pub token: String,
    /// The host names and addresses, as a URL writes them, that lead to this host. The first is
    /// the one to connect to: a name like `localhost` could also lead to somebody else's socket.
    pub hosts: Vec<String>,
}

impl LocalHostFile {
    /// Where the file of the host on `port` is, below the configuration folder.
    pub fn path(port: u16) -> String {
        format!("ballpit/host-{port}.json")
    }
}
