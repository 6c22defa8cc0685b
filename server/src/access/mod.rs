//! Who gets in, and as what.
//!
//! An [`OriginCheck`] judges how a request reached this process. A [`Policy`] judges who is asking,
//! and a relay asks its host's as well as its own.

mod invite;
mod options;
mod origin;
mod policy;
mod socket_owner;
mod tokens;

pub use self::{
    invite::{announce, links},
    options::AccessOptions,
    origin::OriginCheck,
    policy::{Credentials, Denial, Policy},
    socket_owner::Endpoints,
    tokens::{LocalHostGuard, SandboxId, host_policy, relay_policy},
};
