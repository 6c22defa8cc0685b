//! The routes, and the handshake that turns a request into a connection.

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc, time::Instant};

use axum::{
    Extension, Router,
    body::Body,
    extract::{Query, Request, State},
    http::{HeaderMap, HeaderName, StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use ballpit_protocol::{
    Role,
    identity::clean_name,
    schema::schema,
    stream::{RELEASE, SUBPROTOCOL},
};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::{net::TcpStream, sync::Semaphore};
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    access::{Denial, Gate, Visitor},
    connection::{self, Ticket},
    venue::Venue,
};

/// One file of the browser client.
pub struct PageFile {
    /// Starts with a slash.
    pub path: &'static str,
    pub content_type: &'static str,
    pub gzipped: &'static [u8],
}

pub struct Site {
    pub venue: Arc<Venue>,
    pub gate: Gate,
    pub max_clients: u32,
    /// One permit for each client that may still connect.
    pub places: Arc<Semaphore>,
    pub rate_limit: NonZeroU32,
}

/// Whether a request is local in the sense of [`Visitor`].
#[derive(Clone, Copy)]
struct Local(bool);

#[derive(Deserialize)]
struct Parameters {
    name: Option<String>,
    token: Option<String>,
}

/// Requests must carry their peer's `SocketAddr` as an extension. The routes also answer below
/// `folder`, for a proxy that passes its sub-path on.
pub fn router(site: Arc<Site>, page: &'static [PageFile], folder: &str) -> Router {
    let mut routes = Router::new()
        .route("/ws", get(upgrade))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/schema.json", get(async || json(schema().as_value().to_string())));
    if page.is_empty() {
        routes = routes.route("/", get(Html(include_str!("without_web.html"))));
    }
    for file in page {
        routes = routes.route(file.path, get(async |headers| page_file(file, &headers)));
    }
    let mut routes = routes.with_state(site.clone());
    if !matches!(folder, "" | "/ws" | "/healthz" | "/metrics") {
        routes = routes.clone().without_v07_checks().nest_service(folder, routes);
    }
    routes.layer(middleware::from_fn_with_state(site, guard))
}

impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::FORBIDDEN);
        let challenge = (self.status == 401).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, self.message + "\n").into_response()
    }
}

async fn guard(
    State(site): State<Arc<Site>>,
    Extension(peer): Extension<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<impl IntoResponse, Denial> {
    let local = site.gate.check(request.headers(), peer.ip())?;
    request.extensions_mut().insert(Local(local));
    // An invite's token is in the page's address, which must go no further.
    let headers =
        [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::REFERRER_POLICY, "same-origin")];
    Ok((headers, next.run(request).await))
}

async fn admit(
    site: &Site,
    token: Option<String>,
    request: &HeaderMap,
    local: Local,
) -> Result<Role, Denial> {
    let bearer = || {
        let (scheme, token) = request.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    };
    let token = token.filter(|token| !token.is_empty()).or_else(bearer);
    site.venue.admit(Visitor { token, local: local.0 }).await
}

async fn upgrade(
    State(site): State<Arc<Site>>,
    Extension(local): Extension<Local>,
    Query(Parameters { name, token }): Query<Parameters>,
    mut request: Request,
) -> Result<Response, Denial> {
    let farewell = site.venue.farewell.subscribe();
    let headers = request.headers().clone();
    let role = admit(&site, token, &headers, local).await?;
    let mut response = create_response_with_body(&request, Body::empty)
        .map_err(|error| Denial::new(400, format!("this address takes a WebSocket: {error}")))?;
    let streams = wants_stream(&headers)?;
    if streams {
        let accepted = header::HeaderValue::from_static(SUBPROTOCOL);
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, accepted);
    }
    let name =
        name.as_deref().map(clean_name).transpose().map_err(|e| Denial::new(400, e.message))?;
    let name = name.filter(|name| !name.is_empty());
    let place = site.places.clone().try_acquire_owned().map_err(|_| {
        let most = site.max_clients;
        Denial::new(503, format!("the server is at its limit of {most} clients (--max-clients)"))
    })?;

    let ticket = Ticket { name, role, streams, rate_limit: site.rate_limit, farewell };
    let upgrading = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        // Taking the bare socket back frees the HTTP connection's buffers.
        let parts = upgrading.await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
        let (tcp, unread) = (parts.io.into_inner(), Vec::from(&parts.read_buf[..]));
        drop(parts.read_buf);
        let venue = site.venue.clone();
        venue.metrics.clients.inc();
        connection::run(venue.clone(), tcp, unread, ticket).await;
        venue.metrics.clients.dec();
        venue.metrics.disconnects.inc();
        drop(place);
        Some(())
    });
    Ok(response)
}

fn wants_stream(headers: &HeaderMap) -> Result<bool, Denial> {
    let lists = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter();
    let offered: Vec<&str> =
        lists.flat_map(|list| list.to_str().unwrap_or("").split(',')).map(str::trim).collect();
    match offered.contains(&SUBPROTOCOL) {
        false if !offered.is_empty() => Err(Denial::new(
            400,
            format!(
                "this server runs Ballpit {RELEASE} and speaks the subprotocol {SUBPROTOCOL}: \
                 use the same release, or ask for no subprotocol and speak JSON"
            ),
        )),
        streams => Ok(streams),
    }
}

async fn health(State(site): State<Arc<Site>>) -> Result<&'static str, Denial> {
    let alive = site.venue.metrics.is_alive(Instant::now());
    alive.then_some("ok\n").ok_or_else(|| Denial::new(503, "the simulation has stopped"))
}

async fn metrics(
    State(site): State<Arc<Site>>,
    Extension(local): Extension<Local>,
    Query(parameters): Query<Parameters>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Denial> {
    admit(&site, parameters.token, &headers, local).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], site.venue.metrics.to_text()))
}

fn json(text: String) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/schema+json")], text)
}

/// Browsers must check that their copy is current: a page from another release cannot join.
fn page_file(file: &PageFile, request: &HeaderMap) -> Response {
    let tag = format!("\"{:x}\"", xxh3_64(file.gzipped));
    let current = request.get(header::IF_NONE_MATCH).is_some_and(|held| *held == *tag);
    let caching: [(HeaderName, String); 2] =
        [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".to_owned())];
    if current {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    let kind = [(header::CONTENT_TYPE, file.content_type), (header::CONTENT_ENCODING, "gzip")];
    (caching, kind, file.gzipped).into_response()
}
