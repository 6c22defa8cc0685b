//! The protocol from end to end, with no sockets and in virtual time.

mod codec;
mod fuzz;
mod pacing;
mod world;
