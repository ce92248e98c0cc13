//! Request ids, request logs and latency metrics.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing::Instrument;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const BUCKETS: [f64; 14] =
    [1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];
/// Requests that take longer are logged even when they succeed.
const SLOW: Duration = Duration::from_secs(1);

/// Starts recording the process's metrics, once.
pub fn record_metrics() -> &'static PrometheusHandle {
    static HANDLE: OnceLock<PrometheusHandle> = OnceLock::new();
    HANDLE.get_or_init(|| {
        let builder = PrometheusBuilder::new().set_buckets(&BUCKETS);
        let handle = builder
            .and_then(PrometheusBuilder::install_recorder)
            .expect("this is the only recorder");
        // A counter that appears only with its first event would hide that event from `rate`.
        for name in ["lookalike_distance_computations_total", "lookalike_rebuilds_total"] {
            metrics::counter!(name).increment(0);
        }
        // Samples pile up until they are folded into buckets, which a scrape alone may never do.
        let upkeep = handle.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_secs(5));
                upkeep.run_upkeep();
            }
        });
        handle
    })
}

pub async fn observe(request: Request, next: Next) -> Response {
    let sent = request.headers().get(REQUEST_ID).and_then(|value| value.to_str().ok());
    let sent = sent.filter(|id| {
        id.len() <= 128 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    });
    let id = sent.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
    // Labels come from fixed sets, so that callers cannot grow the metrics.
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let method = match *request.method() {
        Method::GET => "GET",
        Method::POST => "POST",
        Method::PUT => "PUT",
        Method::PATCH => "PATCH",
        Method::DELETE => "DELETE",
        _ => "other",
    };
    let (uri, started) = (request.uri().clone(), Instant::now());
    // At this level the span gives its id to errors whatever is filtered out.
    let mut response = next.run(request).instrument(tracing::error_span!("request", id)).await;

    let (status, took) = (response.status().as_u16(), started.elapsed());
    // The query string stays out of the log: it can hold metadata and link signatures.
    if status >= 400 || took > SLOW {
        tracing::info!(
            id,
            method,
            path = uri.path(),
            status,
            ms = took.as_secs_f64() * 1e3,
            "answered"
        );
    } else {
        tracing::debug!(
            id,
            method,
            path = uri.path(),
            status,
            ms = took.as_secs_f64() * 1e3,
            "answered"
        );
    }
    let name = "lookalike_request_duration_seconds";
    metrics::histogram!(name, "method" => method, "route" => route, "status" => status.to_string())
        .record(took);
    response.headers_mut().extend(HeaderValue::try_from(id).map(|id| (REQUEST_ID, id)));
    response
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
