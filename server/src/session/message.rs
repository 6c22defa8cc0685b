//! What sessions send to a room's authority, and what comes back.

use std::num::NonZeroU32;

use ballpit_protocol::{
    Command, CommandKind, PlayerId, Refusal, Role, Tick,
    command::Ref,
    cost::Cost,
    identity::Player,
    reply::{BallList, Event, EventKind, Reply, ReplyBody},
};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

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

/// Work that is left for another thread, because for a large world it takes longer than a tick.
pub type Deferred<T> = Box<dyn FnOnce() -> T + Send>;

/// A reply or an event whose text is yet to be written.
pub struct Response {
    pub accepted: bool,
    pub text: Deferred<String>,
}

/// The way back to the sender of one command.
pub struct Responder {
    pub reference: Option<Ref>,
    /// Whether the command is the `get` behind a subscription, which is answered with an event.
    pub is_subscription: bool,
    pub channel: oneshot::Sender<Response>,
}

impl Responder {
    pub fn accept(mut self, tick: Tick, body: Deferred<ReplyBody>) {
        let (reference, is_subscription) = (self.reference.take(), self.is_subscription);
        self.respond(true, move || match body() {
            ReplyBody::Balls(BallList { balls }) if is_subscription => {
                Event { event: EventKind::Snapshot, tick, balls }.to_json()
            }
            body => Reply::new(reference, Ok((tick, body))).to_json(),
        });
    }

    pub fn refuse(mut self, refusal: Refusal) {
        let reference = self.reference.take();
        self.respond(false, || Reply::new(reference, Err(refusal)).to_json());
    }

    pub fn respond(self, accepted: bool, text: impl FnOnce() -> String + Send + 'static) {
        // The sender may have left.
        let _ = self.channel.send(Response { accepted, text: Box::new(text) });
    }
}
