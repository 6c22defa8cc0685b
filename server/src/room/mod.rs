//! The rooms that this process hosts, with the tasks and files that belong to each.
//!
//! A [`Room`] knows nothing of sockets, signals or other rooms. [`Rooms`] opens, finds, saves and
//! closes them.

mod autosave;
mod directory;
mod hosted;
mod record;
mod terrain_watcher;

pub use self::{
    directory::{Rooms, RoomsConfig},
    hosted::{Room, RoomConfig},
};
