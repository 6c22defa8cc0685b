//! One client of a load test.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Refusal,
    stream::{DecodeError, SnapshotDecoder, StreamRequest, Update, View},
};
use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::watch,
    time::{self, Instant},
};
use tokio_tungstenite::tungstenite::Message;

use super::command_tracker::CommandTracker;
use crate::{
    address::Address,
    socket::{self, Socket, Subprotocol},
};

/// How long the replies to the last commands may take.
const LAST_REPLIES: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Ramping,
    Measuring(Instant),
    Ending,
}

pub struct BotPlan {
    pub connect_at: Instant,
    pub view: Option<View>,
    /// Whether it decodes the stream. If not, it only counts snapshots and bytes.
    pub decodes: bool,
    /// How long into the measuring it sends its first command, and how long between them.
    pub commands: Option<[Duration; 2]>,
}

#[derive(Default)]
pub struct BotResult {
    pub connected: bool,
    pub decoded: bool,
    pub failure: Option<Failure>,
    /// How long it measured: from the end of the ramp, or from connecting if that was later.
    pub measured: Duration,
    pub snapshots: u64,
    pub bytes: u64,
    pub commands: u64,
    pub refused: u64,
    pub refusal: Option<Refusal>,
    pub latencies: Vec<Duration>,
    /// The balls that it added and did not remove.
    pub balls: Vec<BallId>,
}

pub enum Failure {
    Connect(String),
    Disconnect,
    Decode,
}

impl From<DecodeError> for Failure {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::OtherRelease(_) => Self::Connect(error.to_string()),
            _ => Self::Decode,
        }
    }
}

/// The state of a bot that decodes the stream. Only such a bot sends commands.
#[derive(Default)]
struct Decoding {
    decoder: SnapshotDecoder,
    tracker: CommandTracker,
}

struct Bot {
    socket: Socket,
    decoding: Option<Box<Decoding>>,
    result: BotResult,
}

pub async fn run(
    address: Arc<Address>,
    plan: BotPlan,
    mut phase: watch::Receiver<Phase>,
) -> BotResult {
    let connecting = async {
        time::sleep_until(plan.connect_at).await;
        Box::pin(socket::connect(&address, Subprotocol::Stream)).await.map_err(|error| error.kind())
    };
    let connected = tokio::select! {
        connected = connecting => connected,
        _ = phase.wait_for(|phase| *phase == Phase::Ending) => Err("not in time".to_owned()),
    };
    let mut bot = match connected {
        Ok(socket) => {
            Bot { socket, decoding: plan.decodes.then(Box::default), result: BotResult::default() }
        }
        Err(reason) => {
            return BotResult { failure: Some(Failure::Connect(reason)), ..BotResult::default() };
        }
    };
    let failure = bot.measure(&plan, &mut phase).await.err();
    let _ = time::timeout(LAST_REPLIES, bot.socket.close(None)).await;
    let connected = !matches!(failure, Some(Failure::Connect(_)));
    let mut result = BotResult { connected, decoded: plan.decodes, failure, ..bot.result };
    if let Some(decoding) = bot.decoding {
        decoding.tracker.finish(&mut result);
    }
    result
}

impl Bot {
    async fn measure(
        &mut self,
        &BotPlan { view, commands, .. }: &BotPlan,
        phase: &mut watch::Receiver<Phase>,
    ) -> Result<(), Failure> {
        if let Some(view) = view {
            let request = Message::binary(StreamRequest::View(view).encode());
            self.socket.send(request).await.map_err(|_| Failure::Disconnect)?;
        }
        let begun = async { phase.wait_for(|phase| *phase != Phase::Ramping).await.map(|p| *p) };
        let Ok(Phase::Measuring(begun)) = self.receive_until(begun).await? else { return Ok(()) };
        let since = Instant::now();
        (self.result.snapshots, self.result.bytes) = (0, 0);

        let mut next = commands.map(|[first, _]| begun + first);
        loop {
            let next_command = async {
                tokio::select! {
                    () = time::sleep_until(next.unwrap_or(begun)), if next.is_some() => true,
                    _ = phase.wait_for(|phase| *phase == Phase::Ending) => false,
                }
            };
            let is_due = self.receive_until(next_command).await;
            self.result.measured = since.elapsed();
            let (true, Some(decoding)) = (is_due?, &mut self.decoding) else { break };
            let command = decoding.tracker.next_command(Instant::now()).to_json();
            self.socket.send(Message::text(command)).await.map_err(|_| Failure::Disconnect)?;
            next = next.zip(commands).map(|(last, [_, interval])| last + interval);
        }

        let counted = (self.result.snapshots, self.result.bytes);
        let deadline = Instant::now() + LAST_REPLIES;
        while self.decoding.as_ref().is_some_and(|decoding| decoding.tracker.awaits_reply()) {
            time::timeout_at(deadline, self.receive()).await.unwrap_or(Err(Failure::Disconnect))?;
        }
        (self.result.snapshots, self.result.bytes) = counted;
        Ok(())
    }

    async fn receive_until<T>(&mut self, event: impl Future<Output = T>) -> Result<T, Failure> {
        let listening = async {
            loop {
                if let Err(failure) = self.receive().await {
                    return failure;
                }
            }
        };
        tokio::select! {
            biased;
            value = event => Ok(value),
            failure = listening => Err(failure),
        }
    }

    async fn receive(&mut self) -> Result<(), Failure> {
        match (self.socket.next().await, self.decoding.as_deref_mut()) {
            (Some(Ok(Message::Binary(chunk))), decoding) => {
                self.result.bytes += chunk.len() as u64;
                self.result.snapshots += u64::from(SnapshotDecoder::ends_snapshot(&chunk));
                if let Some(Decoding { decoder, tracker }) = decoding
                    && let Some(Update::Snapshot(snapshot)) = decoder.receive(&chunk)?
                {
                    tracker.handle_snapshot(&snapshot, Instant::now());
                }
                Ok(())
            }
            (Some(Ok(Message::Text(reply))), Some(Decoding { tracker, .. })) => {
                tracker.handle_reply(&reply).map_err(|_| Failure::Decode)
            }
            (Some(Ok(Message::Close(_)) | Err(_)) | None, _) => Err(Failure::Disconnect),
            (Some(Ok(_)), _) => Ok(()),
        }
    }
}
