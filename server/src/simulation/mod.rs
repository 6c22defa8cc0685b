//! The task that owns a room's sandbox. It runs on one of the pool's threads at a time.
//!
//! Other threads reach it through a [`SimulationHandle`]. `tick_loop` decides what runs when, and
//! `handlers` says what each command does to the [`Simulation`].

mod admin;
mod caller;
mod clock;
mod handle;
mod handlers;
mod listeners;
mod load_meter;
mod moderation;
mod players;
mod scheduler;
mod services;
mod state;
mod step_times;
mod tick_loop;

pub use self::{
    admin::{AdminCommand, AdminRequest},
    handle::SimulationHandle,
    services::Services,
    state::Simulation,
};
