//! The binary stream: each client is sent what it can show, from deltas that clients share.
//!
//! ```text
//! Hello, Welcome                                       on connecting
//! Terrain? PaintRow* Annotations? BallList? Baseline   the preamble: all but the motion
//! Backdrop? Region* Delta                              a snapshot, again and again
//! ```
//!
//! Each [`RawSnapshot`] of the world makes a new [`SnapshotHistory`]. A client's [`StreamSender`]
//! makes a [`Plan`] from its [`View`] and its link, and the history encodes that, once for all who
//! have the same. A [`SnapshotDecoder`] turns the result into a [`Snapshot`]. The format is private
//! to one [`RELEASE`]. `docs/protocol.md` explains the design.

mod annotations;
mod ball_list;
mod budget;
mod capacity;
mod capture;
mod compositor;
mod congestion;
mod cost_model;
mod decoder;
mod encoder;
mod entropy;
mod history;
mod layer;
mod message;
mod motion;
mod planes;
mod precision;
mod rate_control;
mod regions;
mod rotation;
mod sender;
mod snapshot;
mod view;

pub use self::{
    annotations::{Annotations, PartState, Table},
    ball_list::BallInfo,
    capture::{Poses, RawSnapshot},
    decoder::{SnapshotDecoder, Update},
    encoder::{Baseline, Encoded, Plan},
    history::SnapshotHistory,
    message::{DecodeError, Packet, StreamRequest},
    motion::{Flags, Motion, STEPS_PER_PIXEL, quantise},
    precision::Precision,
    rotation::{Rotation, STEPS_PER_TURN, quantise_angle},
    sender::{StreamSender, Transmit},
    snapshot::{Coverage, Cursor, RoomSettings, Snapshot, SnapshotHeader},
    view::{Area, View},
};

/// The WebSocket subprotocol that selects this stream. Commands and replies still travel beside
/// it, as text.
pub const SUBPROTOCOL: &str = "ballpit.v1";
/// The version and a fingerprint of this crate's code, like `0.1.0+1a2b3c4d`. Two builds can
/// exchange a stream only if theirs are equal. `build.rs` computes the fingerprint.
pub const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("PROTOCOL_FINGERPRINT"));
