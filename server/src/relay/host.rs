//! The host's end for one room: publishes the stream once, and gives each relay's players sessions like its own.

use std::{collections::HashMap, sync::Arc};

use async_nats::Subscriber;
use ballpit_protocol::stream::{Baseline, Packet, RELEASE, SnapshotHistory};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::{Notify, mpsc, watch},
    task::JoinSet,
    time,
};

use super::{
    framing::{Fragment, Fragmenter, Reassembler},
    messages::{Broadcast, HEARTBEAT, MAX_MISSED_HEARTBEATS, ToHost, ToRelay, heartbeat_timer},
    nats::{Nats, Route},
};
use crate::{
    metrics::Metrics,
    session::{
        CloseReason, ConnectionId, PlayerSession, RenderedResponse, RoomHandle, RoomMessage,
        Standing,
    },
    stream::{Encoder, FeedReceiver},
};

/// A room that no relay has wanted for this many heartbeats is no longer published.
const LONELY_HEARTBEATS: u32 = 2;

/// Serves relays until the room closes or none is left. Each of `hellos` asks for a heartbeat.
pub async fn run(
    nats: Nats,
    epoch: u64,
    room: Arc<RoomHandle>,
    hellos: mpsc::Receiver<()>,
    metrics: Arc<Metrics>,
) {
    let (closed, feed, keyframe_wanted) =
        (room.disconnected(), room.feed.subscribe(), Notify::new());
    let Ok(inbox) = nats.subscribe(Route::Host(epoch)).await else { return };
    let mut publisher = Publisher {
        output: Fragmenter::new(&nats, Route::Stream, epoch),
        baseline: None,
        encoder: Encoder::default(),
        metrics: &metrics,
    };
    let relays = Relays {
        nats: &nats,
        room: &room,
        metrics: &metrics,
        epoch,
        connected: HashMap::new(),
        joining: JoinSet::new(),
        keyframe_wanted: &keyframe_wanted,
    };
    let reason = tokio::select! {
        () = publisher.run(&room, feed, hellos, &keyframe_wanted) => return,
        // A relay that was given up for dead, or is just arriving, hears this and starts again.
        () = relays.run(inbox) => CloseReason::HostLost,
        reason = closed => reason,
    };
    let shutdown = async {
        publisher.send(&Broadcast::Shutdown(reason), &[]).await;
        nats.client.flush().await
    };
    let _ = time::timeout(HEARTBEAT, shutdown).await;
}

/// Follows the feed as one more client of the full stream would, however many relays listen.
struct Publisher<'a> {
    output: Fragmenter,
    /// What the relays that are in step hold.
    baseline: Option<Baseline>,
    /// It has its own, so that clients who are joining the host hold up no heartbeat.
    encoder: Encoder,
    metrics: &'a Metrics,
}

impl Publisher<'_> {
    async fn run(
        &mut self,
        room: &RoomHandle,
        mut feed: FeedReceiver,
        mut hellos: mpsc::Receiver<()>,
        keyframe_wanted: &Notify,
    ) {
        let mut timer = heartbeat_timer();
        feed.mark_changed();
        loop {
            let is_keyframe_wanted = tokio::select! {
                _ = feed.changed() => false,
                () = keyframe_wanted.notified() => true,
                Some(()) = hellos.recv() => {
                    timer.reset_immediately();
                    continue;
                }
                _ = timer.tick() => {
                    let heartbeat = Broadcast::Heartbeat {
                        release: RELEASE.to_owned(),
                        sequence: self.baseline.as_ref().map(Baseline::sequence),
                        size: room.status.size(),
                    };
                    self.send(&heartbeat, &[]).await;
                    continue;
                }
            };
            let Some(history) = feed.borrow_and_update().clone() else { continue };
            // The relays that are in step get their deltas before another's keyframe.
            self.publish(&history).await;
            if is_keyframe_wanted {
                self.baseline = None;
                self.publish(&history).await;
            }
        }
    }

    async fn publish(&mut self, history: &Arc<SnapshotHistory>) {
        if self.baseline.as_ref().is_some_and(|it| it.sequence() == history.header().sequence) {
            return;
        }
        let (history, baseline) = (history.clone(), self.baseline.take());
        let is_keyframe = baseline.is_none();
        let encoded = match history.is_quick(baseline.as_ref()) {
            true => history.full_stream(baseline),
            false => self.encoder.run(move || history.full_stream(baseline)).await,
        };
        let chunks: Vec<Bytes> = encoded.packets.iter().flat_map(Packet::chunks).collect();
        let (lengths, body): (_, Vec<_>) = chunks.iter().map(|it| (it.len(), &it[..])).unzip();
        let message = if is_keyframe {
            let sections = encoded.packets.iter().filter(|packet| packet.is_section());
            let sections = sections.map(Packet::chunk_count).sum();
            Broadcast::Keyframe { sequence: encoded.baseline.sequence(), chunks: lengths, sections }
        } else {
            Broadcast::Delta(lengths)
        };
        self.baseline = Some(encoded.baseline);
        self.send(&message, &body).await;
    }

    async fn send(&mut self, message: &Broadcast, body: &[&[u8]]) {
        self.metrics.sent_bytes.inc_by(self.output.send(message, body).await as u64);
    }
}

