//! Ids, roles and names.

use std::{borrow::Cow, fmt, str::FromStr, sync::Arc};

use bytemuck::{Pod, Zeroable};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{
    Color, Refusal,
    limits::{MAX_KEY_BYTES, MAX_NAME_CHARS},
    parse,
    words::words,
};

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
    /// Names a moment in a room's history.
    MarkId
}
counter! {
    /// A count of the steps of 1/60 s since the server started.
    Tick
}
counter! {
    /// The id of a player within a room. Connections with the same key are one player.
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

/// Checks a `?key=`. The refusal does not repeat it, since it is a secret.
pub fn check_key(key: &str) -> Result<(), Refusal> {
    let fits = key.len() <= MAX_KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_graphic());
    fits.then_some(()).ok_or_else(|| {
        Refusal::invalid(format!(
            "a key is at most {MAX_KEY_BYTES} printable ASCII characters, without spaces"
        ))
    })
}

/// It is safe as it stands in a URL, a file's name, a NATS subject and the log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RoomName(Arc<str>);

impl RoomName {
    const MAIN: &str = "main";

    /// The room that a server starts with.
    pub fn main() -> Self {
        Self(Self::MAIN.into())
    }

    pub fn is_main(&self) -> bool {
        &*self.0 == Self::MAIN
    }

    /// Splits the path of a page, which ends in a slash, into the server's path and the room.
    pub fn of_folder(path: &str) -> (&str, Self) {
        let room = path.rfind("/r/").and_then(|at| {
            Some((&path[..=at], path[at + "/r/".len()..].strip_suffix('/')?.parse().ok()?))
        });
        room.unwrap_or((path, Self::main()))
    }

    /// The path of the room's page, relative to the server's.
    pub fn folder(&self) -> String {
        if self.is_main() { String::new() } else { format!("r/{self}/") }
    }
}

impl FromStr for RoomName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fits = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        if (1..=MAX_NAME_CHARS).contains(&text.len()) && text.bytes().all(fits) {
            return Ok(Self(text.into()));
        }
        Err(format!("must be 1 to {MAX_NAME_CHARS} of a-z, 0-9 and -, got {}", parse::quote(text)))
    }
}

impl TryFrom<String> for RoomName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl JsonSchema for RoomName {
    fn schema_name() -> Cow<'static, str> {
        "RoomName".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": format!("^[a-z0-9-]{{1,{MAX_NAME_CHARS}}}$") })
    }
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
