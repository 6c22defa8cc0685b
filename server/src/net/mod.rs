//! Sockets: listening, HTTP and WebSocket connections. A host and a relay use them alike.

mod accept;
mod connection;
mod http;
mod listener;
mod page;

pub use self::{
    listener::{ListenOptions, Listener},
    page::PageFile,
};
