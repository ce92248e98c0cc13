//! One request on its way to the routes, or to a refusal if the server is full.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, Request, Response, Version, header};
use axum::middleware::from_fn;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Incoming};
use serde_json::json;
use tokio::time::timeout;
use tower::ServiceExt;

use super::answer::Answer;
use super::lingering::Lingering;
use super::seats::{Phase, Room, Turn};
use crate::error::Error;
use crate::http::error::ErrorBody;
use crate::http::observe::observe;

/// The largest search that needs no seat, and the wait for its body.
const SMALL_SEARCH_BYTES: usize = 128 << 10;
const SMALL_SEARCH_TIME: Duration = Duration::from_secs(5);

pub async fn answer(
    router: Router,
    turn: Turn,
    mut request: Request<Incoming>,
) -> Response<Answer> {
    let turn = Arc::new(turn);
    name_host(&mut request);
    let must_close = turn.room != Room::Seat && request.version() < Version::HTTP_2;
    let mut request = Lingering::wrap(request, turn.clone()).map(Body::new);
    let is_admitted = match turn.room {
        Room::Seat => true,
        Room::Standing => is_probe(&request) || receive_small_search(&turn, &mut request).await,
        Room::None => is_probe(&request),
    };
    let router = if is_admitted { router } else { refusal(turn.seat_count()) };
    let Ok(mut response) = router.oneshot(request).await;
    if must_close {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response.map(|body| Answer::new(body, turn))
}

/// HTTP/2 names the host in the URL, and access is checked by the header.
fn name_host(request: &mut Request<Incoming>) {
    if let Some(Ok(host)) = request.uri().authority().map(|host| host.as_str().parse()) {
        request.headers_mut().insert(header::HOST, host);
    }
}

fn is_probe(request: &Request<Body>) -> bool {
    matches!(request.uri().path(), "/livez" | "/readyz" | "/metrics")
}

/// The body is read here, so that a client that holds it back can be told from a running search.
async fn receive_small_search(turn: &Turn, request: &mut Request<Body>) -> bool {
    let path: Vec<_> = request.uri().path().split('/').collect();
    let is_search = matches!(path[..], ["", "v1", "collections", _, "search"]);
    if !is_search || request.body().size_hint().lower() > SMALL_SEARCH_BYTES as u64 {
        return false;
    }
    turn.enter(Phase::Receiving);
    let body = Limited::new(std::mem::take(request.body_mut()), SMALL_SEARCH_BYTES);
    let Ok(Ok(body)) = timeout(SMALL_SEARCH_TIME, body.collect()).await else { return false };
    *request.body_mut() = body.to_bytes().into();
    turn.enter(Phase::Working);
    true
}

fn refusal(seats: usize) -> Router {
    Router::new().fallback(async move || crowded(seats)).layer(from_fn(observe))
}

/// The answer for a client that loses its place before it has sent anything.
pub fn early_refusal(seats: usize) -> String {
    let body = json!(ErrorBody::from(crowded(seats))).to_string();
    format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn crowded(seats: usize) -> Error {
    let message = format!(
        "all {seats} connections that the server has room for are busy, so it takes only probes \
         and searches of up to {} KiB; try again shortly",
        SMALL_SEARCH_BYTES >> 10
    );
    Error::unavailable("too_many_connections", message)
}
