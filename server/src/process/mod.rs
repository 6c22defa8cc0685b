//! What there is one of in a process: its flags, its runtime, its signals and its allocator.

mod admin;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod first_scene;
mod log;
mod options;
mod server;
mod signals;

pub use self::{
    log::Log,
    options::{HostOptions, RelayOptions},
    server::{Server, Stopper},
};
