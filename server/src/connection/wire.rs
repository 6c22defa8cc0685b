//! The sending half of a connection, and the evidence that somebody is still at the other end.
//!
//! Frames go straight to the socket from whichever task has them, without waiting. What the
//! socket will not take stays queued, as references to bytes that all clients share. No snapshot
//! is added to a queue that is not empty, and only one reply at a time, so it is bounded.

use std::{
    cell::RefCell,
    collections::VecDeque,
    io,
    sync::{Arc, Mutex, MutexGuard},
};

use ballpit_protocol::{
    limits::{KEEPALIVE, PATIENCE},
    stream::{Pacer, Packet, SnapshotHistory},
};
use bytes::{Buf, Bytes};
use tokio::{
    net::tcp::OwnedWriteHalf,
    sync::Notify,
    task,
    time::{self, Instant},
};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{CloseCode, Control, Data, OpCode},
};

use crate::{feed::UNPOISONED, metrics::Metrics};

/// Offered to the socket at once.
const BATCH_BYTES: usize = 64 << 10;
/// Written to one client before others get a turn.
const TURN_BYTES: u64 = 512 << 10;
/// A long transfer is pinged this often, so that a slow link still shows progress.
const PING_EVERY_BYTES: usize = 512 << 10;
/// Pings and pongs that may pile up behind a socket that takes nothing.
const MAX_QUEUED_CONTROLS: u32 = 16;

pub struct Wire {
    state: Mutex<State>,
    tcp: OwnedWriteHalf,
    opened: Instant,
    pub metrics: Arc<Metrics>,
    /// Wakes the pump, when the stream needs more than [`Self::offer`] can do.
    pub nudge: Notify,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Bytes>,
    /// Running totals, in bytes.
    queued: u64,
    written: u64,
    controls: u32,
    /// Nothing may follow a closing frame, and nothing can follow an error.
    closed: bool,
    pacer: Pacer,
    /// The last snapshot that was queued.
    reached: Option<u64>,
    /// A snapshot is waiting for a pong.
    stalled: bool,
    /// Since when the client has owed a sign of life, and since when its socket has taken nothing.
    owing_since: Option<Instant>,
    blocked_since: Option<Instant>,
    /// The server is busy with a command, so the client's pongs may be queued behind others.
    excused: bool,
}

pub enum Offer {
    /// It was sent, is not needed, or must wait for a nudge.
    Settled,
    /// The client is ready, but no deltas lead on from the sequence that it has reached.
    NeedsKeyframe(Option<u64>),
}

