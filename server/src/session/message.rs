//! What sessions send to a room's authority, and what comes back.

use std::num::NonZeroU32;

use ballpit_protocol::{
    Command, CommandKind, PlayerId, Refusal, Role, cost::Cost, identity::Player,
};
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use super::response::Responder;
use crate::access::{Admission, Credentials, Denial};

pub trait Authority: Send + Sync {
    /// Never blocks. A connection has one command open at a time, which bounds every queue behind
    /// this. If a reply channel is dropped unused, nobody knows what became of the message.
    fn send(&self, message: RoomMessage);
}

pub enum RoomMessage {
    Admit {
        credentials: Credentials,
        reply: oneshot::Sender<Result<Admission, Denial>>,
    },
    Join {
        request: JoinRequest,
        reply: JoinReply,
    },
    Command(Box<Envelope>),
    /// The client may be gone, so its grab and its `step` end.
    Interrupt(ConnectionId),
    Leave(ConnectionId),
}

/// Names a connection within its room. A player with a key may have several.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ConnectionId(pub u64);

#[derive(Serialize, Deserialize)]
pub struct JoinRequest {
    pub admission: Admission,
    pub name: Option<String>,
}

pub type JoinReply = oneshot::Sender<(Joined, watch::Receiver<Standing>)>;

/// Who a connection's player is now, which they and the hosts can change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub player: Player,
    pub is_kicked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    pub connection: ConnectionId,
    /// A snapshot stamped earlier than this, in µs, may have been made before the player joined.
    pub not_before: u64,
    /// The host's limit on commands a second, which a relay may only lower.
    pub rate_limit: NonZeroU32,
}

/// A command on its way from a socket to the simulation. For the last stretch, `command` is the
/// handler that was prepared from it.
pub struct Envelope<C = Command> {
    pub command: C,
    pub kind: CommandKind,
    pub cost: Cost,
    pub player: PlayerId,
    pub connection: ConnectionId,
    pub role: Role,
    pub responder: Responder,
}

impl<C> Envelope<C> {
    /// Converts the command. If that fails, the sender gets the refusal.
    pub fn try_map<D>(self, convert: impl FnOnce(C) -> Result<D, Refusal>) -> Option<Envelope<D>> {
        let Self { command, kind, cost, player, connection, role, responder } = self;
        match convert(command) {
            Ok(command) => {
                return Some(Envelope { command, kind, cost, player, connection, role, responder });
            }
            Err(refusal) => responder.refuse(refusal),
        }
        None
    }
}
