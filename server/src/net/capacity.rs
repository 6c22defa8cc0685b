//! Counts connections against `--max-clients`, with a reserve that lets hosts into a full server.

use ballpit_protocol::{Role, limits::RESERVED_FOR_HOSTS};
use tokio::sync::watch;

use crate::access::Denial;

pub struct Capacity {
    max_clients: usize,
    connected: watch::Sender<usize>,
}

/// One connection's place, which is free again when this is dropped.
pub struct Place(watch::Sender<usize>);

impl Capacity {
    pub fn new(max_clients: u32) -> Self {
        Self { max_clients: max_clients as usize, connected: watch::Sender::new(0) }
    }

    /// The hosts of other rooms get half of the reserve, so that they cannot keep out those of `main`.
    pub fn take(&self, role: Role, is_server_host: bool) -> Result<Place, Denial> {
        let most = self.max_clients;
        let reserve = match (role, is_server_host) {
            (Role::Host, true) => RESERVED_FOR_HOSTS,
            (Role::Host, false) => RESERVED_FOR_HOSTS / 2,
            (Role::Player | Role::Viewer, _) => 0,
        };
        let fits = self.connected.send_if_modified(|connected| {
            let fits = *connected < most + reserve;
            *connected += usize::from(fits);
            fits
        });
        fits.then(|| Place(self.connected.clone())).ok_or_else(|| {
            Denial::new(
                503,
                format!("the server is at its limit of {most} clients (--max-clients)"),
            )
        })
    }

    pub async fn emptied(&self) {
        let _ = self.connected.subscribe().wait_for(|&connected| connected == 0).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.send_modify(|connected| *connected -= 1);
    }
}
