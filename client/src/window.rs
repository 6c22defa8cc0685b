//! The window, on the desktop and in the browser.
//!
//! ```text
//! link ──events──▶ Session ──▶ App::frame ──shapes──▶ Renderer
//!   ▲                 │            ▲
//!   └────commands─────┘          Input
//! ```
//!
//! [`App`] is all of the behaviour, and touches neither the screen nor the network. What differs
//! between the desktop and the browser is in the one `platform` module that is compiled.

mod action;
mod app;
mod batch;
mod camera;
mod event_loop;
mod files;
mod history;
mod input;
mod measurements;
mod panel;
mod parts;
#[cfg_attr(target_arch = "wasm32", path = "window/browser.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "window/desktop.rs")]
mod platform;
mod platform_request;
mod query;
mod render;
mod spin_marks;
mod terrain;
#[cfg(test)]
mod tests;
mod tools;
mod trails;
mod ui;
mod units;
mod velocities;
mod world;

pub use self::{
    app::{App, FrameOutput},
    batch::Batch,
    platform::*,
};
