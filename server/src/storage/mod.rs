//! The files that a server keeps, none of which is ever seen half written.

mod atomic_file;
mod recovery;
mod state_file;

pub use self::{
    atomic_file::{AtomicFile, replace_file},
    recovery::Recovery,
    state_file::StateFile,
};
