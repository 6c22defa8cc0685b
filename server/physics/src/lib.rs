//! Ballpit's engine: discs that bounce, roll and come to rest among walls and pixel terrain.
//!
//! It must never do I/O or read a clock, and it trusts its input to be finite and within Ballpit's
//! limits. The same calls give the same bits on any number of threads, at any vector width, and on
//! x86-64 and ARM alike, so it calls no function of the platform's maths library but `sqrt`.
//!
//! Start at [`World::step`]. The `broad_phase` sorts the balls into a grid. The `event_solver`
//! moves free balls from one time of impact to the next, and the `contact_solver` moves those in
//! lasting contact. Units are pixels, seconds and radians, with y down.

mod ball;
mod ball_table;
mod body;
mod boundary;
mod broad_phase;
mod buffer;
mod capsule;
mod capsule_tree;
mod contact_cache;
mod contact_solver;
mod drag;
mod event;
mod event_solver;
mod impact;
mod motion_cost;
mod parabola;
mod parts;
mod placement;
mod sample;
mod settings;
mod sleepers;
mod span;
mod stage;
mod terrain;
mod tolerances;
mod workers;
mod world;

pub use ball::Ball;
pub use body::Totals;
pub use boundary::WallImpulse;
pub use contact_solver::EnergyCorrection;
pub use event::{Event, EventKind};
pub use motion_cost::MotionCost;
pub use parts::{Link, LinkEnd, LinkKind, Part, PartId, Wall, Zone, ZoneContents};
pub use placement::{NoRoom, Placement};
pub use settings::{Collision, Settings};
pub use stage::Stage;
pub use terrain::Tile;
pub use tolerances::{MAX_SPEED, MAX_SPIN, TICK};
pub use workers::{Progress, Workers};
pub use world::{World, WorldCopy};
