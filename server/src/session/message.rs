//! What sessions send to a room's authority, and what comes back.

use std::num::NonZeroU32;

use ballpit_protocol::{
    Command, CommandKind, PlayerId, Refusal, Role, cost::Cost, identity::Player,
};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::response::Responder;
use crate::access::{Credentials, Denial};

pub trait Authority: Send + Sync {
    /// Never blocks. A player has one command open at a time, which bounds every queue behind
    /// this. If a reply channel is dropped unused, nobody knows what became of the message.
    fn send(&self, message: RoomMessage);
}

pub enum RoomMessage {
    Admit {
        credentials: Credentials,
        reply: oneshot::Sender<Result<Role, Denial>>,
    },
    Join {
        name: Option<String>,
        role: Role,
        reply: oneshot::Sender<Joined>,
    },
    Command(Box<Envelope>),
    /// The player may be gone, so their grab and their `step` end.
    Interrupt(PlayerId),
    Leave(PlayerId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    pub player: Player,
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
    pub role: Role,
    pub responder: Responder,
}

impl<C> Envelope<C> {
    /// Converts the command. If that fails, the sender gets the refusal.
    pub fn try_map<D>(self, convert: impl FnOnce(C) -> Result<D, Refusal>) -> Option<Envelope<D>> {
        let Self { command, kind, cost, player, role, responder } = self;
        match convert(command) {
            Ok(command) => return Some(Envelope { command, kind, cost, player, role, responder }),
            Err(refusal) => responder.refuse(refusal),
        }
        None
    }
}
