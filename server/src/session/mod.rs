//! The way in: a player's session with a room, whoever runs that room.
//!
//! Connections and relays talk to a [`RoomHandle`]. Behind it is an [`Authority`], which is the
//! simulation in a host, and the link to that host in a relay.

mod close_reason;
mod directory;
mod message;
mod player_session;
mod reply_budget;
mod response;
mod room_handle;
mod status;

pub use self::{
    close_reason::CloseReason,
    directory::{Directory, Overview},
    message::{
        Authority, ConnectionId, Envelope, JoinReply, JoinRequest, Joined, RoomMessage, Standing,
    },
    player_session::{PlayerSession, QUICK_MESSAGE_BYTES},
    reply_budget::ReplyBudget,
    response::{Deferred, RenderedResponse, Responder, SharedBody, share},
    room_handle::RoomHandle,
    status::RoomStatus,
};
