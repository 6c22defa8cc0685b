//! The seam between the code that serves clients and whoever owns the world: the simulation in a
//! host, and the link to that host in a relay.

use std::num::NonZeroU32;

use ballpit_protocol::{
    PlayerId, Refusal, Request, Role,
    command::{Get, Ref},
    identity::Player,
    reply::Reply,
};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::access::{Denial, Visitor};

pub trait Authority: Send + Sync {
    /// Never blocks. A player has one question open at a time, which bounds every queue behind
    /// this. A reply that is dropped unanswered means that nobody knows what became of the input.
    fn submit(&self, input: Input);
}

pub enum Input {
    Admit {
        visitor: Visitor,
        reply: oneshot::Sender<Result<Role, Denial>>,
    },
    Join {
        name: Option<String>,
        role: Role,
        reply: oneshot::Sender<Joined>,
    },
    Ask {
        player: PlayerId,
        question: Question,
        reply: oneshot::Sender<Answer>,
    },
    /// The player may be gone: lets go of its ball and ends its `step`.
    Abandon(PlayerId),
    Leave(PlayerId),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Joined {
    pub player: Player,
    /// A snapshot stamped earlier than this, in µs, may predate the joining.
    pub not_before: u64,
    /// The host's, which a relay may only lower.
    pub rate_limit: NonZeroU32,
}

pub enum Question {
    Command(Request),
    /// The next event of a subscription.
    Sample(Get),
}

impl Question {
    pub fn reference(&self) -> Option<Ref> {
        match self {
            Self::Command(request) => request.reference.clone(),
            Self::Sample(_) => None,
        }
    }
}

/// A reply whose text is yet to be written: for a large world that takes far longer than a tick.
pub struct Answer {
    pub accepted: bool,
    write: Box<dyn FnOnce() -> String + Send>,
}

impl Answer {
    pub fn new(accepted: bool, write: impl FnOnce() -> String + Send + 'static) -> Self {
        Self { accepted, write: Box::new(write) }
    }

    pub fn refusal(reference: Option<Ref>, refusal: Refusal) -> Self {
        Self::new(false, || Reply::new(reference, Err(refusal)).to_json())
    }

    pub fn write(self) -> String {
        (self.write)()
    }
}
