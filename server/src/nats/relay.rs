//! The relay's end: stands in for the simulation, by passing each input to the host.

use std::{
    collections::{HashMap, HashSet},
    future,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use async_nats::Subscriber;
use ballpit_protocol::{ErrorCode, PlayerId, Refusal, Role, stream::RELEASE};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{
    sync::{mpsc, oneshot},
    time::{self, Instant},
};

use super::{
    BEAT, Bus, Route, SILENCE,
    letters::{Broadcast, Downward, Upward},
    line::{Piece, Reader, Writer},
    mirror::Mirror,
};
use crate::{
    access::{Denial, Policy, Visitor},
    authority::{Answer, Authority, Input, Joined, Question},
    feed::Feed,
    metrics::Metrics,
    venue::Venue,
};

/// How long clients are kept, with a still snapshot, for a host that has gone quiet.
const GIVE_UP: Duration = Duration::from_secs(10);
/// Another host on the subject takes over from one that has missed this many heartbeats.
const MISSED_BEATS: u32 = 3;

impl Authority for mpsc::UnboundedSender<Input> {
    fn submit(&self, input: Input) {
        let _ = self.send(input);
    }
}

/// Waits a moment for the host, so that the first client need not be turned away.
pub async fn start(bus: Bus, policy: Policy) -> Result<Arc<Venue>> {
    let (authority, inputs) = mpsc::unbounded_channel();
    let venue = Venue::new(Arc::new(authority), Feed::default(), Arc::new(Metrics::new()));
    let stream = bus.subscribe(Route::Stream).await?;
    bus.client.publish(bus.subject(Route::Hello), Bytes::new()).await?;
    let mut editions = venue.feed.subscribe();
    let subject = bus.subject.clone();
    let relay = Relay { bus, policy, venue: venue.clone(), stay: None, warned_of: None };
    tokio::spawn(relay.run(stream, inputs));
    if time::timeout(SILENCE, editions.wait_for(Option::is_some)).await.is_err() {
        tracing::warn!("waiting for a host on the subject {subject}: `ballpit serve --nats URL`");
    }
    Ok(venue)
}

struct Relay {
    bus: Bus,
    policy: Policy,
    venue: Arc<Venue>,
    stay: Option<Stay>,
    /// The last host that could not be followed, so that the log says so once.
    warned_of: Option<u64>,
}

/// This relay's time with one run of the host. When it ends, so does every connection.
struct Stay {
    epoch: u64,
    broadcasts: Reader,
    mirror: Mirror,
    inbox: Subscriber,
    answers: Reader,
    /// A task sends these, so that a full connection to NATS holds up nothing else.
    outbox: mpsc::UnboundedSender<(Upward, String)>,
    /// When the host last broadcast, and when it last answered this relay.
    heard: Instant,
    answered: Instant,
    calls: HashMap<u64, Call>,
    next_call: u64,
    players: HashSet<PlayerId>,
}

/// Someone who waits for the host. Dropping it tells them that the outcome is unknown.
enum Call {
    /// With the most that this relay's own flags grant.
    Admit(Role, oneshot::Sender<Result<Role, Denial>>),
    Join(oneshot::Sender<Joined>),
    Ask(oneshot::Sender<Answer>),
}

impl Relay {
    async fn run(mut self, mut stream: Subscriber, mut inputs: mpsc::UnboundedReceiver<Input>) {
        let mut timer = time::interval(BEAT);
        timer.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
        loop {
            let answer = async {
                match &mut self.stay {
                    Some(stay) => stay.inbox.next().await,
                    None => future::pending().await,
                }
            };
            tokio::select! {
                Some(message) = stream.next() => self.on_broadcast(message.payload).await,
                Some(message) = answer => self.on_answer(message.payload),
                Some(input) = inputs.recv() => self.on_input(input),
                _ = timer.tick() => self.on_beat(),
            }
        }
    }

    fn end_stay(&mut self, reason: &'static str) {
        if self.stay.take().is_some() {
            tracing::warn!("{reason}");
            self.venue.farewell.send_replace(reason);
            self.venue.feed.send_replace(None);
        }
    }

    async fn on_broadcast(&mut self, message: Bytes) {
        let Some(piece) = Piece::parse(message) else { return };
        if self.stay.as_ref().is_none_or(|stay| stay.epoch != piece.sender) {
            self.consider(&piece).await;
        }
        let Some(stay) = self.stay.as_mut().filter(|stay| stay.epoch == piece.sender) else {
            return;
        };
        stay.heard = Instant::now();
        let was_whole = !stay.mirror.wants_keyframe();
        match stay.broadcasts.read(&piece).letter {
            None => {}
            Some((Broadcast::Goodbye, _)) => return self.end_stay("the host has stopped"),
            Some((Broadcast::Delta(chunks), body)) => stay.mirror.delta(&chunks, body),
            Some((Broadcast::Keyframe { sequence, chunks }, body)) => {
                stay.mirror.keyframe(sequence, &chunks, body);
            }
            Some((Broadcast::Beat { sequence, alive, scenery_bytes, .. }, _)) => {
                stay.mirror.expect(sequence);
                if alive {
                    self.venue.metrics.report(stay.mirror.balls(), scenery_bytes);
                }
            }
        }
        if was_whole && stay.mirror.wants_keyframe() {
            stay.tell(Upward::Beat { wants_keyframe: true });
        }
    }

    /// Follows the host that sent `piece`, if that is a heartbeat and no other host is alive.
    async fn consider(&mut self, piece: &Piece) {
        let Some((Broadcast::Beat { release, .. }, _)) = Reader::default().read(piece).letter
        else {
            return;
        };
        let taken = self.stay.as_ref().is_some_and(|s| s.heard.elapsed() < BEAT * MISSED_BEATS);
        if taken || release != RELEASE {
            match self.warned_of.replace(piece.sender) {
                Some(known) if known == piece.sender => {}
                _ if taken => tracing::warn!("a second host is on this subject; see --subject"),
                _ => tracing::error!("the host runs Ballpit {release:?}, and this is {RELEASE}"),
            }
            return;
        }
        self.end_stay("the host has restarted");
        let id = rand::random();
        let Ok(inbox) = self.bus.subscribe(Route::Relay(id)).await else { return };
        let mut line = Writer::new(&self.bus, Route::Host(piece.sender), id);
        let (outbox, mut letters) = mpsc::unbounded_channel::<(Upward, String)>();
        tokio::spawn(async move {
            while let Some((letter, body)) = letters.recv().await {
                line.send(&letter, &[body.as_bytes()]).await;
            }
        });
        let stay = self.stay.insert(Stay {
            epoch: piece.sender,
            broadcasts: Reader::default(),
            mirror: Mirror::new(self.venue.clone()),
            inbox,
            answers: Reader::default(),
            outbox,
            heard: Instant::now(),
            answered: Instant::now(),
            calls: HashMap::new(),
            next_call: 0,
            players: HashSet::new(),
        });
        stay.tell(Upward::Beat { wants_keyframe: true });
        tracing::info!("following the host");
    }

    fn on_answer(&mut self, message: Bytes) {
        let (Some(stay), Some(piece)) = (&mut self.stay, Piece::parse(message)) else { return };
        stay.answered = Instant::now();
        let reading = stay.answers.read(&piece);
        if reading.lost {
            stay.give_up_calls();
        }
        match reading.letter {
            None | Some((Downward::Beat, _)) => {}
            Some((Downward::Lost, _)) => stay.give_up_calls(),
            Some((Downward::Forgotten, _)) => self.end_stay("the relay lost touch with its host"),
            Some((Downward::Admitted { call, verdict }, _)) => {
                if let Some(Call::Admit(most, reply)) = stay.calls.remove(&call) {
                    let _ = reply.send(verdict.map(|role| role.min(most)));
                }
            }
            Some((Downward::Joined { call, joined }, _)) => {
                let id = joined.player.id;
                if let Some(Call::Join(reply)) = stay.calls.remove(&call)
                    && reply.send(joined).is_ok()
                {
                    stay.players.insert(id);
                } else {
                    stay.tell(Upward::Leave(id));
                }
            }
            Some((Downward::Answer { call, accepted }, body)) => {
                if let Some(Call::Ask(reply)) = stay.calls.remove(&call) {
                    let write = move || String::from_utf8_lossy(&body).into();
                    let _ = reply.send(Answer::new(accepted, write));
                }
            }
        }
    }

    fn on_beat(&mut self) {
        let Some(stay) = &mut self.stay else { return };
        if stay.answered.elapsed() > GIVE_UP {
            return self.end_stay("the relay lost touch with its host");
        }
        if !stay.is_in_touch() && !stay.calls.is_empty() {
            stay.give_up_calls();
        }
        if self.bus.is_up() {
            // A keyframe that is still arriving need not be asked for again.
            let wants_keyframe = stay.mirror.wants_keyframe() && !stay.broadcasts.is_mid_letter();
            stay.tell(Upward::Beat { wants_keyframe });
        }
    }

    fn on_input(&mut self, input: Input) {
        let reachable = self.bus.is_up() && self.stay.as_ref().is_some_and(Stay::is_in_touch);
        match (input, &mut self.stay) {
            (Input::Admit { visitor, reply }, stay) => match screen(&self.policy, visitor) {
                Err(denial) => drop(reply.send(Err(denial))),
                Ok((most, visitor)) => {
                    if let Some(stay) = stay.as_mut().filter(|_| reachable) {
                        let call = stay.call(Call::Admit(most, reply));
                        stay.tell(Upward::Admit { call, visitor });
                    }
                }
            },
            (Input::Join { name, role, reply }, Some(stay)) if reachable => {
                let call = stay.call(Call::Join(reply));
                stay.tell(Upward::Join { call, name, role });
            }
            (Input::Ask { player, question, reply }, Some(stay))
                if reachable && stay.players.contains(&player) =>
            {
                let call = stay.call(Call::Ask(reply));
                let _ = stay.outbox.send(match question {
                    Question::Sample(selection) => {
                        (Upward::Sample { call, player, selection }, String::new())
                    }
                    Question::Command(request) => {
                        (Upward::Command { call, player }, request.to_json())
                    }
                });
            }
            (Input::Ask { question, reply, .. }, _) => {
                let message = "the relay cannot reach its host, so the command was not applied";
                let refusal = Refusal::new(ErrorCode::Unavailable, message);
                let _ = reply.send(Answer::refusal(question.reference(), refusal));
            }
            (Input::Abandon(player), Some(stay)) if stay.players.contains(&player) => {
                stay.tell(Upward::Abandon(player));
            }
            (Input::Leave(player), Some(stay)) => {
                if stay.players.remove(&player) {
                    stay.tell(Upward::Leave(player));
                }
            }
            (Input::Join { .. } | Input::Abandon(_) | Input::Leave(_), _) => {}
        }
    }
}

/// Applies the relay's own flags: the most that they grant, and what to ask the host. A relay
/// with no tokens of its own leaves tokens to the host, which must then really know them.
fn screen(policy: &Policy, visitor: Visitor) -> Result<(Role, Visitor), Denial> {
    match policy {
        Policy::Tokens { tokens, .. } if tokens.is_empty() && visitor.token.is_some() => {
            Ok((Role::Host, Visitor { local: false, ..visitor }))
        }
        _ => Ok((policy.admit(&visitor)?, visitor)),
    }
}

impl Stay {
    fn tell(&self, letter: Upward) {
        let _ = self.outbox.send((letter, String::new()));
    }

    fn call(&mut self, call: Call) -> u64 {
        self.next_call += 1;
        self.calls.insert(self.next_call, call);
        self.next_call
    }

    fn is_in_touch(&self) -> bool {
        self.answered.elapsed() < SILENCE
    }

    /// Any open call, or its answer, may be what was lost; so may a player's leaving.
    fn give_up_calls(&mut self) {
        self.calls.clear();
        self.tell(Upward::RollCall(self.players.iter().copied().collect()));
    }
}
