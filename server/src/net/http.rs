//! The routes, and the handshake that turns a request into a WebSocket connection.

use std::{num::NonZeroU32, sync::Arc, time::Instant};

use axum::{
    Extension, Router,
    body::Body,
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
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

use super::{
    connection::{self, Handshake, ServedRoom},
    page::{PageFile, ServedFile, list},
};
use crate::access::{Credentials, Denial, Endpoints, OriginCheck};

pub struct AppState {
    pub served: ServedRoom,
    pub origin_check: OriginCheck,
    pub max_clients: u32,
    /// There is one permit for each client that may still connect.
    pub client_permits: Arc<Semaphore>,
    pub rate_limit: NonZeroU32,
}

/// The ends of a request's connection, if [`OriginCheck::check`] found it direct.
#[derive(Clone, Copy)]
struct Direct(Option<Endpoints>);

#[derive(Deserialize)]
struct Parameters {
    name: Option<String>,
    token: Option<String>,
}

/// Requests must carry their [`Endpoints`] as an extension. The routes also answer below `folder`,
/// for a proxy that passes its sub-path on.
pub fn router(app: Arc<AppState>, page: &'static [PageFile], folder: &str) -> Router {
    let mut routes = Router::new()
        .route("/ws", get(upgrade))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/schema.json", get(json_schema));
    for file in page {
        let served = Arc::new(ServedFile::new(file));
        routes = routes.route(file.path, get(async move |headers| served.respond(&headers)));
    }
    let mut routes = routes.with_state(app.clone());
    if !folder.is_empty() {
        let nested = Router::new().without_v07_checks().nest_service(folder, routes.clone());
        routes = routes.fallback_service(nested);
    }
    routes.layer(middleware::from_fn_with_state(app, check_origin))
}

impl IntoResponse for Denial {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::FORBIDDEN);
        let challenge = (self.status == 401).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, self.message + "\n").into_response()
    }
}

async fn check_origin(
    State(app): State<Arc<AppState>>,
    Extension(endpoints): Extension<Endpoints>,
    mut request: Request,
    next: Next,
) -> Result<impl IntoResponse, Denial> {
    let is_direct = app.origin_check.check(request.headers())?;
    request.extensions_mut().insert(Direct(is_direct.then_some(endpoints)));
    // An invite's token is in the page's address, which must go no further.
    let headers =
        [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::REFERRER_POLICY, "same-origin")];
    Ok((headers, next.run(request).await))
}

async fn admit(
    app: &AppState,
    token: Option<String>,
    request: &HeaderMap,
    Direct(endpoints): Direct,
) -> Result<Role, Denial> {
    let bearer = || {
        let (scheme, token) = request.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    };
    let token = token.filter(|token| !token.is_empty()).or_else(bearer);
    let is_own_user = endpoints.is_some_and(Endpoints::peer_is_own_user);
    app.served.room.admit(Credentials { token, is_own_user }).await
}

async fn upgrade(
    State(app): State<Arc<AppState>>,
    Extension(direct): Extension<Direct>,
    Query(Parameters { name, token }): Query<Parameters>,
    mut request: Request,
) -> Result<Response, Denial> {
    // A disconnect that comes between the admission and the upgrade must not be missed.
    let disconnected = app.served.room.disconnected();
    let headers = request.headers().clone();
    let role = admit(&app, token, &headers, direct).await?;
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
    let permit = app.client_permits.clone().try_acquire_owned().map_err(|_| {
        let most = app.max_clients;
        Denial::new(503, format!("the server is at its limit of {most} clients (--max-clients)"))
    })?;

    let handshake = Handshake { name, role, wants_stream, rate_limit: app.rate_limit };
    let upgrading = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        // Taking the bare socket back frees the HTTP connection's buffers.
        let parts = upgrading.await.ok()?.downcast::<TokioIo<TcpStream>>().ok()?;
        let (tcp, unread) = (parts.io.into_inner(), Vec::from(&parts.read_buf[..]));
        drop(parts.read_buf);
        let metrics = &app.served.metrics;
        metrics.clients.inc();
        connection::run(&app.served, tcp, unread, handshake, disconnected).await;
        metrics.clients.dec();
        metrics.disconnects.inc();
        drop(permit);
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

async fn health(State(app): State<Arc<AppState>>) -> Result<&'static str, Denial> {
    let is_alive = app.served.room.status.is_alive(Instant::now());
    is_alive.then_some("ok\n").ok_or_else(|| Denial::new(503, "the simulation has stopped"))
}

async fn metrics(
    State(app): State<Arc<AppState>>,
    Extension(direct): Extension<Direct>,
    Query(parameters): Query<Parameters>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Denial> {
    admit(&app, parameters.token, &headers, direct).await?;
    let ServedRoom { room, metrics, .. } = &app.served;
    metrics.balls.set(room.status.size().balls as i64);
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], metrics.to_text()))
}

async fn json_schema() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/schema+json")], schema().as_value().to_string())
}
