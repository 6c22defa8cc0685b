//! Measures a client's link, and keeps what is queued along it short.
//!
//! Socket buffers and proxies swallow seconds of stream without a sign, so progress is measured with
//! numbered pings, which every WebSocket client answers once it has read what came before. As in
//! BBR, the pongs give the link's rate and its least round trip, and their product bounds the bytes
//! in flight. The rest of a snapshot waits in the server, where a reply can overtake it.

use std::{collections::VecDeque, mem, time::Duration};

use super::capacity::{CapacityEstimate, INITIAL_CAPACITY, Sample};

/// The queue that the window allows. It keeps the link busy while a pong is late.
const MAX_QUEUE: Duration = Duration::from_millis(50);
const MIN_WINDOW: f64 = 4e3;
/// A busy link is pinged each time that it has been given this much to carry.
const QUANTUM: Duration = Duration::from_millis(15);
const MIN_QUANTUM: f64 = 1.5e3;
/// The time between pings on a link that is far from busy. Each costs the server about one send.
const PROBE_INTERVAL: Duration = Duration::from_millis(400);
/// No snapshot is begun while a pong is this much later than the link's best.
const OVERDUE: Duration = Duration::from_millis(200);
/// As in CoDel, a queue counts as standing once every pong has been late for some time. On a link
/// that is far from busy, only an overdue pong counts, since jitter is the likelier cause.
const LATE: Duration = Duration::from_millis(45);
const LATE_FOR: Duration = Duration::from_millis(200);
/// How many pings are remembered. Only a transfer of many megabytes comes near it.
const MAX_UNANSWERED: usize = 1_024;

/// Times are since any fixed moment.
#[derive(Default)]
pub(super) struct CongestionControl {
    estimate: CapacityEstimate,
    least_round_trip: Option<Duration>,
    /// The last of these has the number `pings - 1`.
    unanswered: VecDeque<Ping>,
    pings: u64,
    last_ping: Duration,
    last_pong: Duration,
    unpinged: Unpinged,
    /// The sum of [`Ping::load`] over the unanswered pings.
    in_flight: f64,
    /// The bytes that were sent at the instant `unpinged.updated`.
    burst: usize,
    queue: Queue,
}

/// What is known of the queue along the link.
#[derive(Clone, Copy, Default, PartialEq)]
enum Queue {
    #[default]
    Short,
    /// Every pong since this time has been late.
    Late(Duration),
    /// The stream waits until the ping with this number is answered. Then a ping times the empty
    /// link, which tells a queue from a route that has become longer.
    Draining(u64),
    /// That ping has this number.
    Timing(u64),
}

struct Ping {
    sent: Duration,
    /// These three are as in [`Unpinged`].
    bytes: usize,
    since: Duration,
    load: f64,
    /// The bytes that were sent at the same instant, ahead of it.
    burst: usize,
}

/// The bytes that were sent since the last ping.
#[derive(Default)]
struct Unpinged {
    bytes: usize,
    /// When the first of them was sent, and the last.
    since: Duration,
    updated: Duration,
    /// As many of them as a slow link would still hold at `updated`. Only these count toward the
    /// window and the next ping, so a client that is sent little is seldom pinged.
    load: f64,
}

impl CongestionControl {
    /// What the link is thought to carry, in bytes a second.
    pub fn capacity(&self) -> f64 {
        self.estimate.capacity()
    }

    /// How many bytes to send between two pings.
    pub fn quantum(&self) -> usize {
        (self.estimate.proven() * QUANTUM.as_secs_f64()).max(MIN_QUANTUM) as usize
    }

    fn oldest_unanswered(&self) -> u64 {
        self.pings - self.unanswered.len() as u64
    }

    fn is_draining(&self) -> bool {
        matches!(self.queue, Queue::Draining(_))
    }

    fn round_trip(&self) -> Duration {
        self.least_round_trip.unwrap_or_default()
    }

    fn window(&self) -> f64 {
        self.room_for(MAX_QUEUE)
    }

    /// How many bytes in flight make a queue of this length.
    fn room_for(&self, queue: Duration) -> f64 {
        (self.estimate.proven() * (self.round_trip() + queue).as_secs_f64()).max(MIN_WINDOW)
    }

    fn unpinged_load(&self, now: Duration) -> f64 {
        let slow_link = self.estimate.proven().min(INITIAL_CAPACITY) / 2.0;
        let elapsed = now.saturating_sub(self.unpinged.updated).as_secs_f64();
        (self.unpinged.load - slow_link * elapsed).max(0.0)
    }

    /// Whether more bytes may be sent now. If not, ask again after the next pong.
    pub fn poll_window(&mut self, now: Duration) -> bool {
        let is_full = self.in_flight + self.unpinged_load(now) >= self.window();
        if is_full {
            self.estimate.handle_full_window();
        }
        !is_full && !self.is_draining()
    }

