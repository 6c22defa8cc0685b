//! Admission to one room, by its tokens and by what it remembers of a visitor's key.

use std::sync::{Arc, Mutex, MutexGuard};

use ballpit_protocol::Role;
use serde::{Deserialize, Serialize};

use super::{
    policy::{Admission, Credentials, Denial, Policy},
    roster::{Member, Roster},
    secret::Digest,
};
use crate::lock::lock;

/// Handshakes consult it directly, so that they never wait for a tick.
pub struct Gate {
    policy: Mutex<Policy>,
    roster: Mutex<Roster>,
    /// The gate of `main`, whose hosts are hosts here too. `main` itself has none.
    main: Option<Arc<Gate>>,
}

/// What a gate keeps across a restart, apart from its tokens.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedGate {
    locked: bool,
    /// The tokens by which the members got their roles.
    tokens_digest: Option<Digest>,
    members: Vec<Member>,
}

impl Gate {
    pub fn new(policy: Policy, mut saved: SavedGate, main: Option<Arc<Gate>>) -> Arc<Self> {
        // Changing the tokens between two runs must end what the old ones gave.
        if saved.tokens_digest != Some(policy.digest()) {
            saved.members.iter_mut().for_each(Member::lapse);
        }
        let roster = Roster::restore(saved.members, saved.locked);
        Arc::new(Self { policy: Mutex::new(policy), roster: Mutex::new(roster), main })
    }

    pub fn to_saved(&self) -> SavedGate {
        let (policy, roster) = (lock(&self.policy), self.roster());
        let members = roster.to_saved();
        let tokens_digest = (!members.is_empty()).then(|| policy.digest());
        SavedGate { locked: roster.is_locked(), tokens_digest, members }
    }

    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        lock(&self.roster)
    }

    pub fn invite_tokens(&self) -> Vec<(Role, String)> {
        lock(&self.policy).invite_tokens().to_vec()
    }

    /// Ends the old invites, but for those who are here.
    pub fn set_invite_tokens(&self, tokens: Vec<(Role, String)>) {
        let mut policy = lock(&self.policy);
        policy.set_invite_tokens(tokens);
        self.roster().renew();
    }

    pub fn admit(&self, credentials: &Credentials) -> Result<Admission, Denial> {
        let in_main = self.main.as_ref().and_then(|main| main.admit(credentials).ok());
        let is_visiting_host = in_main.is_some_and(|admission| admission.role == Role::Host);
        let [key, token] =
            [&credentials.key, &credentials.token].map(|secret| secret.as_deref().map(Digest::of));

        let verdict = lock(&self.policy).admit(credentials);
        let roster = self.roster();
        let member = key.as_ref().and_then(|key| roster.find(key));
        if member.is_some_and(Member::is_kicked) {
            return Err(Denial::new(403, "a host has removed you from this room"));
        }
        let is_kept = member.zip(token.as_ref()).is_some_and(|(it, token)| it.has_kept(token));
        let granted = match verdict {
            Err(_) if is_visiting_host || is_kept => Role::Viewer,
            verdict => verdict?,
        };
        let role = match member {
            Some(member) => member.role_with(granted, is_visiting_host),
            None if is_visiting_host => Role::Host,
            None => granted,
        };
        Ok(Admission { granted, role, is_visiting_host, key, token })
    }
}
