//! Gives a visitor a role, or turns them away.

use ballpit_protocol::{Role, identity::RoomName};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::secret::Digest;

/// This has no `Debug`, so that its secrets cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub token: Option<String>,
    pub key: Option<String>,
    /// Whether the request comes straight from a program of the user who runs this process, and
    /// not through a proxy or from a foreign page.
    pub is_own_user: bool,
}

/// What a visitor was admitted as, with which they then join.
#[derive(Clone, Serialize, Deserialize)]
pub struct Admission {
    /// What their token gives them.
    pub granted: Role,
    /// What they will be, given what the room remembers of them.
    pub role: Role,
    /// Whether they are a host of `main` who is entering another room.
    pub is_visiting_host: bool,
    pub key: Option<Digest>,
    pub token: Option<Digest>,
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

    /// With no `name`, it was not one that a room can have.
    pub fn no_such_room(name: Option<&RoomName>) -> Self {
        let which = name.map_or("of that name".to_owned(), |name| format!("named {name}"));
        Self::new(
            404,
            format!("there is no room {which}: it may have closed, so ask for a new link"),
        )
    }

    pub fn no_host() -> Self {
        Self::new(503, "this relay cannot reach its host")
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

    /// A private server's first token is for its own user, and is no invite.
    pub(super) fn invite_tokens(&self) -> &[(Role, String)] {
        self.tokens.get(usize::from(self.own_user)..).unwrap_or_default()
    }

    pub(super) fn set_invite_tokens(&mut self, tokens: Vec<(Role, String)>) {
        self.tokens.truncate(self.own_user.into());
        self.tokens.extend(tokens);
    }

    /// This differs for a policy that admits others.
    pub(super) fn digest(&self) -> Digest {
        let parts = (self.own_user, &self.tokens, self.public);
        Digest::of(&serde_json::to_string(&parts).expect("it has no maps"))
    }
}
