//! What a host and its relays say to each other, and how often.

use std::time::Duration;

use ballpit_protocol::{Refusal, Tick, cost::RoomSize};
use serde::{Deserialize, Serialize};
use tokio::time::{self, Interval, MissedTickBehavior};

use crate::{
    access::{Admission, Credentials, Denial},
    session::{CloseReason, ConnectionId, JoinRequest, Joined, Standing},
};

/// The time between heartbeats, in both directions. Each also shows up a loss just before it.
pub const HEARTBEAT: Duration = Duration::from_millis(400);
/// An end that has missed more heartbeats than this is taken to be gone. Each end counts its own
/// heartbeats and not the time, so that being suspended does not make the other end look dead.
pub const MAX_MISSED_HEARTBEATS: u32 = 6;

pub fn heartbeat_timer() -> Interval {
    let mut timer = time::interval(HEARTBEAT);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// From the host to every relay.
#[derive(Serialize, Deserialize)]
pub enum Broadcast {
    Heartbeat {
        release: String,
        /// The snapshot that a relay should have by now.
        sequence: Option<u64>,
        size: RoomSize,
    },
    /// The body is the chunks of one delta, which have these lengths.
    Delta(Vec<usize>),
    /// The same for a keyframe: a preamble and a first snapshot.
    Keyframe {
        sequence: u64,
        chunks: Vec<usize>,
        /// How many of the first chunks are sections, which a relay that is in step already has.
        sections: usize,
    },
    Shutdown(CloseReason),
}

/// From a relay to the host. A `call` is echoed in the response.
#[derive(Serialize, Deserialize)]
pub enum ToHost {
    Heartbeat {
        wants_keyframe: bool,
    },
    Admit {
        call: u64,
        credentials: Credentials,
    },
    Join {
        call: u64,
        request: JoinRequest,
    },
    /// The body is the command, as a client would send it.
    Command {
        call: u64,
        connection: ConnectionId,
        is_subscription: bool,
    },
    Interrupt(ConnectionId),
    Leave(ConnectionId),
    /// This follows a loss, and lists the only connections that the relay has.
    Connections(Vec<ConnectionId>),
    /// The relay has no clients left in the room.
    Goodbye,
}

/// From the host to one relay.
#[derive(Serialize, Deserialize)]
pub enum ToRelay {
    Heartbeat,
    Admitted {
        call: u64,
        verdict: Result<Admission, Denial>,
    },
    Joined {
        call: u64,
        joined: Joined,
        standing: Standing,
    },
    Standing(ConnectionId, Standing),
    /// The body is the text for the client.
    Response {
        call: u64,
        outcome: Result<Tick, Refusal>,
    },
    /// Something from the relay did not arrive.
    Lost,
    /// The relay was given up for dead, and its players have left.
    SessionExpired,
}
