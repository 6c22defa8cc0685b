//! End-to-end tests: the real executable, over real sockets on loopback.

mod access;
mod browser;
mod chromium;
mod cli;
mod commands;
mod examples;
mod firefox;
mod harness;
mod limits;
mod manual;
mod nats;
mod phone;
mod presets;
mod proxy;
mod relay;
mod saving;
mod screen;
mod stream;
mod terrain;
mod window;
