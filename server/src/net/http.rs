//! The routes, and the handshake that turns a request into a WebSocket connection.

use std::{
    collections::HashMap,
    num::NonZeroU32,
    sync::{Arc, Mutex, Weak},
};

use axum::{
    Extension, Router,
    body::Body,
    extract::{FromRequestParts, Path, Query, RawQuery, Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use ballpit_protocol::{
    identity::{RoomName, check_key, clean_name},
    schema::schema,
    stream::{RELEASE, SUBPROTOCOL},
};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::{
    capacity::Capacity,
    connection::{self, Handshake, ServedRoom},
    page::{PageFile, ServedFile, list},
};
use crate::{
    access::{Credentials, Denial, Endpoints, OriginCheck},
    lock::lock,
    metrics::Metrics,
    session::{Directory, JoinRequest, RoomHandle},
};

pub struct AppState {
    pub directory: Arc<dyn Directory>,
    /// The rooms that have connections here.
    pub served: Mutex<HashMap<RoomName, Weak<ServedRoom>>>,
    pub metrics: Arc<Metrics>,
    pub capacity: Capacity,
    pub rate_limit: NonZeroU32,
}

impl AppState {
    fn serve(&self, name: RoomName, room: Arc<RoomHandle>) -> Arc<ServedRoom> {
        let mut served = lock(&self.served);
        let known = served.get(&name).and_then(Weak::upgrade);
        // A room may have closed, and another opened under its name.
        known.filter(|known| Arc::ptr_eq(&known.room, &room)).unwrap_or_else(|| {
            let new = Arc::new(ServedRoom::new(room, self.metrics.clone()));
            served.retain(|_, other| other.strong_count() > 0);
            served.insert(name, Arc::downgrade(&new));
            new
        })
    }
}

/// The ends of a request's connection, if [`OriginCheck::check`] found it direct.
#[derive(Clone, Copy)]
struct Direct(Option<Endpoints>);

/// The room that a request's path names.
struct InRoom(RoomName);

impl<S: Send + Sync> FromRequestParts<S> for InRoom {
    type Rejection = Denial;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Denial> {
        match Option::<Path<RoomName>>::from_request_parts(parts, state).await {
            Ok(name) => Ok(Self(name.map_or_else(RoomName::main, |Path(name)| name))),
            Err(_) => Err(Denial::no_such_room(None)),
        }
    }
}

#[derive(Deserialize)]
struct Parameters {
    name: Option<String>,
    token: Option<String>,
    key: Option<String>,
}

/// Requests must carry their [`Endpoints`] as an extension. The routes also answer below `folder`,
/// for a proxy that passes its sub-path on.
pub fn router(
    app: Arc<AppState>,
    origin_check: OriginCheck,
    page: &'static [PageFile],
    folder: &str,
) -> Router {
    let mut of_room = vec![
        ("/ws", get(upgrade)),
        ("/healthz", get(health)),
        ("/metrics", get(metrics)),
        ("/schema.json", get(json_schema)),
    ];
    for file in page {
        let served = Arc::new(ServedFile::new(file));
        of_room.push((file.path, get(async move |_: Exists, headers| served.respond(&headers))));
    }
    let mut routes = Router::new().route("/r/{room}", get(add_slash)).fallback(not_found);
    for (path, handler) in of_room {
        routes = routes.route(path, handler.clone()).route(&format!("/r/{{room}}{path}"), handler);
    }
    let mut routes = routes.with_state(app);
    if !folder.is_empty() {
        let nested = Router::new().without_v07_checks().nest_service(folder, routes.clone());
        routes = routes.fallback_service(nested.fallback(not_found));
    }
    routes.layer(middleware::from_fn_with_state(Arc::new(origin_check), check_origin))
}

/// Proof that a request's room exists. A relay takes that of `main` for granted.
struct Exists;

impl FromRequestParts<Arc<AppState>> for Exists {
    type Rejection = Denial;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<AppState>) -> Result<Self, Denial> {
        let InRoom(name) = InRoom::from_request_parts(parts, app).await?;
        if name.is_main() { Ok(Self) } else { app.directory.overview(name).await.map(|_| Self) }
    }
}

/// The page finds its files and its socket relative to its own address.
async fn add_slash(_: Exists, InRoom(name): InRoom, RawQuery(query): RawQuery) -> Redirect {
    Redirect::temporary(&format!("{name}/{}", query.map(|it| format!("?{it}")).unwrap_or_default()))
}

async fn not_found() -> Denial {
    Denial::new(
        404,
        "there is nothing at this address: check the link, or ask the host for a new one",
    )
}

impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::FORBIDDEN);
        let challenge = (self.status == 401).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, self.message + "\n").into_response()
    }
}

