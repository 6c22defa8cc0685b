//! One WebSocket connection, from its first message to its close.
//!
//! A reader, an executor and a pump share a task, so that pongs and a disconnect are noticed while
//! a command is under way. All three send through the [`Wire`], and so does the [`Audience`].

mod audience;
mod executor;
mod pump;
mod wire;

use std::{future, num::NonZeroU32, sync::Arc, time::Duration};

use ballpit_protocol::{
    Refusal, Role,
    limits::{MAX_HOST_MESSAGE_BYTES, MAX_MESSAGE_BYTES},
    stream::StreamRequest,
};
use futures_util::StreamExt;
use tokio::{
    io,
    net::{TcpStream, tcp::OwnedReadHalf},
    sync::{Semaphore, mpsc, watch},
    time,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        protocol::{self, WebSocketConfig, frame::coding::CloseCode},
    },
};

pub use self::audience::Audience;
use self::{
    executor::{Executor, Queued},
    wire::Wire,
};
use crate::{
    feed::Editions,
    venue::{Seat, Venue, refuse},
};

/// The library only reads. The pongs and closing frames that it would write go nowhere, and the
/// wire sends its own, in turn with everything else.
type Messages = WebSocketStream<io::Join<OwnedReadHalf, io::Sink>>;

/// The library's default of 128 KiB would be most of what a connection costs.
const READ_BUFFER_BYTES: usize = 2 << 10;
/// A message up to this much over the limit is read, so that its refusal can leave the
/// connection open.
const OVERSIZE_ALLOWANCE: usize = 1 << 20;
/// Commands that are read ahead, each at least 1 KiB, so that a pong or a close behind them is seen.
const QUEUE_KIB: usize = 512;
/// How long the last commands of a client that has hung up may run before a `step` is cut short.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How long a client has to take the closing message.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// What the handshake settled.
pub struct Ticket {
    pub name: Option<String>,
    pub role: Role,
    pub streams: bool,
    /// Commands a second, unless the role is host.
    pub rate_limit: NonZeroU32,
    /// Subscribed before admission, so that no farewell is missed.
    pub farewell: watch::Receiver<&'static str>,
}

enum Ending {
    /// The client closed, or its socket broke.
    HungUp,
    Silent,
    Oversized,
    Garbled,
    Farewell(&'static str),
}

/// `unread` is what the client sent along with its handshake.
pub async fn run(venue: Arc<Venue>, tcp: TcpStream, unread: Vec<u8>, mut ticket: Ticket) {
    let limit = message_limit(ticket.role) + OVERSIZE_ALLOWANCE;
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(limit))
        .max_message_size(Some(limit));
    let (incoming, outgoing) = tcp.into_split();
    let (incoming, role) = (io::join(incoming, io::sink()), protocol::Role::Server);
    let mut messages = Messages::from_partially_read(incoming, unread, role, Some(config)).await;
    let wire = Arc::new(Wire::new(outgoing, venue.metrics.clone()));

    // Before joining, so that the joining is what starts an idle feed.
    let editions = ticket.streams.then(|| {
        // Ahead of any data, this measures the link's own round trip.
        wire.ping();
        venue.audience.admit(&wire);
        venue.feed.subscribe()
    });
    let ending = match venue.seat(ticket.name.take(), ticket.role).await {
        None => Ending::Farewell("the relay lost its host"),
        Some(seat) => converse(&seat, &wire, &mut messages, editions, &mut ticket).await,
    };
    // Boxed, or its buffers would be part of every connection from the start.
    let _ =
        Box::pin(time::timeout(CLOSE_TIMEOUT, close(wire, messages, ending, ticket.role))).await;
}

async fn converse(
    seat: &Seat,
    wire: &Wire,
    messages: &mut Messages,
    editions: Option<Editions>,
    ticket: &mut Ticket,
) -> Ending {
    let (queue, queued) = mpsc::unbounded_channel();
    let mut executing = std::pin::pin!(Executor::new(seat, wire, ticket.rate_limit).run(queued));
    let talking = async {
        let ending = tokio::select! {
            ending = read(messages, wire, queue) => ending,
            () = pump::run(wire, seat, editions) => Ending::HungUp,
            () = wire.keep_alive() => Ending::HungUp,
            () = &mut executing => return Ending::Silent,
        };
        // A script may send its commands and leave without waiting; they still apply.
        let cut_short = async {
            time::sleep(LAST_WORDS).await;
            loop {
                seat.abandon();
                time::sleep(LAST_WORDS / 100).await;
            }
        };
        tokio::select! {
            () = executing => ending,
            never = cut_short => never,
        }
    };
    let farewell = async {
        match ticket.farewell.changed().await {
            Ok(()) => *ticket.farewell.borrow(),
            Err(_) => future::pending().await,
        }
    };
    tokio::select! {
        ending = talking => ending,
        () = wire.fall_silent() => Ending::Silent,
        reason = farewell => Ending::Farewell(reason),
    }
}

async fn read(
    messages: &mut Messages,
    wire: &Wire,
    queue: mpsc::UnboundedSender<Queued>,
) -> Ending {
    let room = Arc::new(Semaphore::new(QUEUE_KIB));
    loop {
        let message = match messages.next().await {
            Some(Ok(message)) => message,
            Some(Err(Error::Capacity(_))) => return Ending::Oversized,
            Some(Err(Error::Utf8(_))) => return Ending::Garbled,
            Some(Err(_)) | None => return Ending::HungUp,
        };
        wire.heard(if let Message::Pong(number) = &message { Some(number) } else { None });
        let text = match message {
            Message::Text(text) => text,
            Message::Binary(bytes)
                if StreamRequest::decode(&bytes) == Ok(StreamRequest::Restart) =>
            {
                wire.restart();
                continue;
            }
            // Some tools send their text in binary messages.
            Message::Binary(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            Message::Ping(payload) => {
                wire.pong(&payload);
                continue;
            }
            Message::Close(_) => return Ending::HungUp,
            _ => continue,
        };
        let taking = room.clone().acquire_many_owned((1 + text.len() / 1024).min(QUEUE_KIB) as u32);
        if !taking.await.is_ok_and(|taken| queue.send((text, taken)).is_ok()) {
            return Ending::HungUp;
        }
    }
}

async fn close(wire: Arc<Wire>, mut messages: Messages, ending: Ending, role: Role) {
    let (code, reason) = match ending {
        Ending::HungUp => (CloseCode::Normal, ""),
        Ending::Silent => (CloseCode::Policy, "the client stopped reading"),
        Ending::Garbled => (CloseCode::Invalid, "text must be UTF-8"),
        Ending::Farewell(reason) => (CloseCode::Away, reason),
        Ending::Oversized => {
            wire.send_text(refuse(None, too_large(role)).text).await;
            (CloseCode::Size, "the message is too large")
        }
    };
    wire.close(code, reason).await;
    drop(wire);
    // Closing with bytes unread would reset the connection, and could destroy those last words.
    let _ = io::copy(messages.get_mut(), &mut io::sink()).await;
}

fn message_limit(role: Role) -> usize {
    if role == Role::Host { MAX_HOST_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES }
}

fn too_large(role: Role) -> Refusal {
    let limit = message_limit(role) >> 20;
    Refusal::limit(format!("a message from a {role} is limited to {limit} MiB"))
}
