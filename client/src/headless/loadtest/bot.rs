//! One client of a load test.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Refusal,
    stream::{SnapshotDecoder, Update},
};
use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::watch,
    time::{self, Instant},
};
use tokio_tungstenite::tungstenite::Message;

use super::commander::Commander;
use crate::{
    address::Address,
    socket::{self, Dialect, Socket},
};

/// How long the replies to the last commands may take.
const LAST_REPLIES: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Ramping,
    Measuring(Instant),
    Ending,
}

pub struct Brief {
    pub connect_at: Instant,
    /// The others count snapshots without decoding them.
    pub decodes: bool,
    /// How long into the measuring it sends its first command, and how long between them.
    pub commands: Option<[Duration; 2]>,
}

#[derive(Default)]
pub struct Outcome {
    pub connected: bool,
    pub decoded: bool,
    pub failure: Option<Failure>,
    /// From when the measuring began, or the client connected if that was later.
    pub measured: Duration,
    pub snapshots: u64,
    pub bytes: u64,
    pub commands: u64,
    pub refused: u64,
    pub refusal: Option<Refusal>,
    pub latencies: Vec<Duration>,
    /// Added and not yet removed.
    pub balls: Vec<BallId>,
}

pub enum Failure {
    Connect(String),
    Disconnect,
    Decode,
}

struct Bot {
    socket: Socket,
    decoding: Option<Box<(SnapshotDecoder, Commander)>>,
    outcome: Outcome,
}

pub async fn run(
    address: Arc<Address>,
    brief: Brief,
    mut phase: watch::Receiver<Phase>,
) -> Outcome {
    let connecting = async {
        time::sleep_until(brief.connect_at).await;
        Box::pin(socket::connect(&address, Dialect::Stream)).await.map_err(|error| error.kind())
    };
    let connected = tokio::select! {
        connected = connecting => connected,
        _ = phase.wait_for(|phase| *phase == Phase::Ending) => Err("not in time".to_owned()),
    };
    let mut bot = match connected {
        Ok(socket) => {
            Bot { socket, decoding: brief.decodes.then(Box::default), outcome: Outcome::default() }
        }
        Err(reason) => {
            return Outcome { failure: Some(Failure::Connect(reason)), ..Outcome::default() };
        }
    };
    let failure = bot.take_part(brief.commands, &mut phase).await.err();
    let _ = time::timeout(LAST_REPLIES, bot.socket.close(None)).await;
    let mut outcome = Outcome { connected: true, decoded: brief.decodes, failure, ..bot.outcome };
    if let Some(decoding) = bot.decoding {
        decoding.1.finish(&mut outcome);
    }
    outcome
}

impl Bot {
    async fn take_part(
        &mut self,
        commands: Option<[Duration; 2]>,
        phase: &mut watch::Receiver<Phase>,
    ) -> Result<(), Failure> {
        let begun = async { phase.wait_for(|phase| *phase != Phase::Ramping).await.map(|p| *p) };
        let Ok(Phase::Measuring(begun)) = self.listen_until(begun).await? else { return Ok(()) };
        let since = Instant::now();
        (self.outcome.snapshots, self.outcome.bytes) = (0, 0);

        let mut next = commands.map(|[first, _]| begun + first);
        loop {
            let turn = async {
                tokio::select! {
                    () = time::sleep_until(next.unwrap_or(begun)), if next.is_some() => true,
                    _ = phase.wait_for(|phase| *phase == Phase::Ending) => false,
                }
            };
            let goes_on = self.listen_until(turn).await;
            self.outcome.measured = since.elapsed();
            let (true, Some(decoding)) = (goes_on?, &mut self.decoding) else { break };
            let command = decoding.1.command(Instant::now()).to_json();
            self.socket.send(Message::text(command)).await.map_err(|_| Failure::Disconnect)?;
            next = next.zip(commands).map(|(last, [_, interval])| last + interval);
        }

        let counted = (self.outcome.snapshots, self.outcome.bytes);
        let deadline = Instant::now() + LAST_REPLIES;
        while self.decoding.as_ref().is_some_and(|decoding| decoding.1.awaits_reply()) {
            time::timeout_at(deadline, self.receive()).await.unwrap_or(Err(Failure::Disconnect))?;
        }
        (self.outcome.snapshots, self.outcome.bytes) = counted;
        Ok(())
    }

    async fn listen_until<T>(&mut self, event: impl Future<Output = T>) -> Result<T, Failure> {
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
                self.outcome.bytes += chunk.len() as u64;
                self.outcome.snapshots += u64::from(SnapshotDecoder::ends_snapshot(&chunk));
                if let Some((replica, commander)) = decoding
                    && let Some(Update::Keyframe(snapshot) | Update::Delta(snapshot)) =
                        replica.receive(&chunk).map_err(|_| Failure::Decode)?
                {
                    commander.see(&snapshot, Instant::now());
                }
                Ok(())
            }
            (Some(Ok(Message::Text(reply))), Some((_, commander))) => {
                commander.hear(&reply).map_err(|_| Failure::Decode)
            }
            (Some(Ok(Message::Close(_)) | Err(_)) | None, _) => Err(Failure::Disconnect),
            (Some(Ok(_)), _) => Ok(()),
        }
    }
}