struct Relays<'a> {
    nats: &'a Nats,
    room: &'a Arc<RoomHandle>,
    metrics: &'a Arc<Metrics>,
    epoch: u64,
    connected: HashMap<u64, RelayConnection>,
    /// Players who wait to join, each with its relay's id and its call.
    joining: JoinSet<(u64, u64, Option<PlayerSession>)>,
    keyframe_wanted: &'a Notify,
}

struct RelayConnection {
    input: Reassembler,
    missed_heartbeats: u32,
    outbox: Outbox,
    clients: HashMap<ConnectionId, RelayedClient>,
}

struct RelayedClient {
    commands: mpsc::UnboundedSender<RelayedCommand>,
    standing: watch::Receiver<Standing>,
}

/// It holds at most one response for each player, since each waits for the last.
type Outbox = mpsc::UnboundedSender<(ToRelay, Option<RenderedResponse>)>;

/// The text is parsed by the player's own task, because that may take long.
struct RelayedCommand {
    call: u64,
    is_subscription: bool,
    text: Bytes,
}

impl Relays<'_> {
    /// Ends when there has been no relay for a few heartbeats.
    async fn run(mut self, mut inbox: Subscriber) {
        let (mut timer, mut lonely_heartbeats) = (heartbeat_timer(), 0);
        while lonely_heartbeats <= LONELY_HEARTBEATS || !self.connected.is_empty() {
            tokio::select! {
                biased;
                Some(Ok((id, call, session))) = self.joining.join_next() => {
                    if let Some((relay, session)) = self.connected.get_mut(&id).zip(session) {
                        relay.add_client(call, session);
                    }
                }
                Some(message) = inbox.next() => self.receive(message.payload).await,
                _ = timer.tick() => {
                    self.drop_silent_relays();
                    lonely_heartbeats = if self.connected.is_empty() { lonely_heartbeats + 1 } else { 0 };
                }
            }
        }
    }

    async fn receive(&mut self, message: Bytes) {
        let Some(fragment) = Fragment::parse(message) else { return };
        let (id, room) = (fragment.sender, self.room);
        if fragment.number == 0 && !self.connected.contains_key(&id) {
            self.connected.insert(id, self.connect(id));
        }
        let Some(relay) = self.connected.get_mut(&id) else {
            let mut output =
                Fragmenter::new(self.nats, Route::Relay(id), self.epoch).with_high_sequence();
            tokio::spawn(async move { output.send(&ToRelay::SessionExpired, &[]).await });
            return;
        };
        relay.missed_heartbeats = 0;
        let received = relay.input.receive(&fragment);
        if received.follows_loss {
            relay.send(ToRelay::Lost);
        }
        let Some((message, body)) = received.message else { return };
        match message {
            ToHost::Heartbeat { wants_keyframe } => {
                if wants_keyframe {
                    self.keyframe_wanted.notify_one();
                }
                relay.send(ToRelay::Heartbeat);
            }
            ToHost::Admit { call, credentials } => {
                relay.send(ToRelay::Admitted { call, verdict: room.admit(credentials).await });
            }
            ToHost::Join { call, request } => {
                let joining = PlayerSession::join(room.clone(), request);
                self.joining.spawn(async move { (id, call, joining.await) });
            }
            ToHost::Command { call, connection, is_subscription } => {
                let command = RelayedCommand { call, is_subscription, text: body };
                if relay
                    .clients
                    .get(&connection)
                    .is_none_or(|it| it.commands.send(command).is_err())
                {
                    relay.send(ToRelay::SessionExpired);
                }
            }
            ToHost::Interrupt(id) => room.authority.send(RoomMessage::Interrupt(id)),
            ToHost::Leave(id) => relay.retain_clients(room, |other| other != id),
            ToHost::Connections(mut open) => {
                open.sort_unstable();
                relay.retain_clients(room, |id| open.binary_search(&id).is_ok());
                // A new role or a kick may be what was lost.
                for (&id, client) in &relay.clients {
                    relay.send(ToRelay::Standing(id, client.standing.borrow().clone()));
                }
            }
            ToHost::Goodbye => {
                relay.retain_clients(room, |_| false);
                self.connected.remove(&id);
            }
        }
    }

    fn connect(&self, id: u64) -> RelayConnection {
        let (outbox, mut messages): (Outbox, _) = mpsc::unbounded_channel();
        let mut output = Fragmenter::new(self.nats, Route::Relay(id), self.epoch);
        let metrics = self.metrics.clone();
        tokio::spawn(async move {
            while let Some((message, response)) = messages.recv().await {
                let text: Vec<&[u8]> =
                    response.iter().flat_map(|it| [&*it.head, &*it.body]).collect();
                metrics.sent_bytes.inc_by(output.send(&message, &text).await as u64);
            }
        });
        let (input, clients) = Default::default();
        RelayConnection { input, missed_heartbeats: 0, outbox, clients }
    }

    /// While NATS itself is away, silence proves nothing, and the players are only interrupted.
    fn drop_silent_relays(&mut self) {
        let (room, is_connected) = (self.room, self.nats.is_connected());
        self.connected.retain(|_, relay| {
            relay.missed_heartbeats += 1;
            if !is_connected {
                relay.missed_heartbeats = 0;
                relay
                    .clients
                    .keys()
                    .for_each(|&id| room.authority.send(RoomMessage::Interrupt(id)));
            }
            let is_silent = relay.missed_heartbeats > MAX_MISSED_HEARTBEATS;
            if is_silent {
                tracing::warn!("a relay with {} clients has gone silent", relay.clients.len());
                relay.retain_clients(room, |_| false);
            }
            !is_silent
        });
    }
}

