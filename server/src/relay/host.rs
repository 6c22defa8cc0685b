//! The host's end: publishes the stream once, and gives each relay's players sessions like its own.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use async_nats::Subscriber;
use ballpit_protocol::{
    PlayerId,
    stream::{Packet, RELEASE, SnapshotHistory, StreamSender, Transmit},
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::{Notify, mpsc},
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
    session::{PlayerSession, RenderedResponse, RoomHandle, RoomMessage},
    stream::{FeedReceiver, KeyframeEncoder},
};

/// Serves relays until `stop`.
pub async fn run(
    nats: Nats,
    room: Arc<RoomHandle>,
    feed: FeedReceiver,
    metrics: Arc<Metrics>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let (epoch, keyframe_wanted) = (rand::random(), Notify::new());
    let inbox = nats.subscribe(Route::Host(epoch)).await?;
    let hellos = nats.subscribe(Route::Hello).await?;
    let mut publisher = Publisher {
        output: Fragmenter::new(&nats, Route::Stream, epoch),
        stream: StreamSender::default(),
        keyframes: KeyframeEncoder::default(),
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
    tokio::select! {
        () = publisher.run(&room, feed, hellos, &keyframe_wanted) => {}
        () = relays.run(inbox) => {}
        () = stop => {}
    }
    let shutdown = async {
        publisher.send(&Broadcast::Shutdown, &[]).await;
        nats.client.flush().await
    };
    let _ = time::timeout(HEARTBEAT, shutdown).await;
    Ok(())
}

/// Follows the feed as one more client would, however many relays listen.
struct Publisher<'a> {
    output: Fragmenter,
    stream: StreamSender,
    /// It has its own, so that clients who are joining the host hold up no heartbeat.
    keyframes: KeyframeEncoder,
    metrics: &'a Metrics,
}

impl Publisher<'_> {
    async fn run(
        &mut self,
        room: &RoomHandle,
        mut feed: FeedReceiver,
        mut hellos: Subscriber,
        keyframe_wanted: &Notify,
    ) {
        let mut timer = heartbeat_timer();
        feed.mark_changed();
        loop {
            let is_keyframe_wanted = tokio::select! {
                _ = feed.changed() => false,
                () = keyframe_wanted.notified() => true,
                Some(_) = hellos.next() => {
                    timer.reset_immediately();
                    continue;
                }
                _ = timer.tick() => {
                    let heartbeat = Broadcast::Heartbeat {
                        release: RELEASE.to_owned(),
                        sequence: self.stream.sent(),
                        is_alive: room.status.is_alive(Instant::now()),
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
                self.stream.handle_restart();
                self.publish(&history).await;
            }
        }
    }

    async fn publish(&mut self, history: &Arc<SnapshotHistory>) {
        // Relays are never pinged, so the time plays no part.
        let deltas: Vec<Packet> = match self.stream.poll_transmit(history, Duration::ZERO) {
            None => return,
            Some(Transmit::Deltas(deltas)) => deltas.cloned().collect(),
            Some(Transmit::Keyframe { baseline }) => {
                // Not every relay has the baseline, so the keyframe leaves nothing out.
                let (sequence, packets) =
                    (history.sequence(), self.keyframes.encode(history.clone(), None).await);
                if self.stream.handle_keyframe(baseline, sequence) {
                    let (chunks, body) = chunks(&packets);
                    self.send(&Broadcast::Keyframe { sequence, chunks }, &body).await;
                }
                return;
            }
        };
        for delta in deltas.chunks(1) {
            let (lengths, body) = chunks(delta);
            self.send(&Broadcast::Delta(lengths), &body).await;
        }
    }

    async fn send(&mut self, message: &Broadcast, body: &[&[u8]]) {
        self.metrics.sent_bytes.inc_by(self.output.send(message, body).await as u64);
    }
}

/// The lengths and the bytes of the chunks of `packets`.
fn chunks(packets: &[Packet]) -> (Vec<usize>, Vec<&[u8]>) {
    packets.iter().flat_map(Packet::chunks).map(|chunk| (chunk.len(), &chunk[..])).unzip()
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
    players: HashMap<PlayerId, mpsc::UnboundedSender<RelayedCommand>>,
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
    async fn run(mut self, mut inbox: Subscriber) {
        let mut timer = heartbeat_timer();
        loop {
            tokio::select! {
                biased;
                Some(Ok((id, call, session))) = self.joining.join_next() => {
                    if let Some((relay, session)) = self.connected.get_mut(&id).zip(session) {
                        relay.add_player(call, session);
                    }
                }
                Some(message) = inbox.next() => self.receive(message.payload).await,
                _ = timer.tick() => self.drop_silent_relays(),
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
            ToHost::Join { call, name, role } => {
                let joining = PlayerSession::join(room.clone(), name, role);
                self.joining.spawn(async move { (id, call, joining.await) });
            }
            ToHost::Command { call, player, is_subscription } => {
                let command = RelayedCommand { call, is_subscription, text: body };
                if relay.players.get(&player).is_none_or(|queue| queue.send(command).is_err()) {
                    relay.send(ToRelay::SessionExpired);
                }
            }
            ToHost::Interrupt(player) => room.authority.send(RoomMessage::Interrupt(player)),
            ToHost::Leave(player) => relay.retain_players(room, |other| other != player),
            ToHost::Players(mut present) => {
                present.sort_unstable();
                relay.retain_players(room, |player| present.binary_search(&player).is_ok());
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
        tracing::info!("a relay has joined");
        let (input, players) = Default::default();
        RelayConnection { input, missed_heartbeats: 0, outbox, players }
    }

    /// While NATS itself is away, silence proves nothing, and the players are only interrupted.
    fn drop_silent_relays(&mut self) {
        let (room, is_connected) = (self.room, self.nats.is_connected());
        self.connected.retain(|_, relay| {
            relay.missed_heartbeats += 1;
            if !is_connected {
                relay.missed_heartbeats = 0;
                relay
                    .players
                    .keys()
                    .for_each(|&id| room.authority.send(RoomMessage::Interrupt(id)));
            }
            let is_silent = relay.missed_heartbeats > MAX_MISSED_HEARTBEATS;
            if is_silent {
                tracing::warn!("a relay with {} clients has gone silent", relay.players.len());
                relay.retain_players(room, |_| false);
            }
            !is_silent
        });
    }
}

impl RelayConnection {
    fn send(&self, message: ToRelay) {
        let _ = self.outbox.send((message, None));
    }

    /// Starts a task that executes the player's commands in order, and leaves after the last.
    fn add_player(&mut self, call: u64, session: PlayerSession) {
        let (queue, mut commands) = mpsc::unbounded_channel();
        self.players.insert(session.joined.player.id, queue);
        self.send(ToRelay::Joined { call, joined: session.joined.clone() });
        let outbox = self.outbox.clone();
        tokio::spawn(async move {
            while let Some(RelayedCommand { call, is_subscription, text }) = commands.recv().await {
                let response = match session.parse(&text) {
                    Ok(request) => session.execute(request, is_subscription).await,
                    Err(bad) => RenderedResponse::refusal(bad.reference, bad.refusal),
                };
                let message = ToRelay::Response { call, accepted: response.accepted };
                let _ = outbox.send((message, Some(response)));
            }
        });
    }

    /// The other players leave, once any command of theirs has ended.
    fn retain_players(&mut self, room: &RoomHandle, stays: impl Fn(PlayerId) -> bool) {
        for (player, _) in self.players.extract_if(|&player, _| !stays(player)) {
            room.authority.send(RoomMessage::Interrupt(player));
        }
    }
}
