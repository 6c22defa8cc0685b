//! One connection's time in a room: sends its commands to its authority, and renders the replies.

use std::sync::Arc;

use ballpit_protocol::{
    CommandKind, ErrorCode, Refusal, Request, Role, command::Malformed, identity::Player,
};
use bytes::Bytes;
use tokio::{
    sync::{oneshot, watch},
    task,
};

use super::{
    message::{Envelope, JoinRequest, Joined, RoomMessage, Standing},
    reply_budget::is_large,
    response::{RenderedResponse, Responder, Response},
    room_handle::RoomHandle,
};

/// A message this long takes about a millisecond to parse.
pub const QUICK_MESSAGE_BYTES: usize = 64 << 10;

/// The connection leaves the room when this is dropped.
pub struct PlayerSession {
    pub room: Arc<RoomHandle>,
    pub joined: Joined,
    pub standing: watch::Receiver<Standing>,
}

impl PlayerSession {
    /// Gives none if the room's authority cannot be reached.
    pub async fn join(room: Arc<RoomHandle>, request: JoinRequest) -> Option<Self> {
        let (reply, joined) = oneshot::channel();
        room.authority.send(RoomMessage::Join { request, reply });
        let (joined, standing) = joined.await.ok()?;
        Some(Self { room, joined, standing })
    }

    pub fn player(&self) -> Player {
        self.standing.borrow().player.clone()
    }

    pub fn role(&self) -> Role {
        self.standing.borrow().player.role
    }

    /// While a long command is parsed, the runtime's other tasks move to another thread.
    pub fn parse(&self, message: &Bytes) -> Result<Request, Malformed> {
        let parse = || Request::parse_message(message, self.room.status.size().max_balls);
        if message.len() <= QUICK_MESSAGE_BYTES { parse() } else { task::block_in_place(parse) }
    }

    /// See [`Responder::is_subscription`].
    pub async fn execute(&self, request: Request, is_subscription: bool) -> RenderedResponse {
        let reference = request.reference.clone();
        let response = self.try_execute(request, is_subscription).await;
        response.unwrap_or_else(|refusal| RenderedResponse::refusal(reference, refusal))
    }

    async fn try_execute(
        &self,
        Request { command, reference, json_bytes }: Request,
        is_subscription: bool,
    ) -> Result<RenderedResponse, Refusal> {
        let Player { id: player, role, .. } = self.standing.borrow().player;
        let (connection, kind) = (self.joined.connection, command.kind());
        // The simulation has the last word, but nothing is spent on a command beyond the role.
        kind.permit(role, CommandKind::ALL)?;
        let (cost, budget) = (command.cost(&self.room.status.size()), &self.room.reply_budget);
        let cost = cost.read_from(json_bytes);
        let uses_budget = is_large(cost) && role < Role::Host;
        let reservation = if uses_budget { Some(budget.reserve(cost).await?) } else { None };

        let (channel, response) = oneshot::channel();
        let responder = Responder { reference, is_subscription, channel };
        let envelope = Envelope { command, kind, cost, player, connection, role, responder };
        self.room.authority.send(RoomMessage::Command(Box::new(envelope)));
        let Response { outcome, head, body, .. } = response.await.map_err(|_| outcome_unknown())?;

        let _permit = if uses_budget { budget.permit_to_render(cost).await } else { None };
        let body = body.await.ok_or_else(outcome_unknown)?;
        Ok(Response { outcome, head, body, reservation })
    }

    /// See [`RoomMessage::Interrupt`].
    pub fn interrupt(&self) {
        self.room.authority.send(RoomMessage::Interrupt(self.joined.connection));
    }
}

impl Drop for PlayerSession {
    fn drop(&mut self) {
        self.room.authority.send(RoomMessage::Leave(self.joined.connection));
    }
}

fn outcome_unknown() -> Refusal {
    Refusal::new(
        ErrorCode::Unavailable,
        "the room has closed or the link to its host failed, and it is unknown whether the command \
         applied: look before you send it again",
    )
}
