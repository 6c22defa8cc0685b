//! The receiving half of a connection's socket.

use std::sync::Arc;

use ballpit_protocol::stream::StreamRequest;
use futures_util::StreamExt;
use tokio::{
    io,
    net::tcp::OwnedReadHalf,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Bytes, Error, Message,
        error::ProtocolError,
        protocol::{Role, WebSocketConfig},
    },
};

use super::writer::Writer;
use crate::session::CloseReason;

/// The library's default of 128 KiB would be most of what a connection costs.
const READ_BUFFER_BYTES: usize = 2 << 10;
/// A message up to this much over the limit is read, so that its refusal can leave the
/// connection open.
const OVERSIZE_ALLOWANCE: usize = 1 << 20;
/// This much is read ahead of the running command, so that a pong or a close behind it is seen.
/// Each message counts as at least 1 KiB.
const READ_AHEAD_KIB: usize = 512;

/// A command's text or array, and its share of the read-ahead.
pub type QueuedCommand = (Bytes, OwnedSemaphorePermit);

/// The library only reads. The pongs and closing frames that it would write go nowhere, and the
/// [`Writer`] sends its own, in turn with everything else.
pub struct Reader(WebSocketStream<io::Join<OwnedReadHalf, io::Sink>>);

impl Reader {
    /// `unread` is what the client sent along with its handshake.
    pub async fn new(tcp: OwnedReadHalf, unread: Vec<u8>, max_message_bytes: usize) -> Self {
        let limit = Some(max_message_bytes + OVERSIZE_ALLOWANCE);
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let config = Some(config.max_frame_size(limit).max_message_size(limit));
        let socket = io::join(tcp, io::sink());
        Self(WebSocketStream::from_partially_read(socket, unread, Role::Server, config).await)
    }

    /// Passes commands to `queue`, and everything else to `writer`, until the connection ends.
    pub async fn run(
        &mut self,
        writer: &Writer,
        queue: mpsc::UnboundedSender<QueuedCommand>,
    ) -> CloseReason {
        let read_ahead = Arc::new(Semaphore::new(READ_AHEAD_KIB));
        loop {
            let message = match self.0.next().await {
                Some(Ok(message)) => message,
                Some(Err(error)) => return close_reason(&error),
                None => return CloseReason::ClientLeft,
            };
            writer.handle_message(if let Message::Pong(number) = &message {
                Some(number)
            } else {
                None
            });
            let text = match message {
                Message::Text(text) => text.into(),
                Message::Binary(bytes) if let Ok(request) = StreamRequest::decode(&bytes) => {
                    writer.handle_request(request);
                    continue;
                }
                Message::Binary(bytes) => bytes,
                Message::Ping(payload) => {
                    writer.send_pong(&payload);
                    continue;
                }
                Message::Close(_) => return CloseReason::ClientLeft,
                Message::Pong(_) | Message::Frame(_) => continue,
            };
            let kib = (1 + text.len() / 1024).min(READ_AHEAD_KIB) as u32;
            let share = read_ahead.clone().acquire_many_owned(kib).await;
            if !share.is_ok_and(|share| queue.send((text, share)).is_ok()) {
                return CloseReason::ClientLeft;
            }
        }
    }

    /// Reads on to the end. Closing a socket with bytes unread would reset the connection, and
    /// could destroy the closing frame on its way to the client.
    pub async fn discard_rest(&mut self) {
        let _ = io::copy(self.0.get_mut(), &mut io::sink()).await;
    }
}

fn close_reason(error: &Error) -> CloseReason {
    match error {
        Error::Capacity(_) => CloseReason::MessageTooLarge,
        Error::Utf8(_) => CloseReason::InvalidUtf8,
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => CloseReason::ClientLeft,
        Error::Protocol(_) => CloseReason::ProtocolViolation,
        _ => CloseReason::ClientLeft,
    }
}
