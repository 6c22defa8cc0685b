//! Sockets: listening, HTTP and WebSocket connections. A host and a relay use them alike.

mod accept;
mod capacity;
mod connection;
mod http;
mod listener;
mod page;
mod sharing;

pub use self::{
    listener::{ListenOptions, Listener},
    page::PageFile,
    sharing::Sharing,
};
