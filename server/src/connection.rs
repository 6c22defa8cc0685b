//! One WebSocket connection, from its first message to its close.
//!
//! A reader and an executor share a task, so that pongs and a disconnect are noticed while a
//! command is under way. The binary stream has a task of its own, which does nothing else.

mod executor;
mod pump;
mod wire;

use std::{future, num::NonZeroU32, sync::Arc, time::Duration};

use ballpit_protocol::{
    Refusal, Role,
    limits::{MAX_HOST_MESSAGE_BYTES, MAX_MESSAGE_BYTES},
    stream::Signal,
};
use futures_util::{SinkExt, StreamExt, stream::SplitStream};
use tokio::{
    io::{self, AsyncWriteExt},
    net::TcpStream,
    sync::{mpsc, watch},
    time,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message, Utf8Bytes,
        protocol::{self, CloseFrame, WebSocketConfig, frame::coding::CloseCode},
    },
};

use self::{executor::Executor, wire::Wire};
use crate::venue::{Seat, Venue, refuse};

type Socket = WebSocketStream<TcpStream>;

/// The library's default of 128 KiB would be most of what a connection costs.
const READ_BUFFER_BYTES: usize = 2 << 10;
/// A message up to this much over the limit is read, so that its refusal can leave the
/// connection open.
const OVERSIZE_ALLOWANCE: usize = 1 << 20;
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
        .write_buffer_size(wire::BATCH_BYTES)
        .max_write_buffer_size(1 << 20)
        .max_frame_size(Some(limit))
        .max_message_size(Some(limit));
    let socket = Socket::from_partially_read(tcp, unread, protocol::Role::Server, Some(config));
    let (sink, mut messages) = socket.await.split();
    let wire = Arc::new(Wire::new(sink, venue.metrics.clone()));

    // Before joining, so that the joining is what starts an idle feed.
    let editions = ticket.streams.then(|| venue.feed.subscribe());
    let ending = match venue.seat(ticket.name.take(), ticket.role).await {
        None => Ending::Farewell("the relay lost its host"),
        Some(seat) => {
            let pump = editions.map(|editions| {
                let (player, not_before) = (seat.player.clone(), seat.not_before);
                tokio::spawn(pump::run(wire.clone(), editions, player, not_before))
            });
            let ending = converse(&seat, &wire, &mut messages, &mut ticket).await;
            if let Some(pump) = pump {
                pump.abort();
                let _ = pump.await;
            }
            ending
        }
    };
    let socket = Arc::into_inner(wire).and_then(|wire| wire.into_sink().reunite(messages).ok());
    if let Some(socket) = socket {
        // Boxed, or its buffers would be part of every connection from the start.
        let _ = Box::pin(time::timeout(CLOSE_TIMEOUT, close(socket, ending, ticket.role))).await;
    }
}

async fn converse(
    seat: &Seat,
    wire: &Wire,
    messages: &mut SplitStream<Socket>,
    ticket: &mut Ticket,
) -> Ending {
    let (queue, queued) = mpsc::channel(1);
    let mut executing = std::pin::pin!(Executor::new(seat, wire, ticket.rate_limit).run(queued));
    let talking = async {
        let ending = tokio::select! {
            ending = read(messages, wire, queue) => ending,
            () = wire.keep_alive() => Ending::HungUp,
            () = &mut executing => return Ending::HungUp,
        };
        // A script may send its commands and leave without waiting; they still apply.
        let cut_short = async {
            loop {
                time::sleep(LAST_WORDS).await;
                seat.abandon();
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
    messages: &mut SplitStream<Socket>,
    wire: &Wire,
    queue: mpsc::Sender<Utf8Bytes>,
) -> Ending {
    loop {
        let message = match messages.next().await {
            Some(Ok(message)) => message,
            Some(Err(Error::Capacity(_))) => return Ending::Oversized,
            Some(Err(Error::Utf8(_))) => return Ending::Garbled,
            Some(Err(_)) | None => return Ending::HungUp,
        };
        wire.heard(&message);
        let text = match message {
            Message::Text(text) => text,
            Message::Binary(bytes) if Signal::decode(&bytes) == Ok(Signal::Restart) => {
                wire.request_restart();
                continue;
            }
            // Some tools send their text in binary messages.
            Message::Binary(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            Message::Close(_) => return Ending::HungUp,
            _ => continue,
        };
        if queue.send(text).await.is_err() {
            return Ending::HungUp;
        }
    }
}

async fn close(mut socket: Socket, ending: Ending, role: Role) -> Result<(), Error> {
    let (code, reason) = match ending {
        // Answers the client's closing message, if it sent one.
        Ending::HungUp => return socket.flush().await,
        Ending::Silent => (CloseCode::Policy, "no progress for 30 s"),
        Ending::Garbled => (CloseCode::Invalid, "text must be UTF-8"),
        Ending::Farewell(reason) => (CloseCode::Away, reason),
        Ending::Oversized => {
            socket.send(Message::text(refuse(None, too_large(role)).text)).await?;
            (CloseCode::Size, "the message is too large")
        }
    };
    socket.close(Some(CloseFrame { code, reason: reason.into() })).await?;
    // Closing with bytes unread would reset the connection, and could destroy those last words.
    let tcp = socket.get_mut();
    tcp.shutdown().await?;
    io::copy(tcp, &mut io::sink()).await?;
    Ok(())
}

fn message_limit(role: Role) -> usize {
    if role == Role::Host { MAX_HOST_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES }
}

fn too_large(role: Role) -> Refusal {
    let limit = message_limit(role) >> 20;
    Refusal::limit(format!("a message from a {role} is limited to {limit} MiB"))
}
