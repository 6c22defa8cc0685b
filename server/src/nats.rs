//! Relays: more of the same front, joined to one host through NATS.
//!
//! ```text
//! SUBJECT.stream       host → every relay   the stream as it is already encoded, and a heartbeat
//! SUBJECT.hello        relay → any host     asks for a heartbeat now
//! SUBJECT.host.EPOCH   relay → host         its clients' inputs, and a heartbeat
//! SUBJECT.relay.ID     host → one relay     the answers
//! ```
//!
//! Core NATS delivers each message at most once, and one publisher's in order. So nothing is ever
//! sent twice: a [`line`] numbers its messages, and its reader finds out when one was lost. An
//! epoch names one run of a host, and an id one relay's stay with it.

pub mod host;
mod letters;
mod line;
mod mirror;
pub mod relay;

use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, Subscriber, connection::State};
use percent_encoding::percent_decode_str;

use crate::options::NatsOptions;

/// Between heartbeats, in both directions. One also shows up a loss just before it.
const BEAT: Duration = Duration::from_millis(400);
/// An end that has been quiet for this long is taken to be gone.
const SILENCE: Duration = Duration::from_millis(2_500);
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// One sandbox's subjects on a NATS cluster.
#[derive(Clone)]
pub struct Bus {
    client: Client,
    subject: String,
}

impl Bus {
    /// Gives none if the options name no server.
    pub async fn connect(options: &NatsOptions) -> Result<Option<Self>> {
        let Some(urls) = &options.url else { return Ok(None) };
        // The URLs may hold a password, so no message repeats them.
        let servers = urls.split(',').map(|url| url.trim().parse::<ServerAddr>().ok());
        let servers: Vec<_> = servers
            .collect::<Option<_>>()
            .context("--nats takes URLs like nats://host:4222 or tls://host:4222")?;

        let mut connect = ConnectOptions::new()
            .name("ballpit")
            .ping_interval(Duration::from_secs(2))
            .connection_timeout(Duration::from_secs(2))
            .reconnect_delay_callback(|attempt| RECONNECT_DELAY * u32::from(attempt > 1))
            .event_callback(async |event| match event {
                Event::Connected => tracing::info!("connected to NATS"),
                Event::ClientError(error) => tracing::debug!("NATS: {error}"),
                other => tracing::warn!("NATS: {other}"),
            });
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        connect = match (servers[0].username().map(decode), servers[0].password().map(decode)) {
            (Some(user), Some(password)) => connect.user_and_password(user, password),
            (Some(token), None) => connect.token(token),
            (None, _) => connect,
        };
        if let Some(path) = &options.creds {
            let reading = connect.credentials_file(path).await;
            connect = reading.with_context(|| format!("cannot use {}", path.display()))?;
        }
        if let Some(ca) = &options.ca {
            connect = connect.add_root_certificates(ca.clone()).require_tls(true);
        }
        if let Some((cert, key)) = options.cert.clone().zip(options.key.clone()) {
            connect = connect.add_client_certificate(cert, key).require_tls(true);
        }

        let place = format!("{}:{}", servers[0].host(), servers[0].port());
        let client = connect.connect(servers).await;
        let client = client.with_context(|| format!("cannot connect to NATS at {place}"))?;
        Ok(Some(Self { client, subject: options.subject.clone() }))
    }

    fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    fn subject(&self, route: Route) -> String {
        match route {
            Route::Stream => format!("{}.stream", self.subject),
            Route::Hello => format!("{}.hello", self.subject),
            Route::Host(epoch) => format!("{}.host.{epoch:x}", self.subject),
            Route::Relay(id) => format!("{}.relay.{id:x}", self.subject),
        }
    }

    async fn subscribe(&self, route: Route) -> Result<Subscriber> {
        Ok(self.client.subscribe(self.subject(route)).await?)
    }
}

#[derive(Clone, Copy)]
enum Route {
    Stream,
    Hello,
    Host(u64),
    Relay(u64),
}
