//! The world. `state` holds and reads it, `step` moves it, `edit` changes it, and `copy` and
//! `solver_state` save it.

mod copy;
mod drive;
mod edit;
mod parts;
mod report;
mod solver_state;
mod state;
mod step;
mod upkeep;

pub use self::{copy::WorldCopy, state::World};
