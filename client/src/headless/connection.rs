//! A headless client's connection: it sends one command at a time, and waits for the reply.

use anyhow::{Context, Result, anyhow, bail};
use ballpit_protocol::{Command, Refusal, limits::IDLE_TIMEOUT, reply::ReplyHeader};
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::{
    address::Address,
    socket::{self, Socket, Subprotocol},
};

pub struct ServerConnection(Socket);

impl ServerConnection {
    pub async fn open(address: &Address, subprotocol: Subprotocol) -> Result<Self> {
        Ok(Self(socket::connect(address, subprotocol).await?))
    }

    pub async fn send_text(&mut self, text: String) -> Result<()> {
        self.0.send(Message::text(text)).await.context("the server went away")
    }

    /// The next text or binary message. Pings are answered while this waits.
    pub async fn receive(&mut self) -> Result<Message> {
        loop {
            let next = socket::within(IDLE_TIMEOUT, self.0.next()).await;
            let next = next.ok_or_else(|| anyhow!("the server has been silent for 30 s"))?;
            match next.transpose().context("the server went away")? {
                Some(message @ (Message::Text(_) | Message::Binary(_))) => return Ok(message),
                Some(Message::Close(Some(frame))) => {
                    let _ = self.0.flush().await;
                    bail!("the server closed the connection: {}", Refusal::invalid(frame.reason))
                }
                Some(Message::Close(None)) | None => bail!("the server went away"),
                Some(_) => {}
            }
        }
    }

    pub async fn receive_text(&mut self) -> Result<Utf8Bytes> {
        loop {
            if let Message::Text(text) = self.receive().await? {
                return Ok(text);
            }
        }
    }

    /// Sends a command, and gives the text of its reply. A refusal is an error.
    pub async fn request_text(&mut self, command: &Command) -> Result<Utf8Bytes> {
        self.send_text(command.to_json()).await?;
        let reply = self.receive_text().await?;
        match parse::<ReplyHeader>(&reply)?.error {
            Some(refusal) => Err(refusal.into()),
            None => Ok(reply),
        }
    }

    pub async fn request<T: DeserializeOwned>(&mut self, command: &Command) -> Result<T> {
        parse(&self.request_text(command).await?)
    }

    pub async fn close(mut self) {
        let _ = self.0.close(None).await;
    }
}

pub fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| anyhow!("the server's reply makes no sense: {}", Refusal::invalid(error)))
}
