//! A window's side of its connection to a server, with no sockets and no clock.
//!
//! A link hands [`LinkEvent`]s in and takes messages out. In between, the window reads the world
//! from here and sends commands through here.

mod link_stats;
mod notices;
mod receiver;
#[cfg(test)]
mod tests;
mod view_reporter;

use std::{
    collections::{HashMap, VecDeque},
    mem,
    sync::Arc,
    time::Duration,
};

use ballpit_protocol::{
    Command, CommandKind, ErrorCode, Refusal, air,
    command::Get,
    identity::Player,
    image::TerrainImage,
    reply::{Loaded, ReplyHeader},
    stream::{RoomSettings, Snapshot, StreamRequest, View},
};
use serde::Deserialize;

use self::view_reporter::ViewReporter;
pub use self::{
    link_stats::{LinkStats, Rates},
    notices::{Notice, Notices, Severity},
    receiver::{ReceivedSnapshot, StreamReceiver},
};
use crate::playback::Playback;

/// How many commands may await a reply. A user who drags sends about a hundred a second.
const MAX_PENDING: usize = 512;
/// How many answered commands are remembered, for [`Session::request_status`].
const MAX_ANSWERED: usize = 512;

/// A snapshot or a reply that is this much overdue is worth telling the user about.
const STALL: Duration = Duration::from_secs(2);
/// A still world sends nothing, so after this much silence the server is asked for a sign of life.
const HEARTBEAT: Duration = Duration::from_secs(4);
/// The snapshot that shows a command's effect may come this long after its reply, on top of the
/// usual delay.
const SNAPSHOT_AFTER_REPLY: Duration = Duration::from_millis(120);

pub enum LinkEvent {
    /// The stream starts afresh, on a new connection or on the same one.
    Welcome(Player),
    Snapshot(ReceivedSnapshot),
    Reply {
        text: String,
        at: Duration,
    },
    /// The connection ended or could not be made. The link will try again.
    Disconnected(Disconnect),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Disconnect {
    pub reason: String,
    /// Whether reconnecting cannot help until a person acts, as with a wrong token.
    pub permanent: bool,
}

impl Disconnect {
    pub fn temporary(reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), permanent: false }
    }

    /// The server answered the request for a WebSocket with this HTTP status.
    pub fn refused(status: u16, reason: impl ToString) -> Self {
        Self { reason: reason.to_string(), permanent: matches!(status, 400 | 401 | 403 | 404) }
    }

    /// `reason` is from the closing message, and empty if there was none.
    pub fn closed(reason: &str) -> Self {
        match reason {
            "" => Self::temporary("the server went away"),
            reason => Self::temporary(Refusal::invalid(reason)),
        }
    }

    /// Exponential backoff: how long to wait before reconnecting, after this many failures in a
    /// row.
    pub fn backoff(&self, failures: u32) -> Duration {
        let doublings = if self.permanent { 5 } else { failures.min(3) };
        Duration::from_millis(250 << doublings)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConnectionStatus {
    #[default]
    Connecting,
    Online(Player),
    Offline(Disconnect),
}

/// Identifies a command that was sent. A later one is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct RequestId(usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestStatus {
    Pending,
    /// The reply arrived at this time.
    Accepted(Duration),
    Refused(ErrorCode),
    /// The connection ended before the reply came, so the command may or may not have applied.
    Lost,
}

impl RequestStatus {
    pub fn is_refused(self) -> bool {
        matches!(self, Self::Refused(_))
    }

    pub fn has_failed(self) -> bool {
        matches!(self, Self::Refused(_) | Self::Lost)
    }
}

#[derive(Default)]
pub struct Session {
    pub link_stats: LinkStats,
    pub notices: Notices,
    now: Duration,
    status: ConnectionStatus,
    playback: Playback,
    view_reporter: ViewReporter,
    /// Whether the next snapshot is the first of a stream. Until it comes, the old world is shown.
    awaits_first_snapshot: bool,
    last_arrival: Duration,
    last_reply: Duration,
    terrain: Arc<TerrainImage>,
    outbox: Vec<String>,
    /// Replies come in order, so a request id is an index into `forgotten`, `answered` and
    /// `pending` laid end to end.
    forgotten: usize,
    answered: VecDeque<RequestStatus>,
    pending: VecDeque<(CommandKind, Duration)>,
    last_sent: HashMap<CommandKind, Duration>,
    /// The replies to accepted commands: those of this frame, and those that came in since.
    replies: Vec<(RequestId, String)>,
    next_replies: Vec<(RequestId, String)>,
}

