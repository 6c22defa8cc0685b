//! The host's end: publishes the stream once, and seats each relay's players like its own.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use async_nats::Subscriber;
use ballpit_protocol::{
    PlayerId,
    command::Get,
    stream::{Packet, RELEASE},
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::{Notify, mpsc},
    task::JoinSet,
    time::{self, Instant},
};

use super::{
    BEAT, Bus, Route, SILENCE,
    letters::{Broadcast, Downward, Upward},
    line::{Piece, Reader, Writer},
};
use crate::{
    authority::{Input, Joined, Question},
    feed::{Editions, Keyframes},
    venue::{Seat, Venue, Written, parse, refuse},
};

enum Ask {
    /// Yet to be parsed, which may take long.
    Command(Bytes),
    Sample(Get),
}

/// What one of a relay's players asks, in order, each with its call.
type Asks = mpsc::UnboundedSender<(u64, Ask)>;
/// Holds at most one answer for each player, since each waits for its last.
type Outbox = mpsc::UnboundedSender<(Downward, Option<Written>)>;

struct Relay {
    reader: Reader,
    heard: Instant,
    outbox: Outbox,
    players: HashMap<PlayerId, Asks>,
}

struct Host {
    bus: Bus,
    venue: Arc<Venue>,
    epoch: u64,
    relays: HashMap<u64, Relay>,
    /// Players who wait for the simulation to seat them, each with its relay and its call.
    joining: JoinSet<(u64, u64, Option<Seat>)>,
    keyframe_wanted: Arc<Notify>,
}

/// `editions` predates the simulation, which so makes its first snapshot at once.
pub async fn run(
    bus: Bus,
    venue: Arc<Venue>,
    editions: Editions,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let (epoch, keyframe_wanted) = (rand::random(), Arc::new(Notify::new()));
    let mut inbox = bus.subscribe(Route::Host(epoch)).await?;
    let hellos = bus.subscribe(Route::Hello).await?;
    let mut stream = Writer::new(&bus, Route::Stream, epoch);
    let mut host = Host {
        bus: bus.clone(),
        venue: venue.clone(),
        epoch,
        relays: HashMap::new(),
        joining: JoinSet::new(),
        keyframe_wanted: keyframe_wanted.clone(),
    };
    let listening = async {
        let mut timer = time::interval(BEAT);
        loop {
            tokio::select! {
                biased;
                Some(Ok((relay, call, seat))) = host.joining.join_next() => {
                    if let Some((relay, seat)) = host.relays.get_mut(&relay).zip(seat) {
                        relay.seat(call, seat);
                    }
                }
                Some(message) = inbox.next() => host.receive(message.payload).await,
                _ = timer.tick() => host.drop_silent_relays(),
            }
        }
    };
    tokio::select! {
        () = publish(&mut stream, editions, hellos, &keyframe_wanted, &venue) => {}
        never = listening => never,
        () = stop => {}
    }
    let goodbye = async {
        stream.send(&Broadcast::Goodbye, &[]).await;
        bus.client.flush().await
    };
    let _ = time::timeout(BEAT, goodbye).await;
    Ok(())
}

/// Follows the feed as one more client would, however many relays listen.
async fn publish(
    stream: &mut Writer,
    mut editions: Editions,
    mut hellos: Subscriber,
    keyframe_wanted: &Notify,
    venue: &Venue,
) {
    let (mut timer, metrics) = (time::interval(BEAT), &venue.metrics);
    timer.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
    // Its own, so that a crowd that is joining the host holds up no heartbeat.
    let (keyframes, mut reached) = (Keyframes::default(), None);
    loop {
        let mut wanted = false;
        tokio::select! {
            _ = editions.changed() => {}
            () = keyframe_wanted.notified() => wanted = true,
            Some(_) = hellos.next() => {
                timer.reset_immediately();
                continue;
            }
            _ = timer.tick() => {
                let beat = Broadcast::Beat {
                    release: RELEASE.to_owned(),
                    sequence: reached,
                    alive: metrics.is_alive(std::time::Instant::now()),
                    scenery_bytes: metrics.scenery_bytes(),
                };
                metrics.sent_bytes.inc_by(stream.send(&beat, &[]).await as u64);
                continue;
            }
        }
        let Some(edition) = editions.borrow_and_update().clone() else { continue };
        let sequence = edition.sequence();
        let deltas = reached.and_then(|reached| edition.deltas_since(reached));
        let deltas: Option<Vec<Packet>> = deltas.map(|deltas| deltas.cloned().collect());
        let mut sent = 0;
        for delta in deltas.iter().flatten() {
            let (lengths, body) = chunks(std::slice::from_ref(delta));
            sent += stream.send(&Broadcast::Delta(lengths), &body).await;
        }
        if wanted || deltas.is_none() {
            let keyframe = keyframes.make(edition, None).await;
            let (chunks, body) = chunks(&keyframe);
            sent += stream.send(&Broadcast::Keyframe { sequence, chunks }, &body).await;
        }
        metrics.sent_bytes.inc_by(sent as u64);
        reached = Some(sequence);
    }
}

