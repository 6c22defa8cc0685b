//! Who sent a command.

use ballpit_protocol::{PlayerId, Role};

use crate::{sandbox::Author, session::ConnectionId};

#[derive(Clone, Copy)]
pub struct Caller {
    pub player: PlayerId,
    pub connection: ConnectionId,
    pub role: Role,
    pub is_subscription: bool,
}

impl Caller {
    pub fn author(self, extend: bool) -> Author {
        Author { player: self.player, role: self.role, extend }
    }
}
