//! The commands that reach beyond one simulation, which it checks and then passes to the server.

use ballpit_protocol::{
    Refusal, Tick,
    command::{CloseRoom, InviteOptions, Share},
    identity::RoomName,
};

use crate::{
    access::Digest,
    sandbox::DecodedScene,
    session::{Deferred, Responder},
};

pub enum AdminCommand {
    OpenRoom {
        name: RoomName,
        scene: Deferred<Result<DecodedScene, Refusal>>,
        paused: Option<bool>,
    },
    CloseRoom(CloseRoom),
    Rooms,
    /// The holder of this key is no longer a host of `main`, which every other room must learn.
    Demote(Digest),
    Invite(InviteOptions),
    Share(Share),
}

pub struct AdminRequest {
    pub command: AdminCommand,
    /// The room that it was sent in, and that room's tick.
    pub room: RoomName,
    pub tick: Tick,
    /// Who sent it, for the log.
    pub sender: String,
    pub responder: Responder,
}