impl Session {
    pub fn handle(&mut self, event: LinkEvent) {
        match event {
            LinkEvent::Welcome(player) => {
                if matches!(self.status, ConnectionStatus::Offline(_)) && self.snapshot().is_some()
                {
                    self.notify(Severity::Info, "Connected again");
                }
                (self.status, self.awaits_first_snapshot) =
                    (ConnectionStatus::Online(player), true);
                self.view_reporter.handle_connect();
                // The first reply gives the round trip, which the tools need from the start.
                self.send(&Command::Players);
            }
            LinkEvent::Snapshot(ReceivedSnapshot { snapshot, terrain, at, bytes }) => {
                if mem::take(&mut self.awaits_first_snapshot) {
                    self.playback = Playback::default();
                }
                self.link_stats.record_snapshot(at, bytes);
                self.playback.push(snapshot, at);
                (self.terrain, self.last_arrival) = (terrain, at);
            }
            LinkEvent::Reply { text, at } => {
                if let Some((kind, sent)) = self.pending.pop_front() {
                    self.link_stats.record_round_trip(at.saturating_sub(sent));
                    let refusal = self.read_reply(kind, &text);
                    let request = RequestId(self.forgotten + self.answered.len());
                    self.next_replies.extend(refusal.is_none().then_some((request, text)));
                    self.last_reply = at;
                    self.record_answer(
                        refusal.map_or(RequestStatus::Accepted(at), RequestStatus::Refused),
                    );
                }
            }
            LinkEvent::Disconnected(disconnect) => {
                self.outbox.clear();
                mem::take(&mut self.pending)
                    .iter()
                    .for_each(|_| self.record_answer(RequestStatus::Lost));
                self.link_stats = LinkStats::default();
                self.status = ConnectionStatus::Offline(disconnect);
            }
        }
    }

    /// Gives the code if the command was refused, and then tells the user why.
    fn read_reply(&mut self, kind: CommandKind, text: &str) -> Option<ErrorCode> {
        let refusal =
            serde_json::from_str(text).and_then(|header: ReplyHeader| match header.error {
                None if kind == CommandKind::Load => {
                    let Loaded { air, .. } = serde_json::from_str(text)?;
                    air.into_iter().for_each(|air| self.notify(Severity::Info, air::report(air)));
                    Ok(None)
                }
                refusal => Ok(refusal),
            });
        let unreadable = |_| Some(Refusal::invalid(format!("the reply to {kind} is unreadable")));
        let refusal = refusal.unwrap_or_else(unreadable)?;
        let code = refusal.code;
        match (code, kind) {
            // The ball or part went while it was being held or measured, which is plain to see.
            (
                ErrorCode::NotFound,
                CommandKind::Grab
                | CommandKind::Get
                | CommandKind::Parts
                | CommandKind::Edit
                | CommandKind::Remove,
            ) => {}
            // Asking for the rooms is how a window learns whether its user may see them.
            (ErrorCode::Forbidden, CommandKind::Rooms) => {}
            _ => self.notify(Severity::Warning, refusal),
        }
        Some(code)
    }

    fn record_answer(&mut self, request_status: RequestStatus) {
        if self.answered.len() == MAX_ANSWERED {
            self.answered.pop_front();
            self.forgotten += 1;
        }
        self.answered.push_back(request_status);
    }

    /// Starts a frame. Until the next, everything happens at `now`.
    pub fn advance(&mut self, now: Duration) {
        self.now = now;
        // What was queued between two frames leaves with this one, which may be much later.
        self.pending.iter_mut().rev().take(self.outbox.len()).for_each(|(_, sent)| *sent = now);
        self.playback.advance(now, self.view_reporter.view.and_then(|view| view.area));
        self.replies = mem::take(&mut self.next_replies);
        // A page cannot see pings, so it can only tell a dead server by a missing reply.
        let is_silent = self.last_arrival.max(self.last_reply) + HEARTBEAT < now;
        if (is_silent || self.is_stalled())
            && self.pending.is_empty()
            && self.is_due(CommandKind::Get, STALL)
        {
            self.send(&Command::Get(Get { ids: Some(Vec::new()), ..Get::default() }));
        }
    }

    /// Whether the world that is shown is the server's, and not one left over from before.
    pub fn is_current(&self) -> bool {
        self.me().is_some() && !self.awaits_first_snapshot
    }

