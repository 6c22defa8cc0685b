//! One WebSocket connection, from its first message to its close.
//!
//! Reading, executing commands and catching up on the stream share one task, so that pongs and a
//! disconnect are noticed while a command is under way. All three send through the [`Writer`], and
//! so does the room's [`Broadcaster`].

mod broadcaster;
mod coalesce;
mod executor;
mod frames;
mod listening;
mod liveness;
mod reader;
mod writer;

use std::{
    num::NonZeroU32,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use ballpit_protocol::{Role, stream::StreamRequest};
use tokio::{net::TcpStream, sync::mpsc, time};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use self::{
    broadcaster::Broadcaster,
    executor::{Executor, max_message_bytes, too_large},
    reader::Reader,
    writer::Writer,
};
use crate::{
    metrics::Metrics,
    session::{CloseReason, JoinRequest, PlayerSession, RoomHandle},
    stream::{Encoder, FeedReceiver},
};

/// How long the last commands of a client that has left may run before a `step` is cut short.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
/// How long a client has to take the closing frame.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// What the connections to one room share.
pub struct ServedRoom {
    pub room: Arc<RoomHandle>,
    pub metrics: Arc<Metrics>,
    broadcaster: Broadcaster,
    encoder: Encoder,
}

impl ServedRoom {
    pub fn new(room: Arc<RoomHandle>, metrics: Arc<Metrics>) -> Self {
        let (broadcaster, encoder) = (Broadcaster::start(&room.feed), Encoder::default());
        Self { room, metrics, broadcaster, encoder }
    }
}

/// What the HTTP handshake settled.
pub struct Handshake {
    pub request_to_join: JoinRequest,
    pub wants_stream: bool,
    /// This process's limit on commands a second, which does not apply to hosts.
    pub rate_limit: NonZeroU32,
}

/// `unread` is what the client sent along with its handshake. The connection is closed when
/// `disconnected` ends.
pub async fn run(
    served: &ServedRoom,
    tcp: TcpStream,
    unread: Vec<u8>,
    Handshake { request_to_join, wants_stream, rate_limit }: Handshake,
    disconnected: impl Future<Output = CloseReason>,
) {
    let role = request_to_join.admission.role;
    let (incoming, outgoing) = tcp.into_split();
    let mut reader = Reader::new(incoming, unread, max_message_bytes(role)).await;
    let writer = Arc::new(Writer::new(outgoing, served.metrics.clone()));
    // Subscribing comes first, because it is the join that wakes an idle simulation.
    let feed = wants_stream.then(|| {
        // With no data ahead of it, this ping measures the link's own round trip.
        writer.send_ping();
        served.broadcaster.add(&writer);
        served.room.feed.subscribe()
    });
    let reason = match PlayerSession::join(served.room.clone(), request_to_join).await {
        None => CloseReason::HostLost,
        Some(session) => tokio::select! {
            biased;
            reason = disconnected => reason,
            reason = follow_standing(&session, &writer) => reason,
            reason = serve(&session, &mut reader, &writer, wants_stream, rate_limit) => reason,
            never = catch_up(&writer, feed, &session, &served.encoder) => never,
        },
    };
    // It is boxed, or its buffers would be part of every connection from the start.
    let _ = Box::pin(time::timeout(CLOSE_TIMEOUT, close(reader, writer, reason, role))).await;
}

/// Has the stream greet the client anew when its name or role changes. Ends if it is kicked.
async fn follow_standing(session: &PlayerSession, writer: &Writer) -> CloseReason {
    let mut standing = session.standing.clone();
    while standing.changed().await.is_ok() {
        if standing.borrow_and_update().is_kicked {
            return CloseReason::Kicked;
        }
        writer.handle_request(StreamRequest::Restart);
    }
    // The room has gone, and its own reason follows.
    std::future::pending().await
}

/// Reads and executes commands until the client leaves or stops responding.
async fn serve(
    session: &PlayerSession,
    reader: &mut Reader,
    writer: &Writer,
    wants_stream: bool,
    rate_limit: NonZeroU32,
) -> CloseReason {
    let (queue, queued) = mpsc::unbounded_channel();
    let mut executing = pin!(Executor::new(session, writer, wants_stream, rate_limit).run(queued));
    let reason = tokio::select! {
        reason = reader.run(writer, queue) => reason,
        reason = writer.keep_alive() => reason,
        () = &mut executing => CloseReason::Unresponsive,
    };
    if reason == CloseReason::Unresponsive {
        return reason;
    }
    // A script may send its commands and leave without waiting, and they still apply.
    let cut_steps_short = async {
        time::sleep(GRACE_PERIOD).await;
        loop {
            session.interrupt();
            time::sleep(GRACE_PERIOD / 100).await;
        }
    };
    tokio::select! {
        () = executing => reason,
        CloseReason::Unresponsive = writer.keep_alive() => CloseReason::Unresponsive,
        never = cut_steps_short => never,
    }
}

/// Does the sending that has to wait: for a full socket, for a pong, or for a new view. A client
/// that keeps up gets its deltas from the [`Broadcaster`], and never wakes this. It never ends.
async fn catch_up(
    writer: &Writer,
    feed: Option<FeedReceiver>,
    session: &PlayerSession,
    encoder: &Encoder,
) -> CloseReason {
    loop {
        writer.flush().await;
        let newest = feed.as_ref().and_then(|feed| feed.borrow().clone());
        let newest = newest.filter(|it| it.header().micros >= session.joined.not_before);
        if newest.is_some() {
            writer.greet(|| session.player());
        }
        if let Some(history) = newest
            && let Some(plan) = writer.send_snapshot(&history, Instant::now())
        {
            writer.send_encoded(Box::pin(encoder.run(move || history.encode(plan))).await);
        } else {
            writer.wake_task.notified().await;
        }
    }
}

async fn close(mut reader: Reader, writer: Arc<Writer>, reason: CloseReason, role: Role) {
    let code = match reason {
        CloseReason::ClientLeft => CloseCode::Normal,
        CloseReason::Unresponsive | CloseReason::Kicked => CloseCode::Policy,
        CloseReason::RoomCrashed => CloseCode::Error,
        CloseReason::InvalidUtf8 => CloseCode::Invalid,
        CloseReason::ProtocolViolation => CloseCode::Protocol,
        CloseReason::MessageTooLarge => {
            writer.send_response(&too_large(role));
            CloseCode::Size
        }
        CloseReason::RoomClosed
        | CloseReason::ServerStopping
        | CloseReason::HostStopped
        | CloseReason::HostRestarted
        | CloseReason::HostLost => CloseCode::Away,
    };
    writer.send_close(code, reason.text()).await;
    drop(writer);
    reader.discard_rest().await;
}
