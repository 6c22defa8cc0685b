//! One player's time in a room: sends their commands to its authority, and renders the replies.

use std::sync::Arc;

use ballpit_protocol::{CommandKind, ErrorCode, Refusal, Request, Role, command::Malformed};
use bytes::Bytes;
use tokio::{sync::oneshot, task};

use super::{
    message::{Envelope, Joined, RoomMessage},
    reply_budget::is_large,
    response::{RenderedResponse, Responder, Response},
    room_handle::RoomHandle,
};

/// A message this long takes about a millisecond to parse.
pub const QUICK_MESSAGE_BYTES: usize = 64 << 10;

/// The player leaves the room when this is dropped.
pub struct PlayerSession {
    pub room: Arc<RoomHandle>,
    pub joined: Joined,
}

impl PlayerSession {
    /// Gives none if the room's authority cannot be reached.
    pub async fn join(room: Arc<RoomHandle>, name: Option<String>, role: Role) -> Option<Self> {
        let (reply, joined) = oneshot::channel();
        room.authority.send(RoomMessage::Join { name, role, reply });
        Some(Self { joined: joined.await.ok()?, room })
    }

    /// While a long command is parsed, the runtime's other tasks move to another thread.
    pub fn parse(&self, message: &Bytes) -> Result<Request, Malformed> {
        let parse = || Request::parse_message(message, self.room.status.size().max_balls);
        if message.len() <= QUICK_MESSAGE_BYTES { parse() } else { task::block_in_place(parse) }
    }

    /// See [`Responder::is_subscription`].
    pub async fn execute(&self, request: Request, is_subscription: bool) -> RenderedResponse {
        let reference = request.reference.clone();
        let outcome = self.try_execute(request, is_subscription).await;
        outcome.unwrap_or_else(|refusal| RenderedResponse::refusal(reference, refusal))
    }

    async fn try_execute(
        &self,
        Request { command, reference }: Request,
        is_subscription: bool,
    ) -> Result<RenderedResponse, Refusal> {
        let (player, role, kind) = (self.joined.player.id, self.joined.player.role, command.kind());
        // The simulation has the last word, but nothing is spent on a command beyond the role.
        kind.permit(role, CommandKind::ALL)?;
        let (cost, budget) = (command.cost(&self.room.status.size()), &self.room.reply_budget);
        let uses_budget = is_large(cost) && role < Role::Host;
        let reservation = if uses_budget { Some(budget.reserve(cost).await?) } else { None };

        let (channel, response) = oneshot::channel();
        let responder = Responder { reference, is_subscription, channel };
        let envelope = Envelope { command, kind, cost, player, role, responder };
        self.room.authority.send(RoomMessage::Command(Box::new(envelope)));
        let Response { accepted, head, body, .. } =
            response.await.map_err(|_| outcome_unknown())?;

        let _permit = if uses_budget { budget.permit_to_render(cost).await } else { None };
        let body = body.await.ok_or_else(outcome_unknown)?;
        Ok(Response { accepted, head, body, reservation })
    }

    /// See [`RoomMessage::Interrupt`].
    pub fn interrupt(&self) {
        self.room.authority.send(RoomMessage::Interrupt(self.joined.player.id));
    }
}

impl Drop for PlayerSession {
    fn drop(&mut self) {
        self.room.authority.send(RoomMessage::Leave(self.joined.player.id));
    }
}

fn outcome_unknown() -> Refusal {
    Refusal::new(
        ErrorCode::Unavailable,
        "the link to the host failed, and it is unknown whether the command applied: \
         look before you send it again",
    )
}
