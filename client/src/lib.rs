//! Ballpit's clients: the window, and the commands that run without one.
//!
//! A client never simulates. It sends commands, and shows what the server's stream says. Start at
//! `headless` for the command line and at `window` for the graphical client.

#[cfg(not(target_arch = "wasm32"))]
pub mod address;
#[cfg(test)]
mod fixture;
#[cfg(not(target_arch = "wasm32"))]
pub mod headless;
pub mod playback;
pub mod session;
#[cfg(not(target_arch = "wasm32"))]
pub mod socket;
pub mod window;
