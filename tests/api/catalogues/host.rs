//! A web server with pictures, which records what it is asked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

pub struct Host {
    pub url: String,
    pub log: Shared,
}

type Shared = Arc<Mutex<Log>>;

#[derive(Default)]
pub struct Log {
    pub files: HashMap<String, Vec<u8>>,
    /// The names of the files that were sent.
    pub sent: Vec<String>,
    pub asked: HashMap<String, Vec<Instant>>,
    pub most_at_once: usize,
    pub saw_a_key: bool,
    at_once: usize,
}

impl Host {
    /// A name's start says how its file is served.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let log = Shared::default();
        let routes = axum::Router::new().route("/{name}", axum::routing::get(serve));
        tokio::spawn(axum::serve(listener, routes.with_state(log.clone())).into_future());
        Self { url, log }
    }

    pub fn put(&self, name: &str, content: Vec<u8>) {
        self.log.lock().unwrap().files.insert(name.into(), content);
    }

    pub fn take_sent(&self) -> Vec<String> {
        let mut sent = std::mem::take(&mut self.log.lock().unwrap().sent);
        sent.sort();
        sent
    }
}

async fn serve(
    State(log): State<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Response {
    {
        let mut log = log.lock().unwrap();
        log.at_once += 1;
        log.most_at_once = log.most_at_once.max(log.at_once);
        log.saw_a_key |= headers.contains_key(header::AUTHORIZATION);
        log.asked.entry(name.clone()).or_default().push(Instant::now());
    }
    tokio::time::sleep(Duration::from_millis(100)).await;
    let mut log = log.lock().unwrap();
    log.at_once -= 1;
    let is_first = log.asked[&name].len() == 1;
    if let Some(target) = name.strip_prefix("moved-") {
        return Redirect::temporary(target).into_response();
    } else if name.starts_with("busy") && is_first {
        return (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")]).into_response();
    } else if name.starts_with("flaky") && is_first {
        return StatusCode::BAD_GATEWAY.into_response();
    } else if name == "endless" {
        let chunks = futures_util::stream::repeat_with(|| std::io::Result::Ok(vec![0; 1 << 16]));
        return axum::body::Body::from_stream(chunks).into_response();
    }
    let Some(content) = log.files.get(&name).cloned() else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let tag = format!("\"{}\"", blake3::hash(&content));
    if headers.get(header::IF_NONE_MATCH).is_some_and(|sent| *sent == tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    log.sent.push(name.clone());
    let tag = name.starts_with("tagged").then_some([(header::ETAG, tag)]);
    (tag, content).into_response()
}
