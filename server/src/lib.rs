//! The authority: it owns the one true world, and serves it to everyone else.
//!
//! A command travels `connection` → `venue` → `simulation` → `sandbox`, and its effect returns
//! through `feed` to every connection. Nothing but the simulation's thread may touch the world,
//! and nothing that a client does may make that thread wait. Start at `startup`.

mod access;
mod authority;
mod connection;
mod feed;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod http;
mod listener;
mod metrics;
mod nats;
mod options;
pub mod presets;
mod sandbox;
mod simulation;
mod startup;
mod state_file;
mod terrain_watch;
mod venue;
mod vital;

pub use self::{
    http::PageFile,
    options::{HostOptions, RelayOptions},
    startup::{Server, Stopper},
};