fn chunks(packets: &[Packet]) -> (Vec<usize>, Vec<&[u8]>) {
    packets.iter().flat_map(Packet::chunks).map(|chunk| (chunk.len(), &chunk[..])).unzip()
}

impl Host {
    async fn receive(&mut self, message: Bytes) {
        let Some(piece) = Piece::parse(message) else { return };
        if piece.number == 0 && !self.relays.contains_key(&piece.sender) {
            let relay = self.welcome(piece.sender);
            self.relays.insert(piece.sender, relay);
        }
        let Some(relay) = self.relays.get_mut(&piece.sender) else {
            let mut line = Writer::new(&self.bus, Route::Relay(piece.sender), self.epoch).at_end();
            tokio::spawn(async move { line.send(&Downward::Forgotten, &[]).await });
            return;
        };
        relay.heard = Instant::now();
        let reading = relay.reader.read(&piece);
        if reading.lost {
            relay.tell(Downward::Lost);
        }
        let Some((letter, body)) = reading.letter else { return };
        match letter {
            Upward::Beat { wants_keyframe } => {
                if wants_keyframe {
                    self.keyframe_wanted.notify_one();
                }
                relay.tell(Downward::Beat);
            }
            Upward::Admit { call, visitor } => {
                relay.tell(Downward::Admitted { call, verdict: self.venue.admit(visitor).await });
            }
            Upward::Join { call, name, role } => {
                let venue = self.venue.clone();
                self.joining
                    .spawn(async move { (piece.sender, call, venue.seat(name, role).await) });
            }
            Upward::Command { call, player } => relay.ask(player, call, Ask::Command(body)),
            Upward::Sample { call, player, selection } => {
                relay.ask(player, call, Ask::Sample(selection));
            }
            Upward::Abandon(player) => self.venue.authority.submit(Input::Abandon(player)),
            Upward::Leave(player) => relay.keep(&self.venue, |other| other != player),
            Upward::RollCall(mut present) => {
                present.sort_unstable();
                relay.keep(&self.venue, |player| present.binary_search(&player).is_ok());
            }
        }
    }

    fn welcome(&self, id: u64) -> Relay {
        let (outbox, mut letters): (Outbox, _) = mpsc::unbounded_channel();
        let mut line = Writer::new(&self.bus, Route::Relay(id), self.epoch);
        let metrics = self.venue.metrics.clone();
        tokio::spawn(async move {
            while let Some((letter, written)) = letters.recv().await {
                let body = written.as_ref().map_or("", |written| &written.text);
                metrics.sent_bytes.inc_by(line.send(&letter, &[body.as_bytes()]).await as u64);
            }
        });
        tracing::info!("a relay has joined");
        Relay { reader: Reader::default(), heard: Instant::now(), outbox, players: HashMap::new() }
    }

    /// While NATS itself is away, silence proves nothing, and the players only let go.
    fn drop_silent_relays(&mut self) {
        let (venue, is_up) = (&self.venue, self.bus.is_up());
        self.relays.retain(|_, relay| {
            if !is_up {
                relay.heard = Instant::now();
                relay.players.keys().for_each(|&id| venue.authority.submit(Input::Abandon(id)));
            }
            let silent = relay.heard.elapsed() > SILENCE;
            if silent {
                tracing::warn!("a relay with {} clients has gone silent", relay.players.len());
                relay.keep(venue, |_| false);
            }
            !silent
        });
    }
}

impl Relay {
    fn tell(&self, letter: Downward) {
        let _ = self.outbox.send((letter, None));
    }

    fn seat(&mut self, call: u64, seat: Seat) {
        let (asks, asked) = mpsc::unbounded_channel();
        self.players.insert(seat.id(), asks);
        let Seat { not_before, rate_limit, .. } = seat;
        let joined = Joined { player: seat.player.clone(), not_before, rate_limit };
        self.tell(Downward::Joined { call, joined });
        tokio::spawn(answer(seat, asked, self.outbox.clone()));
    }

    fn ask(&self, player: PlayerId, call: u64, question: Ask) {
        if self.players.get(&player).is_none_or(|asks| asks.send((call, question)).is_err()) {
            self.tell(Downward::Forgotten);
        }
    }

    /// The others leave, once any command of theirs has ended.
    fn keep(&mut self, venue: &Venue, stays: impl Fn(PlayerId) -> bool) {
        for (player, _) in self.players.extract_if(|&player, _| !stays(player)) {
            venue.authority.submit(Input::Abandon(player));
        }
    }
}

async fn answer(seat: Seat, mut asked: mpsc::UnboundedReceiver<(u64, Ask)>, outbox: Outbox) {
    while let Some((call, question)) = asked.recv().await {
        let question = match question {
            Ask::Command(text) => parse(&String::from_utf8_lossy(&text)).map(Question::Command),
            Ask::Sample(selection) => Ok(Question::Sample(selection)),
        };
        let written = match question {
            Ok(question) => seat.ask(question).await,
            Err(malformed) => refuse(malformed.reference, malformed.refusal),
        };
        let _ = outbox.send((Downward::Answer { call, accepted: written.accepted }, Some(written)));
    }
}
