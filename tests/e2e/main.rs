//! End-to-end tests: the real executable, over real sockets on loopback.

mod access;
mod air;
mod arrays;
#[cfg(target_os = "linux")]
mod as_root;
mod browser;
mod chromium;
mod cli;
mod commands;
mod events;
mod examples;
mod firefox;
mod harness;
mod limits;
mod manual;
mod nats;
mod parts;
mod people;
mod phone;
mod presets;
mod proxy;
#[cfg(target_os = "linux")]
mod recovery;
mod relay;
mod rewind;
mod rooms;
mod saving;
mod screen;
mod stream;
mod terrain;
mod undo;
mod window;
