//! The files that a server keeps, none of which is ever seen half written.

mod atomic_file;
mod recovery;
mod room_folder;
mod state_file;

pub use self::{
    atomic_file::{AtomicFile, replace_file},
    recovery::Recovery,
    room_folder::RoomFolder,
    state_file::StateFile,
};
