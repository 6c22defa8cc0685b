//! The connection to NATS, and the subjects on it.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use async_nats::{Client, ConnectOptions, Event, ServerAddr, Subscriber, connection::State};
use ballpit_protocol::identity::RoomName;
use clap::Args;
use percent_encoding::percent_decode_str;

const RECONNECT_DELAY: Duration = Duration::from_millis(250);

#[derive(Args)]
#[command(next_help_heading = "Relays")]
pub struct NatsOptions {
    /// The NATS servers that link a host to its relays, like nats://user:password@10.0.0.5
    #[arg(long = "nats", value_name = "URL")]
    pub url: Option<String>,
    /// The host's name there, so that several can share a cluster
    #[arg(long, value_name = "NAME", default_value = "ballpit", value_parser = subject)]
    pub subject: String,
    /// A NATS credentials file
    #[arg(long = "nats-creds", value_name = "FILE", env = "NATS_CREDS")]
    pub creds: Option<PathBuf>,
    /// Trust this certificate authority for NATS
    #[arg(long = "nats-ca", value_name = "FILE", env = "NATS_CA")]
    pub ca: Option<PathBuf>,
    /// A client certificate for NATS
    #[arg(long = "nats-cert", value_name = "FILE", env = "NATS_CERT", requires = "key")]
    pub cert: Option<PathBuf>,
    /// Its private key
    #[arg(long = "nats-key", value_name = "FILE", env = "NATS_KEY", requires = "cert")]
    pub key: Option<PathBuf>,
}

fn subject(text: &str) -> Result<String, &'static str> {
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let valid = text.split('.').all(|word| !word.is_empty() && word.chars().all(fits));
    valid.then(|| text.to_owned()).ok_or("use letters, digits, - and _, with dots between words")
}

#[derive(Clone)]
pub struct Nats {
    pub client: Client,
    /// Every subject starts with this, which is `--subject`, or a room below that.
    pub prefix: String,
}

impl Nats {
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
            .custom_inbox_prefix(format!("{}.inbox", options.subject))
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
        Ok(Some(Self { client, prefix: options.subject.clone() }))
    }

    /// The same connection, for the routes of one room.
    pub fn of_room(&self, name: &RoomName) -> Self {
        Self { client: self.client.clone(), prefix: format!("{}.room.{name}", self.prefix) }
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    pub fn subject(&self, route: Route) -> String {
        match route {
            Route::Stream => format!("{}.stream", self.prefix),
            Route::Overview => format!("{}.overview", self.prefix),
            Route::Hello => format!("{}.hello", self.prefix),
            Route::Host(epoch) => format!("{}.host.{epoch:x}", self.prefix),
            Route::Relay(id) => format!("{}.relay.{id:x}", self.prefix),
        }
    }

    pub async fn subscribe(&self, route: Route) -> Result<Subscriber> {
        Ok(self.client.subscribe(self.subject(route)).await?)
    }
}

#[derive(Clone, Copy)]
pub enum Route {
    Stream,
    Overview,
    Hello,
    Host(u64),
    Relay(u64),
}
