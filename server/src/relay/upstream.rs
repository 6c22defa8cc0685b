//! The relay's end: stands in for the simulation, by passing each message to the host.

use std::{
    collections::{HashMap, HashSet},
    future,
    sync::Arc,
    time::Instant,
};

use anyhow::Result;
use async_nats::Subscriber;
use ballpit_protocol::{
    ErrorCode, PlayerId, Refusal, Request, Role, cost::RoomSize, stream::RELEASE,
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::{mpsc, oneshot},
    time,
};

use super::{
    framing::{Fragment, Fragmenter, Reassembler},
    messages::{Broadcast, HEARTBEAT, MAX_MISSED_HEARTBEATS, ToHost, ToRelay, heartbeat_timer},
    mirror::Mirror,
    nats::{Nats, Route},
};
use crate::{
    access::{Credentials, Denial, Policy},
    session::{
        Authority, CloseReason, Envelope, Joined, RenderedResponse, ReplyBudget, Responder,
        RoomHandle, RoomMessage, RoomStatus,
    },
    stream::Feed,
};

/// Clients are kept, with a still world, until the host has missed this many heartbeats: 10 s.
const GIVE_UP_AFTER: u32 = 25;
/// Another host on the subject takes over from one that has missed this many heartbeats.
const REPLACE_AFTER: u32 = 3;

impl Authority for mpsc::UnboundedSender<RoomMessage> {
    fn send(&self, message: RoomMessage) {
        let _ = Self::send(self, message);
    }
}

/// Waits a moment for the host, so that the first client need not be turned away.
pub async fn start(nats: Nats, policy: Policy) -> Result<Arc<RoomHandle>> {
    let (authority, messages) = mpsc::unbounded_channel();
    let status = Arc::new(RoomStatus::new(RoomSize::default(), Instant::now()));
    let room = RoomHandle::new(authority, Feed::default(), status, Arc::new(ReplyBudget::new()));
    let broadcasts = nats.subscribe(Route::Stream).await?;
    nats.client.publish(nats.subject(Route::Hello), Bytes::new()).await?;
    let (mut feed, subject) = (room.feed.subscribe(), nats.prefix.clone());
    let upstream = Upstream { nats, policy, room: room.clone(), host: None, warned_of: None };
    tokio::spawn(upstream.run(broadcasts, messages));
    let first_snapshot = feed.wait_for(Option::is_some);
    if time::timeout(HEARTBEAT * MAX_MISSED_HEARTBEATS, first_snapshot).await.is_err() {
        tracing::warn!("waiting for a host on the subject {subject}: `ballpit serve --nats URL`");
    }
    Ok(room)
}

struct Upstream {
    nats: Nats,
    policy: Policy,
    room: Arc<RoomHandle>,
    host: Option<HostConnection>,
    /// The last host that could not be followed, so that the log says so once.
    warned_of: Option<u64>,
}

/// This relay's link to one run of the host. When it ends, so does every client's connection.
struct HostConnection {
    epoch: u64,
    broadcasts: Reassembler,
    last_broadcast: Instant,
    mirror: Mirror,
    inbox: Subscriber,
    responses: Reassembler,
    /// How many of this relay's heartbeats have passed since the host last responded to it.
    missed_heartbeats: u32,
    /// A task sends these, so that a full connection to NATS holds up nothing else.
    outbox: mpsc::UnboundedSender<(ToHost, String)>,
    calls: HashMap<u64, Call>,
    next_call: u64,
    players: HashSet<PlayerId>,
}

/// Someone who waits for the host. Dropping it tells them that the outcome is unknown.
enum Call {
    /// The role is the most that this relay's own flags grant.
    Admit(Role, oneshot::Sender<Result<Role, Denial>>),
    Join(oneshot::Sender<Joined>),
    Command(Responder),
}

impl Upstream {
    async fn run(
        mut self,
        mut broadcasts: Subscriber,
        mut local: mpsc::UnboundedReceiver<RoomMessage>,
    ) {
        let mut timer = heartbeat_timer();
        loop {
            let response = async {
                match &mut self.host {
                    Some(host) => host.inbox.next().await,
                    None => future::pending().await,
                }
            };
            tokio::select! {
                Some(message) = broadcasts.next() => self.on_broadcast(message.payload).await,
                Some(message) = response => self.on_response(message.payload),
                Some(message) = local.recv() => self.on_local(message),
                _ = timer.tick() => self.on_heartbeat(),
            }
        }
    }

