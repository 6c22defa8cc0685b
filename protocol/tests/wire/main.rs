//! The protocol from end to end, with no sockets and in virtual time.

mod codec;
mod fuzz;
mod link;
mod slow_links;
mod views;
mod world;
