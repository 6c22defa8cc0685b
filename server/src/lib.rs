//! The authoritative server: it owns each world, and serves it to everyone else.
//!
//! A command travels `net` → `session` → `simulation` → `sandbox`, and its effect returns through
//! `stream` to every connection. Nothing but a room's simulation may touch its world, and nothing
//! that a client does may make the simulation wait. Start reading at `process::server`.

mod access;
mod history;
mod lock;
mod metrics;
mod net;
mod pool;
mod process;
mod relay;
mod room;
mod sandbox;
mod session;
mod simulation;
mod storage;
mod stream;

pub use self::{
    net::PageFile,
    process::{HostOptions, Log, RelayOptions, Server, Stopper},
    sandbox::presets,
    storage::replace_file,
};