    fn disconnect(&mut self, reason: CloseReason) {
        if self.host.take().is_some() {
            tracing::warn!("{}", reason.text());
            self.room.disconnect_all(reason);
            self.room.feed.clear();
        }
    }

    async fn on_broadcast(&mut self, message: Bytes) {
        let Some(fragment) = Fragment::parse(message) else { return };
        if self.host.as_ref().is_none_or(|host| host.epoch != fragment.sender) {
            self.try_connect(&fragment).await;
        }
        let Some(host) = self.host.as_mut().filter(|host| host.epoch == fragment.sender) else {
            return;
        };
        host.last_broadcast = Instant::now();
        let was_in_step = !host.mirror.wants_keyframe();
        match host.broadcasts.receive(&fragment).message {
            None => {}
            Some((Broadcast::Shutdown, _)) => return self.disconnect(CloseReason::HostStopped),
            Some((Broadcast::Delta(chunks), body)) => host.mirror.handle_delta(&chunks, body),
            Some((Broadcast::Keyframe { sequence, chunks }, body)) => {
                host.mirror.handle_keyframe(sequence, &chunks, body);
            }
            Some((Broadcast::Heartbeat { sequence, is_alive, size, .. }, _)) => {
                host.mirror.expect(sequence);
                self.room.status.set_size(size);
                if is_alive {
                    self.room.status.mark_alive(Instant::now());
                }
            }
        }
        if was_in_step && host.mirror.wants_keyframe() {
            host.send(ToHost::Heartbeat { wants_keyframe: true });
        }
    }

    /// Follows the host that sent `fragment`, if that is a heartbeat and no other host is alive.
    async fn try_connect(&mut self, fragment: &Fragment) {
        /// What the heartbeat of any release has, so that a mismatch can be put into words.
        #[derive(serde::Deserialize)]
        enum AnyRelease {
            Heartbeat { release: String },
        }
        let first = Reassembler::default().receive(fragment).message;
        let Some((AnyRelease::Heartbeat { release }, _)) = first else { return };
        let is_alive =
            |host: &HostConnection| host.last_broadcast.elapsed() < HEARTBEAT * REPLACE_AFTER;
        let is_taken = self.host.as_ref().is_some_and(is_alive);
        if is_taken || release != RELEASE {
            match self.warned_of.replace(fragment.sender) {
                Some(known) if known == fragment.sender => {}
                _ if is_taken => tracing::warn!("a second host is on this subject; see --subject"),
                _ => tracing::error!("the host runs Ballpit {release:?}, and this is {RELEASE}"),
            }
            return;
        }
        self.disconnect(CloseReason::HostRestarted);
        let id = rand::random();
        let Ok(inbox) = self.nats.subscribe(Route::Relay(id)).await else { return };
        let mut output = Fragmenter::new(&self.nats, Route::Host(fragment.sender), id);
        let (outbox, mut messages) = mpsc::unbounded_channel::<(ToHost, String)>();
        tokio::spawn(async move {
            while let Some((message, body)) = messages.recv().await {
                output.send(&message, &[body.as_bytes()]).await;
            }
        });
        let host = self.host.insert(HostConnection {
            epoch: fragment.sender,
            broadcasts: Reassembler::default(),
            last_broadcast: Instant::now(),
            mirror: Mirror::new(self.room.clone()),
            inbox,
            responses: Reassembler::default(),
            missed_heartbeats: 0,
            outbox,
            calls: HashMap::new(),
            next_call: 0,
            players: HashSet::new(),
        });
        host.send(ToHost::Heartbeat { wants_keyframe: true });
        tracing::info!("following the host");
    }

    fn on_response(&mut self, message: Bytes) {
        let (Some(host), Some(fragment)) = (&mut self.host, Fragment::parse(message)) else {
            return;
        };
        host.missed_heartbeats = 0;
        let received = host.responses.receive(&fragment);
        if received.follows_loss {
            host.give_up_calls();
        }
        let Some((message, body)) = received.message else { return };
        match message {
            ToRelay::Heartbeat => {}
            ToRelay::Lost => host.give_up_calls(),
            ToRelay::SessionExpired => self.disconnect(CloseReason::HostLost),
            ToRelay::Admitted { call, verdict } => {
                if let Some(Call::Admit(most, reply)) = host.calls.remove(&call) {
                    let _ = reply.send(verdict.map(|role| role.min(most)));
                }
            }
            ToRelay::Joined { call, joined } => {
                let id = joined.player.id;
                if let Some(Call::Join(reply)) = host.calls.remove(&call)
                    && reply.send(joined).is_ok()
                {
                    host.players.insert(id);
                } else {
                    host.send(ToHost::Leave(id));
                }
            }
            ToRelay::Response { call, accepted } => {
                if let Some(Call::Command(responder)) = host.calls.remove(&call) {
                    responder.forward(RenderedResponse::whole(accepted, body));
                }
            }
        }
    }

