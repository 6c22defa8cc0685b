//! A second socket, by which a server on loopback lets others in without a restart.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use axum::Router;
use tokio::task::JoinSet;
use url::Url;

use super::accept::{accept, listen};
use crate::access;

/// The second socket closes when this is dropped.
pub struct Sharing {
    /// Whether the server was started for its own user alone.
    pub is_private: bool,
    /// The address of the first socket.
    bound: SocketAddr,
    public_url: Option<Url>,
    /// The routes for the second socket, on which nobody counts as the server's own user.
    router: Router,
    shared: Option<(SocketAddr, JoinSet<()>)>,
}

impl Sharing {
    pub(super) fn new(
        is_private: bool,
        bound: SocketAddr,
        public_url: Option<Url>,
        router: Router,
    ) -> Self {
        Self { is_private, bound, public_url, router, shared: None }
    }

    /// The address that invites lead to.
    pub fn base_url(&self) -> Url {
        let bound = self.shared.as_ref().map_or(self.bound, |(shared, _)| *shared);
        access::base_url(bound, self.public_url.as_ref())
    }

    /// Whether the second socket is open. Gives none if others can reach the server without it.
    pub fn is_shared(&self) -> Option<bool> {
        (self.bound.ip().is_loopback() && self.public_url.is_none()).then(|| self.shared.is_some())
    }

    /// By default it listens on the same port, at this machine's address on its local network.
    pub fn start(&mut self, bind: Option<SocketAddr>) -> Result<SocketAddr> {
        let outward = || access::outward_address(([0, 0, 0, 0], self.bound.port()).into());
        let address = bind.unwrap_or_else(outward);
        ensure!(bind.is_some() || !address.ip().is_loopback(), "this machine is on no network");
        let socket = listen(address).with_context(|| format!("cannot listen on {address}"))?;
        let (address, mut task) = (socket.local_addr()?, JoinSet::new());
        task.spawn(accept(socket, self.router.clone()));
        self.shared = Some((address, task));
        Ok(address)
    }

    pub fn stop(&mut self) {
        self.shared = None;
    }
}
