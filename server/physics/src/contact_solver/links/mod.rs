//! Rods, ropes and springs in the contact solver. They are solved after the contacts of a substep.

mod chain;
mod chain_set;
mod energy;
mod linked_balls;
mod solver;
mod tethers;

pub use self::{
    solver::LinkSolver,
    tethers::{Tether, Tethers, drop_pairs_held_apart},
};
