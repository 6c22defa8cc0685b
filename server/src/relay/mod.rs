//! Relays: further listeners for one room, joined to its host through NATS.
//!
//! ```text
//! SUBJECT.stream       host → every relay   the stream as it is already encoded, and a heartbeat
//! SUBJECT.hello        relay → any host     asks for a heartbeat now
//! SUBJECT.host.EPOCH   relay → host         its clients' messages, and a heartbeat
//! SUBJECT.relay.ID     host → one relay     the responses
//! ```
//!
//! Core NATS delivers each message at most once, and one publisher's in order. So nothing is ever
//! sent twice: `framing` numbers what it sends, and the receiver finds out when something was lost.
//! An epoch names one run of a host, and an id one relay's connection to it.

mod framing;
pub mod host;
mod messages;
mod mirror;
mod nats;
pub mod upstream;

pub use self::nats::{Nats, NatsOptions};
