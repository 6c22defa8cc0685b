//! The sending half of a connection, and the evidence that somebody is still at the other end.

use std::sync::{Arc, Mutex, MutexGuard};

use ballpit_protocol::{
    limits::{KEEPALIVE, PATIENCE},
    stream::{Pacer, Packet},
};
use bytes::Bytes;
use futures_util::{SinkExt, stream::SplitSink};
use tokio::{
    sync::{self, Notify},
    time::{self, Instant},
};
use tokio_tungstenite::tungstenite::{
    Error, Message,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

use super::Socket;
use crate::{feed::UNPOISONED, metrics::Metrics};

/// Written to the socket at once. The library keeps a buffer as large as the largest write.
pub const BATCH_BYTES: usize = 32 << 10;
/// A long transfer is pinged this often, so that a slow link still shows progress.
const PING_EVERY_BYTES: usize = 512 << 10;

type Sink = SplitSink<Socket, Message>;

pub struct Wire {
    sink: sync::Mutex<Sink>,
    state: Mutex<State>,
    /// Wakes the pump: it may be ready to send again, or has to start afresh.
    pub nudge: Notify,
    pub metrics: Arc<Metrics>,
    opened: Instant,
}

#[derive(Default)]
struct State {
    pacer: Pacer,
    /// Since when the client owes a sign of life.
    owing_since: Option<Instant>,
    /// The pump is waiting for a pong.
    stalled: bool,
    restart: bool,
    /// The server is busy with a command, so the client's pongs may be queued behind others.
    excused: bool,
}

impl Wire {
    pub fn new(sink: Sink, metrics: Arc<Metrics>) -> Self {
        let (sink, opened) = (sink.into(), Instant::now());
        Self { sink, state: Mutex::default(), nudge: Notify::new(), metrics, opened }
    }

    pub fn into_sink(self) -> Sink {
        self.sink.into_inner()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect(UNPOISONED)
    }

    pub fn heard(&self, message: &Message) {
        let mut state = self.state();
        state.owing_since = None;
        if let Message::Pong(payload) = message
            && let Ok(number) = payload[..].try_into()
        {
            state.pacer.pong(u64::from_le_bytes(number), self.opened.elapsed());
            if state.stalled {
                self.nudge.notify_one();
            }
        }
    }

    pub fn request_restart(&self) {
        self.state().restart = true;
        self.nudge.notify_one();
    }

    pub fn take_restart(&self) -> bool {
        std::mem::take(&mut self.state().restart)
    }

    pub fn is_ready_for_snapshot(&self) -> bool {
        let mut state = self.state();
        state.stalled = !state.pacer.is_ready(self.opened.elapsed());
        !state.stalled
    }

    /// Runs `work`, during which the client's silence is not held against it.
    pub async fn excusing<T>(&self, work: impl Future<Output = T>) -> T {
        self.state().excused = true;
        let result = work.await;
        let mut state = self.state();
        (state.excused, state.owing_since) = (false, Some(Instant::now()));
        result
    }

    /// Ends once the client has owed a sign of life for too long.
    pub async fn fall_silent(&self) {
        loop {
            let owing_since = Some(self.state()).filter(|s| !s.excused).and_then(|s| s.owing_since);
            match owing_since.map(|since| since + PATIENCE) {
                Some(deadline) if deadline <= Instant::now() => return,
                deadline => time::sleep_until(deadline.unwrap_or(Instant::now() + PATIENCE)).await,
            }
        }
    }

    /// Pings now and then, which also keeps a quiet connection open through a proxy. Ends when
    /// the socket breaks.
    pub async fn keep_alive(&self) {
        loop {
            time::sleep(KEEPALIVE).await;
            self.state().owing_since.get_or_insert_with(Instant::now);
            if self.send_ping().await.is_err() {
                return;
            }
        }
    }

    pub async fn send_ping(&self) -> Result<(), Error> {
        self.sink.lock().await.send(self.ping()).await
    }

    fn ping(&self) -> Message {
        let number = self.state().pacer.ping(self.opened.elapsed());
        self.ping_numbered(number)
    }

    fn ping_numbered(&self, number: u64) -> Message {
        self.state().owing_since.get_or_insert_with(Instant::now);
        Message::Ping(Bytes::copy_from_slice(&number.to_le_bytes()))
    }

    /// A long text goes in fragments, which clients put together again by themselves.
    pub async fn send_text(&self, text: String) -> Result<(), Error> {
        let text = Bytes::from(text);
        let fragments = (0..text.len()).step_by(BATCH_BYTES).map(|start| {
            let end = text.len().min(start + BATCH_BYTES);
            let kind = OpCode::Data(if start == 0 { Data::Text } else { Data::Continue });
            Message::Frame(Frame::message(text.slice(start..end), kind, end == text.len()))
        });
        let mut sink = self.sink.lock().await;
        self.feed(&mut sink, fragments).await?;
        sink.flush().await
    }

    pub async fn send_packets(&self, packets: &[Packet]) -> Result<(), Error> {
        let mut sink = self.sink.lock().await;
        for packet in packets {
            self.feed(&mut sink, packet.chunks().iter().cloned().map(Message::Binary)).await?;
        }
        let number = self.state().pacer.after_snapshot(self.opened.elapsed());
        if let Some(number) = number {
            sink.feed(self.ping_numbered(number)).await?;
        }
        sink.flush().await
    }

    async fn feed(
        &self,
        sink: &mut Sink,
        parts: impl Iterator<Item = Message>,
    ) -> Result<(), Error> {
        let mut unpinged = 0;
        for part in parts {
            if unpinged >= PING_EVERY_BYTES {
                unpinged = 0;
                sink.feed(self.ping()).await?;
            }
            unpinged += part.len();
            self.metrics.sent_bytes.inc_by(part.len() as u64);
            sink.feed(part).await?;
        }
        Ok(())
    }
}
