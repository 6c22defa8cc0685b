//! Opens a WebSocket to a server, and puts each way that can fail into words.

use std::{fmt, io, time::Duration};

use ballpit_protocol::{Refusal, stream::SUBPROTOCOL};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{
        self, client::ClientRequestBuilder, http::StatusCode, protocol::WebSocketConfig,
    },
};

use crate::address::Address;

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The reply to `save` or `get` in the largest world is smaller.
const MAX_REPLY_BYTES: usize = 1 << 30;
/// This holds a few snapshots of a thousand balls. A load test has thousands of such buffers.
const READ_BUFFER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subprotocol {
    /// Commands and replies only.
    Json,
    /// The binary stream, with commands and replies beside it as text.
    Stream,
}

#[derive(Debug)]
pub enum ConnectError {
    /// Nothing answered, or not as a Ballpit server does.
    Unreachable { address: String, reason: String },
    /// The server said no, and why.
    Refused { address: String, status: StatusCode, reason: String },
}

impl ConnectError {
    /// A few words that are the same for every failure of this kind.
    pub fn kind(&self) -> String {
        match self {
            Self::Unreachable { reason, .. } => reason.clone(),
            Self::Refused { status, .. } => format!("HTTP {status}"),
        }
    }
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreachable { address, reason } => {
                write!(f, "cannot reach {address}: {reason}. Is `ballpit serve` running there?")
            }
            Self::Refused { address, status, reason } => {
                write!(f, "{address} said {status}: {reason}")
            }
        }
    }
}

impl std::error::Error for ConnectError {}

pub async fn connect(address: &Address, subprotocol: Subprotocol) -> Result<Socket, ConnectError> {
    let owner = address.as_owner();
    let address = owner.as_ref().unwrap_or(address);
    let unreachable = |reason: &dyn fmt::Display| ConnectError::Unreachable {
        address: address.to_string(),
        reason: reason.to_string(),
    };
    let uri = address.request_url().as_str().parse().map_err(|error| unreachable(&error))?;
    let mut request = ClientRequestBuilder::new(uri).with_header("Origin", address.origin());
    if let Some(token) = &address.token {
        request = request.with_header("Authorization", format!("Bearer {token}"));
    }
    if subprotocol == Subprotocol::Stream {
        request = request.with_sub_protocol(SUBPROTOCOL);
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(MAX_REPLY_BYTES))
        .max_message_size(Some(MAX_REPLY_BYTES));

    let connecting = connect_async_with_config(request, Some(config), true);
    match tokio::time::timeout(CONNECT_TIMEOUT, connecting).await {
        Ok(Ok((socket, _))) => Ok(socket),
        Ok(Err(tungstenite::Error::Http(response))) => {
            let body = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
            let reason = Refusal::invalid(body.trim()).to_string();
            Err(ConnectError::Refused {
                address: address.to_string(),
                status: response.status(),
                reason,
            })
        }
        Ok(Err(tungstenite::Error::Io(error))) if error.kind() == io::ErrorKind::InvalidData => {
            Err(unreachable(&format!("TLS failed ({error}); a server without it takes ws://")))
        }
        Ok(Err(tungstenite::Error::Io(error))) => Err(unreachable(&error)),
        Ok(Err(error)) => Err(unreachable(&error)),
        Err(_) => Err(unreachable(&"no answer in 10 s")),
    }
}

/// Like [`tokio::time::timeout`], but it counts seconds one by one. So time for which this process
/// was stopped, as on a sleeping laptop, is not held against the server.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let mut future = std::pin::pin!(future);
    for _ in 0..limit.as_secs() {
        if let Ok(output) = tokio::time::timeout(Duration::from_secs(1), &mut future).await {
            return Some(output);
        }
    }
    None
}
