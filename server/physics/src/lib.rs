//! Ballpit's engine: frictionless discs that bounce and come to rest among walls and pixel terrain.
//!
//! It does no I/O, reads no clock and trusts its input to be finite and within Ballpit's limits.
//! The same calls give the same bits on any number of threads and at any vector width.
//!
//! Start at [`World::step`]. It sorts the balls into a `grid`, lets those in `flight` meet at their
//! exact times of impact, and hands those that press on each other to the `crowd` solver.
//! Units are pixels and seconds, with y down.

mod ball;
mod buffer;
mod crowd;
mod discs;
mod enclosure;
mod flight;
mod grid;
mod liveliness;
mod placement;
mod settings;
mod sieve;
mod span;
mod terrain;
mod tolerances;
mod workers;
mod world;

pub use ball::Ball;
pub use enclosure::WallImpulse;
pub use liveliness::Liveliness;
pub use placement::{NoRoom, Placement};
pub use settings::{Collision, Settings};
pub use terrain::Tile;
pub use tolerances::{MAX_SPEED, TICK};
pub use workers::Workers;
pub use world::{BallsCopy, Totals, World};
