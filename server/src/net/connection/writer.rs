//! The sending half of a connection's socket.
//!
//! Frames go straight to the socket from whichever task has them, without waiting, and what the
//! socket will not take stays queued. No snapshot is begun while the queue is not empty, and only
//! one batch of replies is added at a time, so the queue is bounded.

use std::{
    cell::RefCell,
    io::ErrorKind,
    sync::{Arc, Mutex, MutexGuard},
    time::Instant,
};

use ballpit_protocol::{
    identity::Player,
    limits::KEEPALIVE,
    reply::split_messages,
    stream::{Encoded, Plan, SnapshotHistory, StreamRequest, StreamSender, Transmit},
};
use bytes::Bytes;
use tokio::{net::tcp::OwnedWriteHalf, sync::Notify, task, time};
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Control, Data, OpCode};

use super::{frames::FrameQueue, liveness::Liveness};
use crate::{
    lock::lock,
    metrics::Metrics,
    session::{CloseReason, RenderedResponse},
};

/// The most that is offered to the socket in one call.
const BATCH_BYTES: usize = 64 << 10;
/// The most that is written to one client before others get a turn.
const QUANTUM_BYTES: u64 = 512 << 10;
/// A long transfer is pinged this often, so that a slow link still shows progress.
const PING_EVERY_BYTES: usize = 512 << 10;

pub struct Writer {
    state: Mutex<WriterState>,
    tcp: OwnedWriteHalf,
    opened: Instant,
    metrics: Arc<Metrics>,
    /// Wakes the connection's own task, for sending that has to wait or that is slow to encode.
    pub wake_task: Notify,
}

#[derive(Default)]
struct WriterState {
    frames: FrameQueue,
    stream: StreamSender,
    liveness: Liveness,
}

impl Writer {
    pub fn new(tcp: OwnedWriteHalf, metrics: Arc<Metrics>) -> Self {
        let (state, wake_task) = (Mutex::default(), Notify::new());
        Self { state, tcp, opened: Instant::now(), metrics, wake_task }
    }