    /// Whether the connection is open, but a snapshot or a reply is overdue.
    pub fn is_stalled(&self) -> bool {
        let running = self.settings().filter(|settings| !settings.paused && self.is_current());
        let snapshot = running.map(|settings| {
            self.last_arrival + Duration::from_micros(settings.interval_micros.into())
        });
        let reply = self.pending.front().map(|(_, sent)| *sent);
        snapshot.into_iter().chain(reply).any(|due| due + STALL < self.now)
    }

    /// Queues a command, or else tells the user why not.
    pub fn send(&mut self, command: &Command) -> Option<RequestId> {
        let kind = command.kind();
        let is_full = self.pending.len() == MAX_PENDING;
        let denial = self.denial(kind).or(is_full.then(|| "the server is not answering".into()));
        if let Some(denial) = denial {
            self.notify(Severity::Warning, denial);
            return None;
        }
        let request = RequestId(self.forgotten + self.answered.len() + self.pending.len());
        self.outbox.push(command.to_json());
        self.pending.push_back((kind, self.now));
        self.last_sent.insert(kind, self.now);
        Some(request)
    }

    /// Whether a command of this kind would get through, and the last was at least `period` ago.
    pub fn is_due(&self, kind: CommandKind, period: Duration) -> bool {
        self.last_sent.get(&kind).is_none_or(|&sent| sent + period <= self.now)
            && self.denial(kind).is_none()
    }

    /// Why this window may not send such a command now.
    pub fn denial(&self, kind: CommandKind) -> Option<String> {
        let Some(me) = self.me() else { return Some("not connected to the server".into()) };
        let allow = self.settings().map_or(&[][..], |settings| &settings.allow);
        kind.permit(me.role, allow).err().map(|refusal| refusal.message)
    }

    pub fn request_status(&self, request: RequestId) -> RequestStatus {
        match request.0.checked_sub(self.forgotten) {
            Some(index) => self.answered.get(index).copied().unwrap_or(RequestStatus::Pending),
            None => RequestStatus::Accepted(Duration::ZERO),
        }
    }

    /// Whether a command is still on its way, or its effect is too recent to be in what is shown.
    pub fn is_in_flight(&self, request: RequestId) -> bool {
        match self.request_status(request) {
            RequestStatus::Pending => true,
            RequestStatus::Accepted(at) => {
                self.now < at + self.playback.delay() + SNAPSHOT_AFTER_REPLY
            }
            RequestStatus::Refused(_) | RequestStatus::Lost => false,
        }
    }

    /// The reply to an accepted command, for the one frame after it arrived.
    pub fn reply<'a, T: Deserialize<'a>>(&'a self, request: RequestId) -> Option<T> {
        let (_, text) = self.replies.iter().find(|(answered, _)| *answered == request)?;
        serde_json::from_str(text).ok()
    }

    /// The text messages that the link should send.
    pub fn take_outbox(&mut self) -> Vec<String> {
        mem::take(&mut self.outbox)
    }

    /// Says what the window shows, so that the server can leave out what it would not draw.
    pub fn set_view(&mut self, view: View) {
        self.view_reporter.view = Some(view);
    }

    /// What the link should send as a binary message, once it is encoded.
    pub fn take_stream_request(&mut self) -> Option<StreamRequest> {
        self.me()?;
        self.view_reporter.poll_report(self.now).map(StreamRequest::View)
    }

    pub fn notify(&mut self, severity: Severity, text: impl ToString) {
        self.notices.post(severity, text, self.now);
    }

    /// From sending a command to seeing what it did to the balls.
    pub fn latency(&self) -> Duration {
        self.link_stats.round_trip.unwrap_or_default() + self.playback.delay()
    }

    pub fn now(&self) -> Duration {
        self.now
    }

    pub fn status(&self) -> &ConnectionStatus {
        &self.status
    }

    pub fn me(&self) -> Option<&Player> {
        match &self.status {
            ConnectionStatus::Online(player) => Some(player),
            _ => None,
        }
    }

    pub fn playback(&self) -> &Playback {
        &self.playback
    }

    /// The newest snapshot.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.playback.newest()
    }

    pub fn settings(&self) -> Option<&Arc<RoomSettings>> {
        self.snapshot().map(|snapshot| &snapshot.settings)
    }

    pub fn is_paused(&self) -> bool {
        self.settings().is_some_and(|settings| settings.paused)
    }

    pub fn terrain(&self) -> &Arc<TerrainImage> {
        &self.terrain
    }
}
