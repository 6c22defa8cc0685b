//! Accepts TCP connections and speaks HTTP on them, within bounds.

use std::{collections::VecDeque, io, net::SocketAddr, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpSocket},
    task::JoinHandle,
    time,
};
use tower_layer::Layer;

use crate::access::Endpoints;

/// How long a connection may take to send a request's headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may stay plain HTTP, which is enough for the browser client on a slow phone.
const HTTP_LIFETIME: Duration = Duration::from_secs(120);
/// How many may be plain HTTP at once. Past that the oldest goes, so that those which never
/// finish cannot keep out those which would.
const MAX_HTTP_CONNECTIONS: usize = 2_048;
const MAX_HEADER_BYTES: usize = 16 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// This many connections may wait to be accepted, so that a whole class can arrive at once.
const ACCEPT_BACKLOG: u32 = 4_096;

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Unix this only allows a quick restart. On Windows it would let others share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(ACCEPT_BACKLOG)
}

/// It never ends. Drop it to stop accepting.
pub async fn accept(listener: TcpListener, router: Router) {
    let mut plain: VecDeque<JoinHandle<()>> = VecDeque::new();
    let mut warned: Option<time::Instant> = None;
    loop {
        let (tcp, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                if warned.is_none_or(|at| at.elapsed() > Duration::from_secs(60)) {
                    warned = Some(time::Instant::now());
                    tracing::warn!(
                        "cannot accept more clients: {error}. Those connected are still served. \
                         If it is the limit on open files, raise it with `ulimit -n`"
                    );
                }
                time::sleep(ACCEPT_RETRY).await;
                continue;
            }
        };
        let Ok(local) = tcp.local_addr() else { continue };
        // Snapshots are small, and Nagle's algorithm would delay them.
        let _ = tcp.set_nodelay(true);
        let service =
            TowerToHyperService::new(Extension(Endpoints { local, peer }).layer(router.clone()));
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(tcp), service)
            .with_upgrades();

        plain.retain(|task| !task.is_finished());
        if plain.len() == MAX_HTTP_CONNECTIONS
            && let Some(oldest) = plain.pop_front()
        {
            oldest.abort();
        }
        plain.push_back(tokio::spawn(async { drop(time::timeout(HTTP_LIFETIME, serving).await) }));
    }
}
