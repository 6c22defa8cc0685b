//! The binary stream: one chain of snapshots, encoded once for every client.
//!
//! ```text
//! Hello, Welcome                              on connecting
//! Terrain? PaintRow* Annotations? BallList?   the sections that the client lacks
//! Keyframe
//! Delta, Delta, …                             each builds on the snapshot before it
//! ```
//!
//! A [`SnapshotEncoder`] turns each [`RawSnapshot`] of the world into a [`Snapshot`] and a delta. A
//! [`SnapshotDecoder`] rebuilds the same `Snapshot`, bit for bit. A [`SnapshotHistory`] holds what
//! brings any client up to the newest one, and a [`StreamSender`] says what a client is sent next.
//! The format is private to one [`RELEASE`].

mod annotations;
mod ball_list;
mod decoder;
mod encoder;
mod entropy;
mod history;
mod message;
mod motion;
mod pacer;
mod planes;
mod rotation;
mod sender;
mod snapshot;
mod view;

pub use self::{
    annotations::{Annotations, PartState, Table},
    ball_list::BallInfo,
    decoder::{SnapshotDecoder, Update},
    encoder::{Poses, RawSnapshot, SnapshotEncoder},
    history::SnapshotHistory,
    message::{DecodeError, Packet, StreamRequest},
    motion::{Flags, Motion, STEPS_PER_PIXEL, quantise},
    pacer::Pacer,
    rotation::{Rotation, STEPS_PER_TURN, quantise_angle},
    sender::{StreamSender, Transmit},
    snapshot::{Cursor, RoomSettings, Snapshot, SnapshotHeader},
    view::{Area, View},
};

/// The WebSocket subprotocol that selects this stream. Commands and replies still travel beside
/// it, as text.
pub const SUBPROTOCOL: &str = "ballpit.v1";
/// The version and a fingerprint of this crate's code, like `0.1.0+1a2b3c4d`. Two builds can
/// exchange a stream only if theirs are equal. `build.rs` computes the fingerprint.
pub const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("PROTOCOL_FINGERPRINT"));
