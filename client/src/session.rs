//! A window's conversation with its server, with no sockets and no clock.
//!
//! A link hands [`Event`]s in and takes messages out. In between, the window reads the world from
//! here and sends commands through here.

mod decoder;
mod notices;
mod readings;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, VecDeque},
    mem,
    sync::Arc,
    time::Duration,
};

use ballpit_protocol::{
    Command, CommandKind, ErrorCode, Refusal,
    identity::Player,
    image::TerrainImage,
    reply::ReplyHeader,
    stream::{RoomSettings, Snapshot},
};

pub use self::{
    decoder::{Arrival, Decoder},
    notices::{Notice, Notices, Tone},
    readings::{Energy, Rates, Readings},
};
use crate::playback::Playback;

/// Commands without a reply. A busy hand sends about a hundred a second.
const MAX_AWAITED: usize = 512;
/// How many answered commands are remembered, for [`Session::fate`].
const MAX_ANSWERED: usize = 512;

/// A snapshot or a reply that is this much overdue is worth telling the user about.
const STALL: Duration = Duration::from_secs(2);

pub enum Event {
    /// The stream starts afresh, on a new connection or on the same one.
    Welcome(Player),
    Snapshot(Arrival),
    Reply {
        text: String,
        at: Duration,
    },
    /// The connection ended or could not be made. The link will try again.
    Lost(Loss),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    pub reason: String,
    /// It will take a person to mend this, as with a wrong token.
    pub lasting: bool,
}

impl Loss {
    pub fn passing(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), lasting: false }
    }

    /// The server answered the request for a WebSocket with this HTTP status.
    pub fn refused(status: u16, reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), lasting: matches!(status, 400 | 401 | 403) }
    }

    /// `reason` is from the closing message, and empty if there was none.
    pub fn closed(reason: &str) -> Self {
        match reason {
            "" => Self::passing("the server went away"),
            reason => Self::passing(Refusal::invalid(reason)),
        }
    }

    /// How long to wait before dialling again, after this many failures in a row.
    pub fn backoff(&self, failures: u32) -> Duration {
        let doublings = if self.lasting { 5 } else { failures.min(3) };
        Duration::from_millis(250 << doublings)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Connecting,
    Online(Player),
    Offline(Loss),
}

/// Stands for a command that was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ticket(usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Awaited,
    /// When the reply arrived.
    Accepted(Duration),
    /// Or lost with its connection.
    Refused,
}

#[derive(Default)]
pub struct Session {
    pub readings: Readings,
    pub notices: Notices,
    now: Duration,
    status: Status,
    playback: Playback,
    /// The next snapshot is the first of a stream. Until then the last world stays up.
    fresh: bool,
    last_arrival: Duration,
    image: Arc<TerrainImage>,
    outbox: Vec<String>,
    /// Replies come in order, so a ticket is a place in `forgotten`, `answered`, `awaited`.
    forgotten: usize,
    answered: VecDeque<Fate>,
    awaited: VecDeque<(CommandKind, Duration)>,
    last_sent: HashMap<CommandKind, Duration>,
}

