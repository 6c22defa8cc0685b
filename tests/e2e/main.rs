//! End-to-end tests: the real executable, over real sockets on loopback.

mod access;
mod cli;
mod commands;
mod examples;
mod harness;
mod limits;
mod manual;
mod nats;
mod presets;
mod proxy;
mod relay;
mod saving;
mod stream;
mod terrain;