    fn state(&self) -> MutexGuard<'_, WriterState> {
        lock(&self.state)
    }

    /// Opens the stream for this player, unless it is open.
    pub fn greet(&self, player: impl FnOnce() -> Player) {
        let stream = &mut self.state().stream;
        if stream.needs_greeting() {
            stream.greet(&player());
        }
    }

    /// Brings the client to the newest snapshot, if it is ready for that. A plan that is slow to
    /// encode is handed back, and its result must be given to [`Self::send_encoded`].
    #[must_use]
    pub fn send_snapshot(&self, history: &SnapshotHistory, now: Instant) -> Option<Plan> {
        let state = &mut *self.state();
        if !state.frames.is_empty() || state.stream.needs_greeting() {
            self.wake_task.notify_one();
            return None;
        }
        let plan = state.stream.poll_plan(history, now - self.opened)?;
        if !plan.is_quick(history) {
            return Some(plan);
        }
        self.queue_encoded(state, history.encode(plan), now);
        None
    }

    pub fn send_encoded(&self, encoded: Encoded) {
        self.queue_encoded(&mut self.state(), encoded, Instant::now());
    }

    fn queue_encoded(&self, state: &mut WriterState, encoded: Encoded, now: Instant) {
        if encoded.skipped > 0 {
            self.metrics.skipped.inc_by(encoded.skipped);
        }
        state.stream.handle_encoded(encoded);
        self.transmit(state, now);
    }

    /// Sends as much of the stream as the link has room for.
    fn transmit(&self, state: &mut WriterState, now: Instant) {
        while let Some(transmit) = state.stream.poll_transmit(now - self.opened) {
            match transmit {
                Transmit::Ping(number) => push_ping(&mut state.frames, number),
                Transmit::Chunk(pieces) => {
                    self.metrics.sent_bytes.inc_by(length(&pieces) as u64);
                    state.frames.push(OpCode::Data(Data::Binary), true, pieces);
                }
            }
        }
        self.write_or_wake(state);
        if state.stream.wants_poll() {
            self.wake_task.notify_one();
        }
    }

    /// Starts to send a response, and leaves the rest for [`Self::flush`]. A long one goes in
    /// fragments, with pings between them.
    pub fn send_response(&self, RenderedResponse { head, body, .. }: &RenderedResponse) {
        // A response that a relay has passed on is all in `head`.
        let [(head, relayed), (body, array)] = [head, body].map(split_messages);
        let state = &mut *self.state();
        self.push_message(state, Data::Text, [head, body]);
        if let Some(array) = array.or(relayed) {
            self.push_message(state, Data::Binary, [array]);
        }
        self.write_or_wake(state);
    }

    /// As [`Self::send_response`], for many short messages, which then share their writes.
    pub fn send_texts(&self, texts: Vec<Bytes>) {
        let state = &mut *self.state();
        texts.into_iter().for_each(|text| self.push_message(state, Data::Text, [text]));
        self.write_or_wake(state);
    }

    fn push_message<const N: usize>(
        &self,
        state: &mut WriterState,
        mut kind: Data,
        mut rest: [Bytes; N],
    ) {
        let now = self.opened.elapsed();
        while length(&rest) > 0 {
            if kind == Data::Continue {
                push_ping(&mut state.frames, state.stream.next_ping(now));
            }
            let fragment =
                rest.each_mut().map(|piece| piece.split_to(piece.len().min(PING_EVERY_BYTES)));
            self.metrics.sent_bytes.inc_by(length(&fragment) as u64);
            state.stream.handle_other_bytes(length(&fragment), now);
            state.frames.push(OpCode::Data(kind), length(&rest) == 0, fragment);
            kind = Data::Continue;
        }
    }

    pub fn send_ping(&self) {
        let state = &mut *self.state();
        if state.frames.reserve_control() {
            push_ping(&mut state.frames, state.stream.next_ping(self.opened.elapsed()));
        }
        self.write_or_wake(state);
    }

    pub fn send_pong(&self, payload: &[u8]) {
        let state = &mut *self.state();
        if state.frames.reserve_control() {
            state.frames.push(
                OpCode::Control(Control::Pong),
                true,
                [Bytes::copy_from_slice(payload)],
            );
        }
        self.write_or_wake(state);
    }

    pub async fn send_close(&self, code: CloseCode, reason: &str) {
        let payload = [&u16::from(code).to_be_bytes(), reason.as_bytes()].concat();
        self.state().frames.push(OpCode::Control(Control::Close), true, [payload.into()]);
        self.flush().await;
    }

    /// Ends once the socket has taken all that is queued now, or has broken.
    pub async fn flush(&self) {
        let goal = self.state().frames.queued();
        let is_done = || {
            let frames = &mut self.state().frames;
            self.write(frames);
            frames.is_empty() || frames.written() >= goal
        };
        while !is_done() && self.tcp.writable().await.is_ok() {
            task::yield_now().await;
        }
    }

    fn write_or_wake(&self, state: &mut WriterState) {
        self.write(&mut state.frames);
        if !state.frames.is_empty() {
            self.wake_task.notify_one();
        }
    }

    /// Writes what the socket takes, up to one quantum.
    fn write(&self, frames: &mut FrameQueue) {
        thread_local! {
            // One `send` from memory that is already in the cache is cheaper than a `writev`.
            static BATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        let quantum_ends = frames.written() + QUANTUM_BYTES;
        while !frames.is_empty() && frames.written() < quantum_ends {
            let written = BATCH.with_borrow_mut(|batch| {
                frames.peek(batch, BATCH_BYTES);
                self.tcp.try_write(batch)
            });
            match written {
                Ok(bytes) => frames.advance(bytes),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => frames.abort(),
            }
        }
    }

    /// Any message is a sign of life. A pong also says how far the client has read.
    pub fn handle_message(&self, pong: Option<&[u8]>) {
        let state = &mut *self.state();
        state.liveness.handle_message();
        if let Some(Ok(number)) = pong.map(TryInto::try_into) {
            let now = Instant::now();
            state.stream.handle_pong(u64::from_le_bytes(number), now - self.opened);
            self.transmit(state, now);
        }
    }

    pub fn handle_request(&self, request: StreamRequest) {
        self.state().stream.handle_request(request);
        self.wake_task.notify_one();
    }

    /// See [`Liveness::is_executing`].
    pub fn set_executing(&self, is_executing: bool) {
        self.state().liveness.is_executing = is_executing;
    }

    /// Pings now and then, which also keeps a quiet connection open through a proxy. Ends when the
    /// socket has broken or the client has stopped making progress.
    pub async fn keep_alive(&self) -> CloseReason {
        loop {
            time::sleep(KEEPALIVE).await;
            {
                let WriterState { frames, liveness, .. } = &mut *self.state();
                if frames.is_closed() {
                    return CloseReason::ClientLeft;
                } else if !liveness.next_round(frames.written(), !frames.is_empty()) {
                    return CloseReason::Unresponsive;
                }
            }
            self.send_ping();
        }
    }
}

fn length(pieces: &[Bytes]) -> usize {
    pieces.iter().map(Bytes::len).sum()
}

fn push_ping(frames: &mut FrameQueue, number: u64) {
    frames.push(OpCode::Control(Control::Ping), true, [number.to_le_bytes().to_vec().into()]);
}
