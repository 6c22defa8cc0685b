//! Gives a visitor a role, or turns them away.

use ballpit_protocol::Role;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

/// This has no `Debug`, so that its token cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub token: Option<String>,
    /// Whether the request comes straight from a program of the user who runs this process, and
    /// not through a proxy or from a foreign page.
    pub is_own_user: bool,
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
pub struct Policy {
    /// Whether the user who runs the server is host without a token.
    pub own_user: bool,
    pub tokens: Vec<(Role, String)>,
    /// The role of visitors who have no token, if they are admitted.
    pub public: Option<Role>,
}

impl Policy {
    pub fn admit(&self, credentials: &Credentials) -> Result<Role, Denial> {
        if self.own_user && credentials.is_own_user {
            return Ok(Role::Host);
        }
        let Some(offered) = &credentials.token else {
            let advice = if self.own_user {
                "only the user who started this server gets in without a token: use the link that \
                 it printed. To let others in, start it with --bind 0.0.0.0:7878, or behind a \
                 proxy with --public-url"
            } else {
                "a token is needed: use an invite link, --token or BALLPIT_TOKEN"
            };
            return self.public.ok_or_else(|| Denial::new(401, advice));
        };
        let matching =
            self.tokens.iter().filter(|(_, t)| t.as_bytes().ct_eq(offered.as_bytes()).into());
        let role = matching.map(|(role, _)| *role).min();
        role.map(|role| role.max(self.public.unwrap_or(role)))
            .ok_or_else(|| Denial::new(401, "that token is wrong: ask for a new invite link"))
    }

    pub fn host_token(&self) -> Option<&str> {
        self.tokens.iter().find(|(role, _)| *role == Role::Host).map(|(_, token)| token.as_str())
    }
}
