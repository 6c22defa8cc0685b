//! Answers the commands that concern the whole server: its rooms, its invites and its sockets.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    ErrorCode, Refusal,
    command::{CloseRoom, Share},
    cost::Cost,
    identity::RoomName,
    reply::{Invites, ReplyBody, RoomList},
};
use tokio::{sync::mpsc, task, time};

use crate::{
    access::{self, LocalHostGuard, SandboxId},
    net::Sharing,
    room::{Room, Rooms},
    session::share,
    simulation::{AdminCommand, AdminRequest},
};

/// A host who closes the room that they are in has this long to get the reply.
const LAST_REPLY: Duration = Duration::from_millis(200);

pub struct Admin {
    pub rooms: Arc<Rooms>,
    pub sharing: Sharing,
    /// What the tokens of `main` are kept under.
    pub id: SandboxId,
    pub local_host: Option<LocalHostGuard>,
    /// Whether flags gave any of those tokens.
    pub has_given_tokens: bool,
}

impl Admin {
    /// Answers one request at a time, until `stop`.
    pub async fn run(
        mut self,
        mut requests: mpsc::UnboundedReceiver<AdminRequest>,
        stop: impl Future<Output = ()>,
    ) {
        let mut stop = std::pin::pin!(stop);
        loop {
            let AdminRequest { command, room, tick, sender, responder } = tokio::select! {
                biased;
                () = &mut stop => return,
                Some(request) = requests.recv() => request,
            };
            match self.execute(command, &room, &sender).await {
                Ok(body) => responder.accept(tick, share(Box::new(|| body), Cost::default())),
                Err(refusal) => responder.refuse(refusal),
            }
        }
    }

    async fn execute(
        &mut self,
        command: AdminCommand,
        here: &RoomName,
        sender: &str,
    ) -> Result<ReplyBody, Refusal> {
        let room = self.rooms.get(here);
        let room = room.ok_or_else(|| Refusal::new(ErrorCode::NotFound, "this room has closed"))?;
        Ok(match command {
            AdminCommand::OpenRoom { name, scene, paused } => {
                let opened = self.rooms.open(name.clone(), scene, paused).await?;
                tracing::info!("{here}: {sender} sent open_room for {name}");
                self.invites(&name, &opened)
            }
            AdminCommand::CloseRoom(CloseRoom { name, discard }) => {
                let closed = self.rooms.close(&name, discard == Some(true)).await?;
                tracing::info!("{here}: {sender} sent close_room for {name}");
                if name == *here {
                    tokio::spawn(async move {
                        time::sleep(LAST_REPLY).await;
                        drop(closed);
                    });
                }
                ReplyBody::Done {}
            }
            AdminCommand::Demote(key) => {
                self.rooms.demote(&key);
                ReplyBody::Done {}
            }
            AdminCommand::Rooms => ReplyBody::Rooms(RoomList { rooms: self.rooms.list() }),
            AdminCommand::Invite(options) => {
                if options.renew == Some(true) {
                    tracing::info!("{here}: {sender} renewed the invites");
                    if let Err(error) = self.renew(here, &room).await {
                        tracing::error!(
                            "the old invites will work again after a restart: {error:#}"
                        );
                    }
                }
                self.invites(here, &room)
            }
            AdminCommand::Share(options) => {
                self.share(options, sender)?;
                self.invites(here, &room)
            }
        })
    }

    fn invites(&self, name: &RoomName, room: &Room) -> ReplyBody {
        let invites = access::links(&room.gate.invite_tokens(), &self.sharing.base_url(), name);
        ReplyBody::Invites(Invites { invites, shared: self.sharing.is_shared() })
    }

    /// The old tokens end even if the new ones cannot be kept.
    async fn renew(&mut self, name: &RoomName, room: &Room) -> anyhow::Result<()> {
        let tokens = access::complete_tokens(Default::default());
        // A private server that is not shared just now only keeps them, for when it is.
        if !room.gate.invite_tokens().is_empty() {
            room.gate.set_invite_tokens(tokens.clone());
        }
        if name.is_main() {
            if self.has_given_tokens {
                tracing::warn!(
                    "tokens that flags give will work again after a restart: change them"
                );
            }
            task::block_in_place(|| {
                if let Some(guard) = self.local_host.as_mut().filter(|_| !self.sharing.is_private) {
                    guard.set_token(&tokens)?;
                }
                self.id.keep_tokens(&tokens)
            })?;
        }
        room.save().await
    }

    fn share(&mut self, Share { bind, stop }: Share, sender: &str) -> Result<(), Refusal> {
        let unavailable = |error| Refusal::new(ErrorCode::Unavailable, format!("{error:#}"));
        let main = self.rooms.get(&RoomName::main()).filter(|_| self.sharing.is_private);
        if stop == Some(true) {
            self.sharing.stop();
            main.inspect(|main| main.gate.set_invite_tokens(Vec::new()));
            tracing::info!("{sender} stopped sharing the server");
        } else if self.sharing.is_shared() == Some(false) {
            let tokens = main.as_ref().map(|_| task::block_in_place(|| self.id.shared_tokens()));
            let tokens = tokens.transpose().map_err(unavailable)?;
            let address = self.sharing.start(bind).map_err(unavailable)?;
            if let Some((main, tokens)) = main.zip(tokens) {
                main.gate.set_invite_tokens(tokens);
            }
            tracing::info!("{sender} shared the server, which now also listens on {address}");
        }
        Ok(())
    }
}