async fn check_origin(
    State(origin_check): State<Arc<OriginCheck>>,
    Extension(endpoints): Extension<Endpoints>,
    mut request: Request,
    next: Next,
) -> Result<impl IntoResponse, Denial> {
    let is_direct = origin_check.check(request.headers())?;
    request.extensions_mut().insert(Direct(is_direct.then_some(endpoints)));
    // An invite's token is in the page's address, which must go no further.
    let headers =
        [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::REFERRER_POLICY, "same-origin")];
    Ok((headers, next.run(request).await))
}

fn credentials(
    Parameters { token, key, .. }: Parameters,
    request: &HeaderMap,
    Direct(endpoints): Direct,
) -> Result<Credentials, Denial> {
    let bearer = || {
        let (scheme, token) = request.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    };
    let token = token.filter(|token| !token.is_empty()).or_else(bearer);
    let key = key.filter(|key| !key.is_empty());
    key.as_deref().map(check_key).transpose().map_err(|error| Denial::new(400, error.message))?;
    Ok(Credentials { token, key, is_own_user: endpoints.is_some_and(Endpoints::peer_is_own_user) })
}

async fn upgrade(
    State(app): State<Arc<AppState>>,
    InRoom(room_name): InRoom,
    Extension(direct): Extension<Direct>,
    Query(mut parameters): Query<Parameters>,
    mut request: Request,
) -> Result<Response, Denial> {
    let room = app.directory.find(room_name.clone()).await?;
    // A disconnect that comes between the admission and the upgrade must not be missed.
    let disconnected = room.disconnected();
    let (headers, name) = (request.headers().clone(), parameters.name.take());
    let admission = room.admit(credentials(parameters, &headers, direct)?).await?;
    let mut response = create_response_with_body(&request, Body::empty)
        .map_err(|error| Denial::new(400, format!("this address takes a WebSocket: {error}")))?;
    let wants_stream = wants_stream(&headers)?;
    if wants_stream {
        let accepted = header::HeaderValue::from_static(SUBPROTOCOL);
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, accepted);
    }
    let name =
        name.as_deref().map(clean_name).transpose().map_err(|e| Denial::new(400, e.message))?;
    let name = name.filter(|name| !name.is_empty());
    let place =
        app.capacity.take(admission.role, room_name.is_main() || admission.is_visiting_host)?;

    let request_to_join = JoinRequest { admission, name };
    let handshake = Handshake { request_to_join, wants_stream, rate_limit: app.rate_limit };
    let upgrading = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        // Taking the bare socket back frees the HTTP connection's buffers.
        let parts = upgrading.await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
        let (tcp, unread) = (parts.io.into_inner(), Vec::from(&parts.read_buf[..]));
        drop(parts.read_buf);
        let (served, metrics) = (app.serve(room_name, room), &app.metrics);
        metrics.clients.inc();
        connection::run(&served, tcp, unread, handshake, disconnected).await;
        metrics.clients.dec();
        metrics.disconnects.inc();
        drop(place);
        Some(())
    });
    Ok(response)
}

fn wants_stream(headers: &HeaderMap) -> Result<bool, Denial> {
    let offered: Vec<&str> = list(headers, header::SEC_WEBSOCKET_PROTOCOL).collect();
    match offered.contains(&SUBPROTOCOL) {
        false if !offered.is_empty() => Err(Denial::new(
            400,
            format!(
                "this server runs Ballpit {RELEASE} and speaks the subprotocol {SUBPROTOCOL}: \
                 use the same release, or ask for no subprotocol and speak JSON"
            ),
        )),
        wanted => Ok(wanted),
    }
}

async fn health(
    State(app): State<Arc<AppState>>,
    InRoom(name): InRoom,
) -> Result<&'static str, Denial> {
    let is_alive = app.directory.overview(name).await?.is_alive;
    is_alive.then_some("ok\n").ok_or_else(|| Denial::new(503, "the simulation has stopped"))
}

async fn metrics(
    State(app): State<Arc<AppState>>,
    InRoom(name): InRoom,
    Extension(direct): Extension<Direct>,
    Query(parameters): Query<Parameters>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Denial> {
    let room = app.directory.find(name.clone()).await?;
    room.admit(credentials(parameters, &headers, direct)?).await?;
    let (overview, metrics) = (app.directory.overview(name).await?, &app.metrics);
    metrics.balls.set(overview.balls as i64);
    metrics.history_bytes.set(overview.history_bytes as i64);
    metrics.rooms.set(overview.rooms as i64);
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], metrics.to_text()))
}

async fn json_schema(_: Exists) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/schema+json")], schema().as_value().to_string())
}
