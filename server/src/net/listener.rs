//! The listening socket of a host or a relay, from binding it to closing its last client.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    sync::Arc,
};

use anyhow::{Context, Result};
use ballpit_protocol::{
    identity::{LocalHostFile, RoomName},
    reply::Invite,
};
use clap::{Args, value_parser};
use tokio::{net::TcpListener, time};
use url::{Url, form_urlencoded};

use super::{
    accept::{accept, listen},
    capacity::Capacity,
    connection::CLOSE_TIMEOUT,
    http::{self, AppState},
    page::PageFile,
    sharing::Sharing,
};
use crate::{
    access::{self, AccessOptions, LocalHostGuard, OriginCheck, Policy},
    metrics::Metrics,
    session::Directory,
};

#[derive(Args)]
pub struct ListenOptions {
    /// Where to listen. 0.0.0.0:7878 lets other machines in; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    pub bind: String,
    /// Refuse more connections than this, but for a few of hosts
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_clients: u32,
    #[command(flatten)]
    pub access: AccessOptions,
}

pub struct Listener<'a> {
    options: &'a ListenOptions,
    socket: TcpListener,
    pub address: SocketAddr,
}

impl<'a> Listener<'a> {
    pub fn bind(options: &'a ListenOptions) -> Result<Self> {
        let socket = listen_on_name(&options.bind).with_context(|| {
            let advice = "choose another with --bind, like 127.0.0.1:7879";
            format!("cannot listen on {} ({advice})", options.bind)
        })?;
        Ok(Self { options, address: socket.local_addr()?, socket })
    }

    /// Whether the server is for its own user alone: on loopback, with no access flag.
    pub fn is_private(&self) -> bool {
        self.address.ip().is_loopback() && self.options.access == AccessOptions::default()
    }

    /// A link for each of the policy's tokens.
    fn links(&self, policy: &Policy) -> Vec<Invite> {
        let base_url = access::base_url(self.address, self.options.access.public_url.as_ref());
        access::links(&policy.tokens, &base_url, &RoomName::main())
    }

    /// The address at which this machine reaches the socket.
    fn own_address(&self) -> SocketAddr {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        SocketAddr::new(ip, self.address.port())
    }

    /// Where a client in this process joins as host.
    pub fn own_url(&self, policy: &Policy) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(policy.host_token().map(|token| ("token", token)));
        format!("ws://{}/ws?{}", self.own_address(), query.finish())
    }

    /// Lets this user's own commands find the host token, while the guard is kept.
    pub fn share_host_token(&self, policy: &Policy) -> Option<LocalHostGuard> {
        let (token, own) = (policy.host_token()?.to_owned(), self.own_address());
        let mut urls = vec![format!("ws://{own}"), format!("ws://{}", self.address)];
        if own.ip() == Ipv4Addr::LOCALHOST || own.ip() == Ipv6Addr::LOCALHOST {
            urls.push("ws://localhost".to_owned());
        }
        if self.options.access.public_url.is_none() {
            urls.extend(self.links(policy).first().map(|link| link.url.clone()));
        }
        let host = |url: &String| Some(Url::parse(url).ok()?.host_str()?.to_owned());
        let file = LocalHostFile { token, hosts: urls.iter().filter_map(host).collect() };
        let guard = LocalHostGuard::write(own.port(), file);
        if let (Err(error), false) = (&guard, policy.own_user) {
            tracing::warn!("your own commands will need --token: {error}");
        }
        guard.ok()
    }

    /// Announces the server. The future serves until `stop`, then closes every client.
    pub fn serve<Stop: Future<Output = ()>>(
        self,
        directory: Arc<dyn Directory>,
        policy: &Policy,
        page: &'static [PageFile],
        metrics: Arc<Metrics>,
        stop: Stop,
    ) -> (impl Future<Output = ()> + use<Stop>, Sharing) {
        let ListenOptions { max_clients, access, .. } = self.options;
        let (capacity, rate_limit) = (Capacity::new(*max_clients), access.rate_limit());
        let served = Default::default();
        let app = Arc::new(AppState { directory, served, metrics, capacity, rate_limit });
        let folder = access.public_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'));
        let [router, shared_router] =
            [OriginCheck::new(access, self.is_private()), OriginCheck::for_sharing(access)]
                .map(|origin_check| http::router(app.clone(), origin_check, page, folder));
        let sharing =
            Sharing::new(self.is_private(), self.address, access.public_url.clone(), shared_router);
        access::announce(self.address, &self.links(policy), self.is_private());

        let socket = self.socket;
        let serving = async move {
            tokio::select! {
                () = accept(socket, router) => {}
                () = stop => {}
            }
            app.directory.disconnect_all();
            let _ = time::timeout(CLOSE_TIMEOUT, app.capacity.emptied()).await;
        };
        (serving, sharing)
    }
}

fn listen_on_name(address: &str) -> Result<TcpListener> {
    // Of a name's several addresses this takes IPv4, which is where clients look first.
    Ok(listen(address.to_socket_addrs()?.min().context("that name has no address")?)?)
}
