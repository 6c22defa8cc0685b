//! The world. `state` holds and reads it, `step` moves it, `edit` changes it, and `copy` and
//! `solver_state` save it.

mod copy;
mod edit;
mod parts;
mod solver_state;
mod state;
mod step;
mod upkeep;

pub use self::{copy::WorldCopy, state::World};