    fn on_heartbeat(&mut self) {
        let Some(host) = &mut self.host else { return };
        host.missed_heartbeats += 1;
        if host.missed_heartbeats > GIVE_UP_AFTER {
            return self.disconnect(CloseReason::HostLost);
        }
        if !host.is_responding() && !host.calls.is_empty() {
            host.give_up_calls();
        }
        if self.nats.is_connected() {
            // A keyframe that is still arriving need not be asked for again.
            let wants_keyframe = host.mirror.wants_keyframe() && !host.broadcasts.is_mid_message();
            host.send(ToHost::Heartbeat { wants_keyframe });
        }
    }

    /// Passes on a message from one of this relay's own sessions.
    fn on_local(&mut self, message: RoomMessage) {
        let reachable = self.nats.is_connected()
            && self.host.as_ref().is_some_and(HostConnection::is_responding);
        match (message, &mut self.host) {
            (RoomMessage::Admit { credentials, reply }, host) => {
                match apply_relay_policy(&self.policy, credentials) {
                    Err(denial) => drop(reply.send(Err(denial))),
                    Ok((most, credentials)) => {
                        if let Some(host) = host.as_mut().filter(|_| reachable) {
                            let call = host.register(Call::Admit(most, reply));
                            host.send(ToHost::Admit { call, credentials });
                        }
                    }
                }
            }
            (RoomMessage::Join { name, role, reply }, Some(host)) if reachable => {
                let call = host.register(Call::Join(reply));
                host.send(ToHost::Join { call, name, role });
            }
            (RoomMessage::Command(envelope), Some(host))
                if reachable && host.players.contains(&envelope.player) =>
            {
                let Envelope { command, player, mut responder, .. } = *envelope;
                let text = Request { command, reference: responder.reference.take() }.to_json();
                let is_subscription = responder.is_subscription;
                let call = host.register(Call::Command(responder));
                let _ = host.outbox.send((ToHost::Command { call, player, is_subscription }, text));
            }
            (RoomMessage::Command(envelope), _) => {
                let message = "the relay cannot reach its host, so the command was not applied";
                envelope.responder.refuse(Refusal::new(ErrorCode::Unavailable, message));
            }
            (RoomMessage::Interrupt(player), Some(host)) if host.players.contains(&player) => {
                host.send(ToHost::Interrupt(player));
            }
            (RoomMessage::Leave(player), Some(host)) => {
                if host.players.remove(&player) {
                    host.send(ToHost::Leave(player));
                }
            }
            (RoomMessage::Join { .. } | RoomMessage::Interrupt(_) | RoomMessage::Leave(_), _) => {}
        }
    }
}

/// Applies the relay's own flags, and returns the most that they grant with what to show the host.
/// A relay with no tokens of its own leaves tokens to the host, which must then really know them.
fn apply_relay_policy(
    policy: &Policy,
    credentials: Credentials,
) -> Result<(Role, Credentials), Denial> {
    match policy.admit(&credentials) {
        Err(_) if policy.tokens.is_empty() && credentials.token.is_some() => {
            Ok((Role::Host, Credentials { is_own_user: false, ..credentials }))
        }
        verdict => Ok((verdict?, credentials)),
    }
}

impl HostConnection {
    fn send(&self, message: ToHost) {
        let _ = self.outbox.send((message, String::new()));
    }

    fn register(&mut self, call: Call) -> u64 {
        self.next_call += 1;
        self.calls.insert(self.next_call, call);
        self.next_call
    }

    fn is_responding(&self) -> bool {
        self.missed_heartbeats <= MAX_MISSED_HEARTBEATS
    }

    /// Any open call, or its response, may be what was lost, and so may a player's leaving.
    fn give_up_calls(&mut self) {
        self.calls.clear();
        self.send(ToHost::Players(self.players.iter().copied().collect()));
    }
}
