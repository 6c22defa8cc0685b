//! One client at the end of a fake link, in virtual time.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    Color, PlayerId, Role,
    identity::Player,
    stream::{
        Area, Snapshot, SnapshotDecoder, SnapshotHistory, StreamRequest, StreamSender, Transmit,
        Update, View,
    },
};
use bytes::Bytes;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub const SCREEN: [u32; 2] = [1280, 800];
pub const WHOLE_WORLD: View = View { screen: SCREEN, area: None };
/// The time that [`Client::run_tick`] covers, and the steps that it does so in.
const TICK: Duration = Duration::from_nanos(16_666_667);
const STEPS: u32 = 16;

/// The view with this top left corner, at `zoom` pixels of the screen to one px.
pub fn zoomed(corner: [f64; 2], zoom: f32) -> View {
    let min = corner.map(|px| px as f32);
    let max = [0, 1].map(|axis| min[axis] + SCREEN[axis] as f32 / zoom);
    View { screen: SCREEN, area: Some(Area { min, max }) }
}

enum Upward {
    Pong(u64),
    Request(StreamRequest),
}

pub struct Client {
    /// The link's rate toward the client. Its buffer is endless.
    pub megabits: f64,
    /// The time for one way, and the most that is added to it at random on the way back.
    pub latency: Duration,
    pub jitter: Duration,
    /// While this is set, the client reads nothing.
    pub is_stalled: bool,
    /// The size of a reply that it is sent on each tick, as while a user drags.
    pub reply_bytes: usize,
    pub now: Duration,
    /// All binary messages that it has read.
    pub chunks: Vec<Bytes>,
    /// The pieces that were sent to it. Their addresses tell whether clients shared them.
    pub sent: Vec<Bytes>,
    pub pings: usize,
    sender: StreamSender,
    decoder: SnapshotDecoder,
    /// When the link will have carried all that it has been given.
    idle_at: Duration,
    downward: VecDeque<(Duration, Transmit)>,
    upward: VecDeque<(Duration, Upward)>,
    random: Pcg64Mcg,
}

pub struct Arrival {
    pub at: Duration,
    pub snapshot: Snapshot,
}

impl Arrival {
    /// In seconds, for a world that ticks with the link.
    pub fn age(&self) -> f64 {
        self.at.as_secs_f64() - (self.snapshot.header.micros as f64 / 1e6 - TICK.as_secs_f64())
    }
}

impl Client {
    /// It has just connected, with a round trip of 40 ms.
    pub fn new(megabits: f64) -> Self {
        let mut client = Self {
            megabits,
            latency: Duration::from_millis(20),
            jitter: Duration::ZERO,
            is_stalled: false,
            reply_bytes: 0,
            now: Duration::ZERO,
            chunks: Vec::new(),
            sent: Vec::new(),
            pings: 0,
            sender: StreamSender::default(),
            decoder: SnapshotDecoder::default(),
            idle_at: Duration::ZERO,
            downward: VecDeque::new(),
            upward: VecDeque::new(),
            random: Pcg64Mcg::seed_from_u64(1),
        };
        let ping = Transmit::Ping(client.sender.next_ping(Duration::ZERO));
        client.put_on_link(ping);
        client
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.decoder.snapshot().unwrap()
    }

    pub fn set_view(&mut self, view: View) {
        self.request(StreamRequest::View(view));
    }

    pub fn request(&mut self, request: StreamRequest) {
        self.send_upward(Upward::Request(request));
    }

    /// How long a command that was sent now would wait for its reply, in seconds.
    pub fn reply_wait(&self) -> f64 {
        (self.idle_at.saturating_sub(self.now) + 2 * self.latency).as_secs_f64()
    }

    fn send_upward(&mut self, message: Upward) {
        let jitter = self.jitter.mul_f64(self.random.random());
        self.upward.push_back((self.now + self.latency + jitter, message));
    }

    fn crossing(&self, bytes: usize) -> Duration {
        Duration::from_secs_f64(8.0 * bytes as f64 / (self.megabits * 1e6))
    }

    fn put_on_link(&mut self, transmit: Transmit) {
        // Each has a WebSocket frame's header.
        let bytes = match &transmit {
            Transmit::Chunk([marker, piece]) => {
                self.sent.push(piece.clone());
                4 + marker.len() + piece.len()
            }
            Transmit::Ping(_) => {
                self.pings += 1;
                10
            }
        };
        self.idle_at = self.idle_at.max(self.now) + self.crossing(bytes);
        self.downward.push_back((self.idle_at + self.latency, transmit));
    }

    /// Runs both ends for one tick in which `history` is the newest, as a server would drive them.
    pub fn run_tick(&mut self, history: &SnapshotHistory) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        if self.reply_bytes > 0 {
            self.sender.handle_other_bytes(self.reply_bytes, self.now);
            self.idle_at = self.idle_at.max(self.now) + self.crossing(self.reply_bytes);
        }
        for step in 0..STEPS {
            self.run_server(history, step == 0);
            self.now += TICK / STEPS;
            let is_due = |(due, _): &mut (Duration, _)| *due <= self.now && !self.is_stalled;
            let due: Vec<_> = std::iter::from_fn(|| self.downward.pop_front_if(is_due)).collect();
            for (_, transmit) in due {
                match transmit {
                    Transmit::Ping(number) => self.send_upward(Upward::Pong(number)),
                    Transmit::Chunk(pieces) => {
                        let chunk = self.chunks.push_mut(pieces.concat().into());
                        if let Some(Update::Snapshot(snapshot)) =
                            self.decoder.receive(chunk).unwrap()
                        {
                            arrivals.push(Arrival { at: self.now, snapshot });
                        }
                    }
                }
            }
        }
        arrivals
    }

    fn run_server(&mut self, history: &SnapshotHistory, mut is_woken: bool) {
        while let Some((_, message)) = self.upward.pop_front_if(|(due, _)| *due <= self.now) {
            match message {
                Upward::Pong(number) => self.sender.handle_pong(number, self.now),
                Upward::Request(request) => {
                    self.sender.handle_request(request);
                    is_woken = true;
                }
            }
        }
        if self.sender.needs_greeting() {
            let (id, color) = (PlayerId(1), Color(0));
            self.sender.greet(&Player { id, name: "A".into(), role: Role::Host, color });
        }
        loop {
            while let Some(transmit) = self.sender.poll_transmit(self.now) {
                self.put_on_link(transmit);
            }
            let should_poll = std::mem::take(&mut is_woken) || self.sender.wants_poll();
            match should_poll.then(|| self.sender.poll_plan(history, self.now)).flatten() {
                Some(plan) => self.sender.handle_encoded(history.encode(plan)),
                None => return,
            }
        }
    }
}