impl Session {
    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Welcome(player) => {
                if matches!(self.status, Status::Offline(_)) && self.snapshot().is_some() {
                    self.notify(Tone::News, "Connected again");
                }
                (self.status, self.fresh) = (Status::Online(player), true);
                // The first reply gives the round trip, which the tools need from the start.
                self.send(&Command::Players);
            }
            Event::Snapshot(Arrival { snapshot, image, at, bytes }) => {
                if mem::take(&mut self.fresh) {
                    self.playback = Playback::default();
                }
                if self.settings().is_some_and(|settings| settings.scene != snapshot.settings.scene)
                {
                    self.readings.energy.clear();
                }
                self.readings.count_picture(at, bytes);
                self.playback.push(snapshot, at);
                (self.image, self.last_arrival) = (image, at);
            }
            Event::Reply { text, at } => {
                if let Some((verb, sent)) = self.awaited.pop_front() {
                    self.readings.time_reply(at.saturating_sub(sent));
                    let accepted = self.read_reply(verb, &text);
                    self.settle(if accepted { Fate::Accepted(at) } else { Fate::Refused });
                }
            }
            Event::Lost(loss) => {
                self.outbox.clear();
                mem::take(&mut self.awaited).iter().for_each(|_| self.settle(Fate::Refused));
                self.readings = Readings::default();
                self.status = Status::Offline(loss);
            }
        }
    }

    /// Whether the command was accepted. If not, the user is told why.
    fn read_reply(&mut self, verb: CommandKind, text: &str) -> bool {
        let refusal =
            serde_json::from_str(text).and_then(|verdict: ReplyHeader| match verdict.error {
                None => self.readings.read(verb, text).map(|()| None),
                refusal => Ok(refusal),
            });
        match refusal {
            Ok(None) => return true,
            // The ball was removed while it was being held or inspected, which is plain to see.
            Ok(Some(Refusal { code: ErrorCode::NotFound, .. })) if verb != CommandKind::Undo => {}
            Ok(Some(refusal)) => self.notify(Tone::Trouble, refusal),
            Err(_) => self.notify(Tone::Trouble, format!("the reply to {verb} is unreadable")),
        }
        false
    }

    fn settle(&mut self, fate: Fate) {
        if self.answered.len() == MAX_ANSWERED {
            self.answered.pop_front();
            self.forgotten += 1;
        }
        self.answered.push_back(fate);
    }

    /// Starts a frame. Until the next, everything happens at `now`.
    pub fn advance(&mut self, now: Duration) {
        self.now = now;
        self.playback.advance(now);
        // A link that cannot see pings, as in a page, tells a dead server by the missing reply.
        if self.is_stalled() {
            self.poll(&Command::Players, STALL);
        }
    }

    /// Whether the world that is shown is the server's, and not one left over from before.
    pub fn is_current(&self) -> bool {
        self.me().is_some() && !self.fresh
    }

    /// Whether the connection stands, but what should have come over it has not.
    pub fn is_stalled(&self) -> bool {
        let running = self.settings().filter(|settings| !settings.paused && self.is_current());
        let snapshot = running.map(|settings| {
            self.last_arrival + Duration::from_micros(settings.interval_micros.into())
        });
        let reply = self.awaited.front().map(|(_, sent)| *sent);
        snapshot.into_iter().chain(reply).any(|due| due + STALL < self.now)
    }

    /// Queues a command, or else tells the user why not.
    pub fn send(&mut self, command: &Command) -> Option<Ticket> {
        let verb = command.kind();
        let crowded = self.awaited.len() == MAX_AWAITED;
        let obstacle =
            self.obstacle(verb).or(crowded.then(|| "the server is not answering".into()));
        if let Some(obstacle) = obstacle {
            self.notify(Tone::Trouble, obstacle);
            return None;
        }
        let ticket = Ticket(self.forgotten + self.answered.len() + self.awaited.len());
        self.outbox.push(command.to_json());
        self.awaited.push_back((verb, self.now));
        self.last_sent.insert(verb, self.now);
        Some(ticket)
    }

    /// Whether a command of this kind would get through, and the last was at least `period` ago.
    pub fn is_due(&self, verb: CommandKind, period: Duration) -> bool {
        self.last_sent.get(&verb).is_none_or(|&sent| sent + period <= self.now)
            && self.obstacle(verb).is_none()
    }

    /// Asks a question again and again, for as long as this is called, but one at a time.
    pub fn poll(&mut self, question: &Command, period: Duration) {
        let verb = question.kind();
        if self.is_due(verb, period) && self.awaited.iter().all(|(asked, _)| *asked != verb) {
            self.send(question);
        }
    }

    /// Why this window may not send such a command now.
    pub fn obstacle(&self, verb: CommandKind) -> Option<String> {
        let Some(me) = self.me() else { return Some("not connected to the server".into()) };
        let allow = self.settings().map_or(&[][..], |settings| &settings.allow);
        verb.permit(me.role, allow).err().map(|refusal| refusal.message)
    }

    pub fn fate(&self, ticket: Ticket) -> Fate {
        match ticket.0.checked_sub(self.forgotten) {
            Some(index) => self.answered.get(index).copied().unwrap_or(Fate::Awaited),
            None => Fate::Accepted(Duration::ZERO),
        }
    }

    /// The text messages that the link should send.
    pub fn take_outbox(&mut self) -> Vec<String> {
        mem::take(&mut self.outbox)
    }

    pub fn notify(&mut self, tone: Tone, text: impl ToString) {
        self.notices.post(tone, text, self.now);
    }

    /// From sending a command to seeing what it did to the balls.
    pub fn latency(&self) -> Duration {
        self.readings.round_trip.unwrap_or_default() + self.playback.delay()
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn me(&self) -> Option<&Player> {
        match &self.status {
            Status::Online(player) => Some(player),
            _ => None,
        }
    }

    pub fn playback(&self) -> &Playback {
        &self.playback
    }

    /// The newest.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.playback.newest()
    }

    pub fn settings(&self) -> Option<&Arc<RoomSettings>> {
        self.snapshot().map(|snapshot| &snapshot.settings)
    }

    pub fn image(&self) -> &Arc<TerrainImage> {
        &self.image
    }
}