    /// Whether a snapshot that was begun now would only wait behind earlier ones.
    pub fn is_backed_up(&self, now: Duration) -> bool {
        let is_overdue = |ping: &Ping| now > ping.sent + self.round_trip() + OVERDUE;
        let is_busy = self.estimate.is_in_demand() && self.in_flight > self.room_for(MAX_QUEUE / 2);
        is_busy || self.is_draining() || self.unanswered.front().is_some_and(is_overdue)
    }

    /// For how long the client has owed a pong and given none.
    pub fn silence(&self, now: Duration) -> Duration {
        let since = self.unanswered.front().map_or(now, |ping| ping.sent.max(self.last_pong));
        now.saturating_sub(since)
    }

    pub fn handle_sent(&mut self, bytes: usize, now: Duration) {
        let (load, old) = (self.unpinged_load(now) + bytes as f64, &self.unpinged);
        self.burst = bytes + if old.updated == now { self.burst } else { 0 };
        let since = if old.bytes == 0 { now } else { old.since };
        self.unpinged = Unpinged { bytes: old.bytes + bytes, since, updated: now, load };
    }

    /// The number of the ping, if any, that should be sent before more bytes are.
    pub fn poll_ping(&mut self, has_ended_snapshot: bool, now: Duration) -> Option<u64> {
        match self.queue {
            Queue::Draining(last) if self.pings == last => return Some(self.ping(now)),
            Queue::Draining(last) if self.oldest_unanswered() > last => {
                self.queue = Queue::Timing(self.pings);
                return Some(self.ping(now));
            }
            Queue::Draining(_) | Queue::Timing(_) | Queue::Short | Queue::Late(_) => {}
        }
        // On a busy link, a ping at the end of a snapshot shows when the link fell idle.
        let is_watching = self.queue != Queue::Short || self.estimate.is_in_demand();
        let ends_snapshot =
            has_ended_snapshot && (is_watching || now >= self.last_ping + PROBE_INTERVAL);
        let is_due = ends_snapshot || self.unpinged_load(now) >= self.quantum() as f64;
        (is_due && self.unpinged.bytes > 0).then(|| self.ping(now))
    }

    /// The number for a ping that is sent now.
    pub fn ping(&mut self, now: Duration) -> u64 {
        if self.unanswered.len() == MAX_UNANSWERED {
            self.in_flight -= self.unanswered.pop_front().map_or(0.0, |ping| ping.load);
        }
        let (load, updated) = (self.unpinged_load(now), self.unpinged.updated);
        let Unpinged { bytes, since, .. } =
            mem::replace(&mut self.unpinged, Unpinged { updated, ..Unpinged::default() });
        let burst = if updated == now { self.burst } else { 0 };
        self.unanswered.push_back(Ping { sent: now, bytes, since, load, burst });
        (self.in_flight, self.last_ping) = (self.in_flight + load, now);
        self.pings += 1;
        self.pings - 1
    }

    /// A pong answers every earlier ping too: a client may skip all but the latest.
    pub fn handle_pong(&mut self, number: u64, now: Duration) {
        let oldest = self.oldest_unanswered();
        if !(oldest..self.pings).contains(&number) {
            return;
        }
        let answered = self.unanswered.drain(..=(number - oldest) as usize);
        let Some(ping) = answered.reduce(|first, next| Ping {
            bytes: first.bytes + next.bytes,
            since: if first.bytes > 0 { first.since } else { next.since },
            load: first.load + next.load,
            ..next
        }) else {
            return;
        };
        self.in_flight = if self.unanswered.is_empty() { 0.0 } else { self.in_flight - ping.load };

        let took = now.saturating_sub(ping.sent);
        if matches!(self.queue, Queue::Timing(timing) if timing <= number) {
            if took > self.round_trip() + LATE {
                self.estimate.handle_longer_route();
            }
            (self.least_round_trip, self.queue) = (None, Queue::Short);
        }
        let least = *self.least_round_trip.insert(self.least_round_trip.unwrap_or(took).min(took));
        let last_pong = mem::replace(&mut self.last_pong, now);
        if ping.bytes > 0 {
            let busy = now.saturating_sub(last_pong.max(ping.since + least));
            let sample =
                Sample { bytes: ping.bytes, busy, burst: ping.burst, lateness: took - least };
            self.estimate.handle_sample(sample, self.window(), now);
            self.watch_queue(took - least, now);
        }
    }

    fn watch_queue(&mut self, lateness: Duration, now: Duration) {
        let is_late = lateness > if self.estimate.is_in_demand() { LATE } else { OVERDUE };
        match self.queue {
            Queue::Draining(_) | Queue::Timing(_) => {}
            Queue::Short | Queue::Late(_) if !is_late => self.queue = Queue::Short,
            Queue::Short => {
                self.estimate.handle_late_pong();
                self.queue = Queue::Late(now);
            }
            Queue::Late(since) if now >= since + LATE_FOR => {
                self.estimate.handle_standing_queue(now);
                self.queue = Queue::Draining(self.pings);
            }
            Queue::Late(_) => {}
        }
    }
}
