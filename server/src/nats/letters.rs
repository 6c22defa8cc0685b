//! What a host and its relays say to each other.

use ballpit_protocol::{PlayerId, Role, command::Get};
use serde::{Deserialize, Serialize};

use crate::{
    access::{Denial, Visitor},
    authority::Joined,
};

/// From the host to every relay.
#[derive(Serialize, Deserialize)]
pub enum Broadcast {
    Beat {
        release: String,
        /// The snapshot that a relay should have by now.
        sequence: Option<u64>,
        /// Whether the simulation is running, and the size of its terrain and paint.
        alive: bool,
        scenery_bytes: usize,
    },
    /// The body is the chunks of one delta, which have these lengths.
    Delta(Vec<usize>),
    /// Likewise, of a keyframe from nothing.
    Keyframe {
        sequence: u64,
        chunks: Vec<usize>,
    },
    Goodbye,
}

/// From a relay to the host. A `call` is echoed in the answer.
#[derive(Serialize, Deserialize)]
pub enum Upward {
    Beat {
        wants_keyframe: bool,
    },
    Admit {
        call: u64,
        visitor: Visitor,
    },
    Join {
        call: u64,
        name: Option<String>,
        role: Role,
    },
    /// The body is the command, as a client would send it.
    Command {
        call: u64,
        player: PlayerId,
    },
    Sample {
        call: u64,
        player: PlayerId,
        selection: Get,
    },
    Abandon(PlayerId),
    Leave(PlayerId),
    /// After a loss: the only players that the relay has.
    RollCall(Vec<PlayerId>),
}

/// From the host to one relay.
#[derive(Serialize, Deserialize)]
pub enum Downward {
    Beat,
    Admitted {
        call: u64,
        verdict: Result<Role, Denial>,
    },
    Joined {
        call: u64,
        joined: Joined,
    },
    /// The body is the text for the client.
    Answer {
        call: u64,
        accepted: bool,
    },
    /// Something from the relay did not arrive.
    Lost,
    /// The relay was given up for dead, and its players have left.
    Forgotten,
}
