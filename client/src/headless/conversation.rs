//! Commands and their replies, one at a time.

use anyhow::{Context, Result, anyhow, bail};
use ballpit_protocol::{Command, Refusal, limits::PATIENCE, reply::ReplyHeader};
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use tokio::time;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::{
    address::Address,
    socket::{self, Dialect, Socket},
};

pub struct Conversation(Socket);

impl Conversation {
    pub async fn open(address: &Address, dialect: Dialect) -> Result<Self> {
        Ok(Self(socket::connect(address, dialect).await?))
    }

    pub async fn say(&mut self, text: String) -> Result<()> {
        self.0.send(Message::text(text)).await.context("the server went away")
    }

    /// The next text or binary message. Pings are answered while this waits.
    pub async fn receive(&mut self) -> Result<Message> {
        loop {
            let next = time::timeout(PATIENCE, self.0.next()).await;
            let next = next.map_err(|_| anyhow!("the server has been silent for 30 s"))?;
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

    pub async fn hear(&mut self) -> Result<Utf8Bytes> {
        loop {
            if let Message::Text(text) = self.receive().await? {
                return Ok(text);
            }
        }
    }

    /// The text of the reply. A refusal is an error.
    pub async fn ask_text(&mut self, command: &Command) -> Result<Utf8Bytes> {
        self.say(command.to_json()).await?;
        let reply = self.hear().await?;
        match parse::<ReplyHeader>(&reply)?.error {
            Some(refusal) => Err(refusal.into()),
            None => Ok(reply),
        }
    }

    pub async fn ask<T: DeserializeOwned>(&mut self, command: &Command) -> Result<T> {
        parse(&self.ask_text(command).await?)
    }

    pub async fn close(mut self) {
        let _ = self.0.close(None).await;
    }
}

pub fn parse<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| anyhow!("the server's reply makes no sense: {}", Refusal::invalid(error)))
}
