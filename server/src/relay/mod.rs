//! Relays: further listeners for a host's rooms, joined to it through NATS.
//!
//! ```text
//! SUBJECT.overview               relay → host         asks whether a room exists, and how the host is
//! SUBJECT.hello                  relay → host         asks it to serve a room, and for a heartbeat now
//! SUBJECT.room.NAME.stream       host → every relay   the stream, already encoded, and a heartbeat
//! SUBJECT.room.NAME.host.EPOCH   relay → host         its clients' messages, and a heartbeat
//! SUBJECT.room.NAME.relay.ID     host → one relay     the responses
//! ```
//!
//! A room's subjects are in use only while some relay has clients in it. `directory` and `upstream`
//! are the relay's end, for all rooms and for one; `dispatch` and `host` are the host's.
//!
//! Core NATS delivers each message at most once, and one publisher's in order. So nothing is ever
//! sent twice: `framing` numbers what it sends, and the receiver finds out when something was lost.
//! An epoch names one run of a host, and an id one relay's connection to it.

mod admission;
mod directory;
pub mod dispatch;
mod framing;
mod host;
mod messages;
mod mirror;
mod nats;
mod upstream;

pub use self::{
    directory::RelayedRooms,
    nats::{Nats, NatsOptions},
};
