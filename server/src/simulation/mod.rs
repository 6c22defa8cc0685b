//! The task that owns a room's sandbox. It runs on one of the pool's threads at a time.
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
