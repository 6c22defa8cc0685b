//! The relay's end for one room: stands in for the simulation, by passing each message to the host.

use std::{
    collections::HashMap,
    future,
    sync::{Arc, Weak},
    time::Instant,
};

use async_nats::Subscriber;
use ballpit_protocol::{
    ErrorCode, Refusal, Request, cost::RoomSize, identity::RoomName, stream::RELEASE,
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    admission::{AdmissionLimit, apply_relay_policy},
    framing::{Fragment, Fragmenter, Reassembler},
    messages::{Broadcast, HEARTBEAT, MAX_MISSED_HEARTBEATS, ToHost, ToRelay, heartbeat_timer},
    mirror::Mirror,
    nats::{Nats, Route},
};
use crate::{
    access::{Admission, Denial, Policy},
    session::{
        Authority, CloseReason, ConnectionId, Envelope, JoinReply, RenderedResponse, ReplyBudget,
        Responder, RoomHandle, RoomMessage, RoomStatus, Standing,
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

/// Follows the room for as long as its handle is held. The receiver says whether a host is there.
pub fn start(
    nats: Nats,
    name: RoomName,
    policy: Policy,
    reply_budget: Arc<ReplyBudget>,
) -> (Arc<RoomHandle>, watch::Receiver<bool>) {
    let (authority, messages) = mpsc::unbounded_channel();
    let status = Arc::new(RoomStatus::new(RoomSize::default(), Instant::now()));
    let room = RoomHandle::new(authority, Feed::default(), status, reply_budget);
    let (is_up, receiver) = watch::channel(false);
    let upstream = Upstream {
        hello_subject: nats.subject(Route::Hello),
        nats: nats.of_room(&name),
        name,
        policy,
        room: Arc::downgrade(&room),
        is_up,
        host: None,
        warned_of: None,
    };
    tokio::spawn(upstream.run(messages));
    (room, receiver)
}

struct Upstream {
    /// This has the room's own subjects.
    nats: Nats,
    hello_subject: String,
    name: RoomName,
    policy: Policy,
    room: Weak<RoomHandle>,
    is_up: watch::Sender<bool>,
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
    clients: HashMap<ConnectionId, watch::Sender<Standing>>,
}

/// Someone who waits for the host. Dropping it tells them that the outcome is unknown.
enum Call {
    Admit(AdmissionLimit, oneshot::Sender<Result<Admission, Denial>>),
    Join(JoinReply),
    Command(Responder),
}

impl Upstream {
    async fn run(mut self, mut local: mpsc::UnboundedReceiver<RoomMessage>) {
        let Ok(mut broadcasts) = self.nats.subscribe(Route::Stream).await else { return };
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
                message = local.recv() => match message {
                    Some(message) => self.on_local(message),
                    None => return self.host.iter().for_each(|host| host.send(ToHost::Goodbye)),
                },
                _ = timer.tick() => self.on_heartbeat(),
            }
        }
    }

    fn disconnect(&mut self, reason: CloseReason) {
        self.is_up.send_replace(false);
        if let Some(room) = self.host.take().and(self.room.upgrade()) {
            tracing::warn!("{}: {}", self.name, reason.text());
            room.disconnect_all(reason);
            room.feed.clear();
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
            Some((Broadcast::Shutdown(CloseReason::ServerStopping), _)) => {
                return self.disconnect(CloseReason::HostStopped);
            }
            Some((Broadcast::Shutdown(reason), _)) => return self.disconnect(reason),
            Some((Broadcast::Delta(chunks), body)) => host.mirror.handle_delta(&chunks, body),
            Some((Broadcast::Keyframe { sequence, chunks, sections }, body)) => {
                host.mirror.handle_keyframe(sequence, &chunks, sections, body);
            }
            Some((Broadcast::Heartbeat { sequence, size, .. }, _)) => {
                host.mirror.expect(sequence);
                self.room.upgrade().inspect(|room| room.status.set_size(size));
                self.is_up.send_if_modified(|is_up| !std::mem::replace(is_up, true));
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
        let Some(room) = self.room.upgrade() else { return };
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
            mirror: Mirror::new(room.feed.clone(), room.status.clone()),
            inbox,
            responses: Reassembler::default(),
            missed_heartbeats: 0,
            outbox,
            calls: HashMap::new(),
            next_call: 0,
            clients: HashMap::new(),
        });
        host.send(ToHost::Heartbeat { wants_keyframe: true });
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
                if let Some(Call::Admit(limit, reply)) = host.calls.remove(&call) {
                    let _ = reply.send(verdict.and_then(|admission| limit.apply(admission)));
                }
            }
            ToRelay::Joined { call, joined, standing } => {
                let (id, (standing, receiver)) = (joined.connection, watch::channel(standing));
                if let Some(Call::Join(reply)) = host.calls.remove(&call)
                    && reply.send((joined, receiver)).is_ok()
                {
                    host.clients.insert(id, standing);
                } else {
                    host.send(ToHost::Leave(id));
                }
            }
            ToRelay::Standing(id, new) => {
                if let Some(standing) = host.clients.get(&id).filter(|old| *old.borrow() != new) {
                    standing.send_replace(new);
                }
            }
            ToRelay::Response { call, outcome } => {
                if let Some(Call::Command(responder)) = host.calls.remove(&call) {
                    responder.forward(RenderedResponse::whole(outcome, body));
                }
            }
        }
    }

    fn on_heartbeat(&mut self) {
        // A host serves a room only once it is asked, and one that has restarted must be asked again.
        if self.host.as_ref().is_none_or(|host| host.last_broadcast.elapsed() > HEARTBEAT * 2)
            && self.nats.is_connected()
        {
            let (client, subject) = (self.nats.client.clone(), self.hello_subject.clone());
            let name = self.name.to_string();
            tokio::spawn(async move { client.publish(subject, name.into()).await });
        }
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
                match apply_relay_policy(&self.policy, &self.name, credentials) {
                    Err(denial) => drop(reply.send(Err(denial))),
                    Ok((limit, credentials)) => {
                        if let Some(host) = host.as_mut().filter(|_| reachable) {
                            let call = host.register(Call::Admit(limit, reply));
                            host.send(ToHost::Admit { call, credentials });
                        }
                    }
                }
            }
            (RoomMessage::Join { request, reply }, Some(host)) if reachable => {
                let call = host.register(Call::Join(reply));
                host.send(ToHost::Join { call, request });
            }
            (RoomMessage::Command(envelope), Some(host))
                if reachable && host.clients.contains_key(&envelope.connection) =>
            {
                let Envelope { command, connection, mut responder, .. } = *envelope;
                let text = Request::new(command, responder.reference.take()).to_json();
                let is_subscription = responder.is_subscription;
                let call = host.register(Call::Command(responder));
                let _ =
                    host.outbox.send((ToHost::Command { call, connection, is_subscription }, text));
            }
            (RoomMessage::Command(envelope), _) => {
                let message = "the relay cannot reach its host, so the command was not applied";
                envelope.responder.refuse(Refusal::new(ErrorCode::Unavailable, message));
            }
            (RoomMessage::Interrupt(id), Some(host)) if host.clients.contains_key(&id) => {
                host.send(ToHost::Interrupt(id));
            }
            (RoomMessage::Leave(id), Some(host)) => {
                if host.clients.remove(&id).is_some() {
                    host.send(ToHost::Leave(id));
                }
            }
            (RoomMessage::Join { .. } | RoomMessage::Interrupt(_) | RoomMessage::Leave(_), _) => {}
        }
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

    /// Any open call, or its response, may be what was lost, and so may a client's leaving.
    fn give_up_calls(&mut self) {
        self.calls.clear();
        self.send(ToHost::Connections(self.clients.keys().copied().collect()));
    }
}
