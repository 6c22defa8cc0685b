//! The sending half of a connection's socket.
//!
//! Frames go straight to the socket from whichever task has them, without waiting, and what the
//! socket will not take stays queued. No snapshot is added to a queue that is not empty, and only
//! one batch of replies at a time, so the queue is bounded.

use std::{
    cell::RefCell,
    io::ErrorKind,
    sync::{Arc, Mutex, MutexGuard},
    time::Instant,
};

use ballpit_protocol::reply::split_messages;
use ballpit_protocol::{
    limits::KEEPALIVE,
    stream::{Packet, SnapshotHistory, StreamRequest, StreamSender, Transmit},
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
    /// Wakes the connection's own task, for sending that has to wait or to encode a keyframe.
    pub wake_task: Notify,
}

#[derive(Default)]
struct WriterState {
    frames: FrameQueue,
    stream: StreamSender,
    liveness: Liveness,
}

/// The client is ready, but no deltas lead on from the last snapshot that it was sent.
pub struct NeedsKeyframe {
    pub baseline: Option<u64>,
}

impl Writer {
    pub fn new(tcp: OwnedWriteHalf, metrics: Arc<Metrics>) -> Self {
        let (state, wake_task) = (Mutex::default(), Notify::new());
        Self { state, tcp, opened: Instant::now(), metrics, wake_task }
    }

    fn state(&self) -> MutexGuard<'_, WriterState> {
        lock(&self.state)
    }

    /// Sends the deltas that lead to the newest snapshot, if the client is ready for them.
    pub fn send_snapshot(&self, history: &SnapshotHistory, now: Instant) -> Option<NeedsKeyframe> {
        let mut state = self.state();
        if !state.frames.is_empty() {
            self.wake_task.notify_one();
            return None;
        }
        match state.stream.poll_transmit(history, now - self.opened)? {
            Transmit::Deltas(deltas) => self.send_packets(&mut state, deltas, now),
            Transmit::Keyframe { baseline } => return Some(NeedsKeyframe { baseline }),
        }
        None
    }

    /// Sends a keyframe that leads from `baseline` to `sequence`, unless it is no longer wanted.
    pub fn send_keyframe(&self, packets: &[Packet], baseline: Option<u64>, sequence: u64) {
        let mut state = self.state();
        if state.stream.handle_keyframe(baseline, sequence) {
            self.metrics.skipped.inc_by(baseline.map_or(0, |baseline| sequence - baseline - 1));
            self.send_packets(&mut state, packets.iter(), Instant::now());
        }
    }

    fn send_packets<'a>(
        &self,
        state: &mut WriterState,
        packets: impl Iterator<Item = &'a Packet>,
        now: Instant,
    ) {
        let chunks = packets.flat_map(Packet::chunks);
        self.push_data(state, chunks.map(|chunk| (Data::Binary, true, [chunk.clone()])));
        if let Some(number) = state.stream.poll_ping(now - self.opened) {
            push_ping(&mut state.frames, number);
        }
        self.write_or_wake(state);
    }

    /// Starts to send a response, and leaves the rest for [`Self::flush`]. A long one goes in
    /// fragments, with pings between them.
    pub fn send_response(&self, RenderedResponse { head, body, .. }: &RenderedResponse) {
        // A response that a relay has passed on is all in `head`.
        let [(head, relayed), (body, array)] = [head, body].map(split_messages);
        self.send_message(Data::Text, [head, body]);
        if let Some(array) = array.or(relayed) {
            self.send_message(Data::Binary, [array]);
        }
    }

    fn send_message<const N: usize>(&self, mut kind: Data, mut rest: [Bytes; N]) {
        let fragments = std::iter::from_fn(|| {
            rest.iter().find(|piece| !piece.is_empty())?;
            let fragment =
                rest.each_mut().map(|piece| piece.split_to(piece.len().min(PING_EVERY_BYTES)));
            Some((
                std::mem::replace(&mut kind, Data::Continue),
                rest.iter().all(Bytes::is_empty),
                fragment,
            ))
        });
        let state = &mut *self.state();
        self.push_data(state, fragments);
        self.write_or_wake(state);
    }

    fn push_data<const N: usize>(
        &self,
        state: &mut WriterState,
        frames: impl Iterator<Item = (Data, bool, [Bytes; N])>,
    ) {
        let mut since_ping = 0;
        for (kind, is_final, payload) in frames {
            if since_ping >= PING_EVERY_BYTES {
                since_ping = 0;
                push_ping(&mut state.frames, state.stream.next_ping(self.opened.elapsed()));
            }
            let length: usize = payload.iter().map(Bytes::len).sum();
            since_ping += length;
            self.metrics.sent_bytes.inc_by(length as u64);
            state.frames.push(OpCode::Data(kind), is_final, payload);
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
        let mut state = self.state();
        state.liveness.handle_message();
        if let Some(Ok(number)) = pong.map(TryInto::try_into)
            && state.stream.handle_pong(u64::from_le_bytes(number), self.opened.elapsed())
        {
            self.wake_task.notify_one();
        }
    }

    pub fn handle_request(&self, request: StreamRequest) {
        match request {
            StreamRequest::Restart => self.handle_restart(),
            StreamRequest::View(_) => {}
        }
    }

    /// The stream begins again, with its greeting.
    pub fn handle_restart(&self) {
        self.state().stream.handle_restart();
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

fn push_ping(frames: &mut FrameQueue, number: u64) {
    frames.push(OpCode::Control(Control::Ping), true, [number.to_le_bytes().to_vec().into()]);
}
