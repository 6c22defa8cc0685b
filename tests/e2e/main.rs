//! End-to-end tests: the real executable, over real sockets on loopback.

mod access;
mod cli;
mod commands;
mod harness;
mod limits;
mod nats;
mod presets;
mod relay;
mod saving;
mod stream;
mod terrain;
