//! The threads that all rooms share, for their simulations.
//!
//! A [`Task`] runs in short stretches, each of which says when the next is due. `run_queue` decides
//! what starts when, and `threads` runs it. A task that waits for nothing costs nothing.

mod run_queue;
mod threads;

pub use self::threads::{Next, Pool, Task, TaskHandle};
