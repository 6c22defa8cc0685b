//! How a listener finds a room by its name, in a host or in a relay.

use std::sync::Arc;

use ballpit_protocol::identity::RoomName;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::room_handle::RoomHandle;
use crate::access::Denial;

pub trait Directory: Send + Sync {
    /// A relay carries the room for as long as the handle is held.
    fn find(&self, name: RoomName) -> BoxFuture<'_, Result<Arc<RoomHandle>, Denial>>;

    /// Describes the whole host, if it has a room of this name.
    fn overview(&self, name: RoomName) -> BoxFuture<'_, Result<Overview, Denial>>;

    /// Closes every connection, now and later, because the server is stopping.
    fn disconnect_all(&self);
}

#[derive(Serialize, Deserialize)]
pub struct Overview {
    /// Whether the simulation of `main` is running.
    pub is_alive: bool,
    pub rooms: usize,
    pub balls: usize,
    pub history_bytes: usize,
}
