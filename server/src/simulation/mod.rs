//! The one thread that owns a room's sandbox.
//!
//! Other threads reach it through a [`SimulationHandle`]. `tick_loop` decides what runs when, and
//! `handlers` says what each command does to the [`Simulation`].

mod clock;
mod handle;
mod handlers;
mod players;
mod scheduler;
mod state;
mod step_times;
mod tick_loop;

pub use self::{
    handle::SimulationHandle,
    state::{Simulation, SimulationConfig},
};
