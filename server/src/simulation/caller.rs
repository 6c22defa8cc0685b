//! Who sent a command.

use ballpit_protocol::{PlayerId, Role, reply::MarkReason};

use crate::{history::Occasion, sandbox::Author, session::ConnectionId};

#[derive(Clone, Copy)]
pub struct Caller {
    pub player: PlayerId,
    pub connection: ConnectionId,
    pub role: Role,
    pub is_subscription: bool,
    /// The memory of the lists in the command, which history has to keep.
    pub input_bytes: usize,
}

impl Caller {
    pub fn occasion(self, reason: MarkReason) -> Occasion {
        Occasion { reason, name: None, by: Some((self.player, self.role)) }
    }

    pub fn author(self, extend: bool) -> Author {
        Author { player: self.player, role: self.role, extend }
    }
}
