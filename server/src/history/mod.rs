//! Rewind: a room's past, as checkpoints of its sandbox and a log of what changed it since.
//!
//! The engine is deterministic, so replaying the `log` from a `checkpoint` gives any tick exactly.
//! The [`Timeline`] wraps the sandbox, so that nothing changes it unlogged. `marks` are checkpoints
//! that outlive the log, and the `budget` bounds the memory of all rooms together.

mod budget;
mod checkpoint;
mod log;
mod marks;
mod past;
mod timeline;

pub use self::{budget::HistoryBudget, marks::Occasion, timeline::Timeline};