impl Wire {
    pub fn new(tcp: OwnedWriteHalf, metrics: Arc<Metrics>) -> Self {
        Self { state: Mutex::default(), tcp, opened: Instant::now(), metrics, nudge: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    /// Sends the deltas that lead to `edition`, if the client is ready for them.
    pub fn offer(&self, edition: &SnapshotHistory, now: Instant) -> Offer {
        let mut state = self.state();
        if state.reached >= Some(edition.sequence()) {
            return Offer::Settled;
        }
        if !state.queue.is_empty() {
            self.nudge.notify_one();
            return Offer::Settled;
        }
        state.stalled = !state.pacer.is_ready(now - self.opened);
        match state.reached.and_then(|reached| edition.deltas_since(reached)) {
            _ if state.stalled => {}
            Some(deltas) => self.send_snapshot_in(&mut state, deltas, edition.sequence(), now),
            None => return Offer::NeedsKeyframe(state.reached),
        }
        Offer::Settled
    }

    /// Sends a keyframe that was made for a client at `reached`, if that is still where it is.
    pub fn send_keyframe(&self, packets: &[Packet], reached: Option<u64>, sequence: u64) {
        let mut state = self.state();
        if state.reached == reached {
            self.send_snapshot_in(&mut state, packets.iter(), sequence, Instant::now());
        }
    }

    fn send_snapshot_in<'a>(
        &self,
        state: &mut State,
        packets: impl Iterator<Item = &'a Packet>,
        sequence: u64,
        now: Instant,
    ) {
        let chunks =
            packets.flat_map(Packet::chunks).map(|chunk| (Data::Binary, true, chunk.clone()));
        self.push_data(state, chunks);
        if let Some(number) = state.pacer.after_snapshot(now - self.opened) {
            state.push_ping(number, now);
        }
        state.reached = Some(sequence);
        if !self.write(state) {
            self.nudge.notify_one();
        }
    }

    /// Ends once the socket has it all. A long text goes in fragments, with pings between them.
    pub async fn send_text(&self, text: String) {
        let text = Bytes::from(text);
        let fragments = (0..text.len()).step_by(PING_EVERY_BYTES).map(|start| {
            let end = text.len().min(start + PING_EVERY_BYTES);
            let kind = if start == 0 { Data::Text } else { Data::Continue };
            (kind, end == text.len(), text.slice(start..end))
        });
        self.push_data(&mut self.state(), fragments);
        self.drain().await;
    }

    fn push_data(&self, state: &mut State, frames: impl Iterator<Item = (Data, bool, Bytes)>) {
        let mut unpinged = 0;
        for (kind, is_final, payload) in frames {
            if unpinged >= PING_EVERY_BYTES {
                unpinged = 0;
                let number = state.pacer.ping(self.opened.elapsed());
                state.push_ping(number, Instant::now());
            }
            unpinged += payload.len();
            self.metrics.sent_bytes.inc_by(payload.len() as u64);
            state.push(OpCode::Data(kind), is_final, payload);
        }
    }

    pub fn ping(&self) {
        self.send_control(|state| {
            let number = state.pacer.ping(self.opened.elapsed());
            state.push_ping(number, Instant::now());
        });
    }

    pub fn pong(&self, payload: &[u8]) {
        let payload = Bytes::copy_from_slice(payload);
        self.send_control(|state| state.push(OpCode::Control(Control::Pong), true, payload));
    }

    fn send_control(&self, push: impl FnOnce(&mut State)) {
        let mut state = self.state();
        if state.controls < MAX_QUEUED_CONTROLS {
            state.controls += 1;
            push(&mut state);
        }
        if !self.write(&mut state) {
            self.nudge.notify_one();
        }
    }

    pub async fn close(&self, code: CloseCode, reason: &str) {
        let payload = [&u16::from(code).to_be_bytes(), reason.as_bytes()].concat();
        {
            let mut state = self.state();
            state.push(OpCode::Control(Control::Close), true, payload.into());
            state.closed = true;
        }
        self.drain().await;
    }

    /// Ends once the socket has taken all that is queued now, or has broken.
    pub async fn drain(&self) {
        let goal = self.state().queued;
        let is_done = || {
            let mut state = self.state();
            self.write(&mut state) || state.written >= goal
        };
        while !is_done() && self.tcp.writable().await.is_ok() {
            task::yield_now().await;
        }
    }

    /// Writes what the socket takes, up to a turn's worth, and says whether that was everything.
    fn write(&self, state: &mut State) -> bool {
        thread_local! {
            // One `send` from memory that is already in the cache is cheaper than a `writev`.
            static BATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        let turn_ends = state.written + TURN_BYTES;
        while !state.queue.is_empty() {
            if state.written >= turn_ends {
                return false;
            }
            let written = BATCH.with_borrow_mut(|batch| {
                batch.clear();
                for piece in &state.queue {
                    batch.extend_from_slice(&piece[..piece.len().min(BATCH_BYTES - batch.len())]);
                    if batch.len() == BATCH_BYTES {
                        break;
                    }
                }
                self.tcp.try_write(batch)
            });
            match written {
                Ok(bytes) => state.advance(bytes),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    state.blocked_since.get_or_insert_with(Instant::now);
                    return false;
                }
                // The reader finds the socket broken too, and ends the connection.
                Err(_) => (state.closed, state.queue) = (true, VecDeque::new()),
            }
        }
        state.controls = 0;
        true
    }

    pub fn is_closed(&self) -> bool {
        self.state().closed
    }

    /// Any message is a sign of life. A pong also says how far the client has read.
    pub fn heard(&self, pong: Option<&[u8]>) {
        let mut state = self.state();
        state.owing_since = None;
        if let Some(Ok(number)) = pong.map(TryInto::try_into) {
            state.pacer.pong(u64::from_le_bytes(number), self.opened.elapsed());
            if state.stalled {
                self.nudge.notify_one();
            }
        }
    }

    /// The stream begins again, with its greeting.
    pub fn restart(&self) {
        self.state().reached = None;
        self.nudge.notify_one();
    }

    /// Runs `work`, during which the client's silence is not held against it.
    pub async fn excusing<T>(&self, work: impl Future<Output = T>) -> T {
        self.state().excused = true;
        let result = work.await;
        let mut state = self.state();
        (state.excused, state.owing_since) = (false, Some(Instant::now()));
        result
    }

    /// Ends once the client has made no progress for too long.
    pub async fn fall_silent(&self) {
        loop {
            let since = {
                let state = self.state();
                let owing = state.owing_since.filter(|_| !state.excused);
                owing.into_iter().chain(state.blocked_since).min()
            };
            match since.map(|since| since + PATIENCE) {
                Some(deadline) if deadline <= Instant::now() => return,
                deadline => time::sleep_until(deadline.unwrap_or(Instant::now() + PATIENCE)).await,
            }
        }
    }

    /// Pings now and then, which also keeps a quiet connection open through a proxy. Ends when
    /// the socket has broken.
    pub async fn keep_alive(&self) {
        while !self.is_closed() {
            time::sleep(KEEPALIVE).await;
            self.ping();
        }
    }
}

impl State {
    fn push(&mut self, opcode: OpCode, is_final: bool, payload: Bytes) {
        if self.closed {
            return;
        }
        let mut header = Vec::with_capacity(10);
        let frame = FrameHeader { is_final, opcode, ..FrameHeader::default() };
        frame.format(payload.len() as u64, &mut header).expect("a Vec takes any write");
        self.queued += (header.len() + payload.len()) as u64;
        self.queue.extend([header.into(), payload]);
    }

    fn push_ping(&mut self, number: u64, now: Instant) {
        self.owing_since.get_or_insert(now);
        self.push(OpCode::Control(Control::Ping), true, number.to_le_bytes().to_vec().into());
    }

    fn advance(&mut self, mut bytes: usize) {
        self.written += bytes as u64;
        self.blocked_since = None;
        while let Some(sent) = self.queue.pop_front_if(|piece| piece.len() <= bytes) {
            bytes -= sent.len();
        }
        if let Some(partly_sent) = self.queue.front_mut() {
            partly_sent.advance(bytes);
        }
    }
}
