//! The binary stream: one chain of snapshots, encoded once for every client.
//!
//! ```text
//! Hello, Welcome                              on connecting
//! Terrain? PaintRow* Roster? Key              a keyframe: the parts that the client lacks
//! Delta, Delta, …                             each builds on the snapshot before it
//! ```
//!
//! An [`Encoder`] turns each [`View`] of the world into a [`Picture`] and a delta. A [`Replica`]
//! rebuilds the same `Picture`, bit for bit. An [`Edition`] brings any client up to one, and a
//! [`Pacer`] says when a client is ready for more. The format is private to one release.

mod edition;
mod encoder;
mod entropy;
mod message;
mod motion;
mod pacer;
mod picture;
mod planes;
mod replica;
mod roster;

pub use self::{
    edition::Edition,
    encoder::{Encoder, Sighting, View},
    message::{DecodeError, Packet, Signal},
    motion::{Flags, Motion, STEPS_PER_PIXEL, quantise},
    pacer::Pacer,
    picture::{Cursor, Head, Picture, Stage},
    replica::{Replica, Update},
    roster::Look,
};

/// The WebSocket subprotocol that selects this stream. Commands and replies still travel beside
/// it, as text.
pub const SUBPROTOCOL: &str = "ballpit.v1";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
