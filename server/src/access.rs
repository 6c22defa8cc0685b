//! Who gets in, and as what.
//!
//! A [`Gate`] judges how a request arrived at this process. A [`Policy`] judges who is asking; a
//! relay asks its host's as well as its own.

mod gate;
mod invite;
mod tokens;

use ballpit_protocol::Role;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

pub use self::{
    gate::Gate,
    invite::{announce, invites},
    tokens::{Card, given_tokens, host_tokens},
};

/// Has no `Debug`, so that its token cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Visitor {
    pub token: Option<String>,
    /// On this machine, asking for it by a loopback name, not through a proxy or a foreign page.
    pub local: bool,
}

/// An HTTP status, and words for whoever was turned away.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub status: u16,
    pub message: String,
}

impl Denial {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

#[derive(Clone)]
pub enum Policy {
    /// Anyone on this machine, as host.
    Local,
    Tokens {
        tokens: Vec<(Role, String)>,
        public: Option<Role>,
    },
}

impl Policy {
    pub fn admit(&self, visitor: &Visitor) -> Result<Role, Denial> {
        match (self, &visitor.token) {
            (Self::Local, _) if visitor.local => Ok(Role::Host),
            (Self::Local, _) => Err(Denial::new(
                401,
                "the host admits only its own machine: start it with --public or with tokens",
            )),
            (Self::Tokens { tokens, public }, Some(offered)) => {
                let matching =
                    tokens.iter().filter(|(_, t)| t.as_bytes().ct_eq(offered.as_bytes()).into());
                let role = matching.map(|(role, _)| *role).min();
                role.map(|role| role.max(public.unwrap_or(role))).ok_or_else(|| {
                    Denial::new(401, "that token is wrong: ask for a new invite link")
                })
            }
            (Self::Tokens { public, .. }, None) => public.ok_or_else(|| {
                Denial::new(401, "a token is needed: use an invite link, --token or BALLPIT_TOKEN")
            }),
        }
    }

    pub fn tokens(&self) -> &[(Role, String)] {
        match self {
            Self::Local => &[],
            Self::Tokens { tokens, .. } => tokens,
        }
    }
}