impl RelayConnection {
    fn send(&self, message: ToRelay) {
        let _ = self.outbox.send((message, None));
    }

    /// Starts a task that executes the client's commands in order, and leaves after the last.
    fn add_client(&mut self, call: u64, session: PlayerSession) {
        let (id, mut standing) = (session.joined.connection, session.standing.clone());
        let (commands, mut queued) = mpsc::unbounded_channel();
        self.clients.insert(id, RelayedClient { commands, standing: standing.clone() });
        let first = standing.borrow_and_update().clone();
        self.send(ToRelay::Joined { call, joined: session.joined.clone(), standing: first });
        let outbox = self.outbox.clone();
        tokio::spawn(async move {
            let execute = async {
                while let Some(RelayedCommand { call, is_subscription, text }) = queued.recv().await
                {
                    let response = match session.parse(&text) {
                        Ok(request) => session.execute(request, is_subscription).await,
                        Err(bad) => RenderedResponse::refusal(bad.reference, bad.refusal),
                    };
                    let message = ToRelay::Response { call, outcome: response.outcome.clone() };
                    let _ = outbox.send((message, Some(response)));
                }
            };
            let follow_standing = async {
                while standing.changed().await.is_ok() {
                    let _ = outbox.send((ToRelay::Standing(id, standing.borrow().clone()), None));
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = follow_standing => {}
                () = execute => {}
            }
        });
    }

    /// The other clients leave, once any command of theirs has ended.
    fn retain_clients(&mut self, room: &RoomHandle, stays: impl Fn(ConnectionId) -> bool) {
        for (id, _) in self.clients.extract_if(|&id, _| !stays(id)) {
            room.authority.send(RoomMessage::Interrupt(id));
        }
    }
}
