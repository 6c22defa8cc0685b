//! The front of a host or relay: its socket, and who may come through it.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    sync::Arc,
};

use anyhow::{Context, Result};
use ballpit_protocol::{Role, identity::LocalHostFile, reply::Invite};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Semaphore,
    time,
};
use url::{Url, form_urlencoded};

use crate::{
    PageFile,
    access::{self, Card, Gate, Policy},
    connection::CLOSE_TIMEOUT,
    http::{self, Site},
    listener,
    options::{AccessOptions, ListenOptions},
    venue::Venue,
};

/// Connections that may wait to be accepted, so that a crowd can arrive at once.
const ACCEPT_QUEUE: u32 = 4_096;

pub struct Front<'a> {
    options: &'a ListenOptions,
    listener: TcpListener,
    bound: SocketAddr,
    pub policy: Policy,
    pub invites: Vec<Invite>,
}

impl<'a> Front<'a> {
    /// `tokens` is asked only if the server is open to more than this machine.
    pub fn bind(
        options: &'a ListenOptions,
        tokens: impl Fn(&AccessOptions) -> Result<Vec<(Role, String)>>,
    ) -> Result<Self> {
        let listener = listen(&options.bind).with_context(|| {
            let advice = "choose another with --bind, like 127.0.0.1:7879";
            format!("cannot listen on {} ({advice})", options.bind)
        })?;
        let (bound, access) = (listener.local_addr()?, &options.access);
        let policy = if bound.ip().is_loopback() && *access == AccessOptions::default() {
            Policy::Local
        } else {
            Policy::Tokens { tokens: tokens(access)?, public: access.public }
        };
        let invites = access::invites(&policy, bound, access.public_url.as_ref());
        Ok(Self { options, listener, bound, policy, invites })
    }

    fn host_token(&self) -> Option<&String> {
        self.policy.tokens().iter().find(|(role, _)| *role == Role::Host).map(|(_, token)| token)
    }

    /// The address at which this machine reaches the socket.
    fn own_address(&self) -> SocketAddr {
        let ip = match self.bound.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        SocketAddr::new(ip, self.bound.port())
    }

    pub fn own_url(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.host_token().map(|token| ("token", token)));
        format!("ws://{}/ws?{}", self.own_address(), query.finish())
    }

    /// Lets this user's own commands in without a token, while the card is kept.
    fn leave_card(&self) -> Option<Card> {
        let (token, own) = (self.host_token()?.clone(), self.own_address());
        let mut urls = vec![format!("ws://{own}"), format!("ws://{}", self.bound)];
        if own.ip() == Ipv4Addr::LOCALHOST || own.ip() == Ipv6Addr::LOCALHOST {
            urls.push("ws://localhost".to_owned());
        }
        if self.options.access.public_url.is_none() {
            urls.extend(self.invites.first().map(|invite| invite.url.clone()));
        }
        let host = |url: &String| Some(Url::parse(url).ok()?.host_str()?.to_owned());
        let card = LocalHostFile { token, hosts: urls.iter().filter_map(host).collect() };
        Card::leave(own.port(), &card)
            .inspect_err(|error| tracing::warn!("your own commands will need --token: {error}"))
            .ok()
    }

    /// Announces the server. What it returns serves until `stop`, then closes every client.
    pub fn serve<Stop: Future<Output = ()>>(
        self,
        venue: Arc<Venue>,
        page: &'static [PageFile],
        stop: Stop,
    ) -> impl Future<Output = Result<()>> + use<Stop> {
        let ListenOptions { max_clients, access, .. } = self.options;
        let site = Arc::new(Site {
            venue,
            gate: Gate::new(access, matches!(self.policy, Policy::Local)),
            max_clients: *max_clients,
            places: Arc::new(Semaphore::new(*max_clients as usize)),
            rate_limit: access.rate_limit(),
        });
        let folder = access.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        let router = http::router(site.clone(), page, folder);
        let card = self.leave_card();
        access::announce(self.bound, &self.invites);

        let listener = self.listener;
        async move {
            tokio::select! {
                () = listener::accept(listener, router) => {}
                () = stop => {}
            }
            drop(card);
            site.venue.farewell.send_replace("the server is stopping");
            let _ = time::timeout(CLOSE_TIMEOUT, site.places.acquire_many(site.max_clients)).await;
            Ok(())
        }
    }
}

fn listen(address: &str) -> Result<TcpListener> {
    // For a name with several addresses, IPv4: that is where clients look first.
    let address = address.to_socket_addrs()?.min().context("that name has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix this only allows a quick restart. On Windows it would let others share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(ACCEPT_QUEUE)?)
}
