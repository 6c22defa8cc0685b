//! Who gets in, and as what.
//!
//! An [`OriginCheck`] judges how a request reached this process. A [`Policy`] judges who is asking,
//! and a relay asks its host's as well as its own. Each room's [`Gate`] joins its policy to its
//! roster, which knows people by their keys.

mod appearance;
mod gate;
mod invite;
mod options;
mod origin;
mod policy;
mod roster;
mod secret;
mod socket_owner;
mod tokens;

pub use self::{
    gate::{Gate, SavedGate},
    invite::{announce, base_url, links, outward_address},
    options::AccessOptions,
    origin::OriginCheck,
    policy::{Admission, Credentials, Denial, Policy},
    roster::Member,
    secret::Digest,
    socket_owner::Endpoints,
    tokens::{LocalHostGuard, SandboxId, complete_tokens, host_policy, relay_policy},
};
