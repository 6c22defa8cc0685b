//! Who makes a change.

use ballpit_protocol::{PlayerId, Role};

#[derive(Clone, Copy)]
pub struct Author {
    pub player: PlayerId,
    pub role: Role,
    /// Whether the change joins their last step, so that one `undo` takes back both.
    pub extend: bool,
}
