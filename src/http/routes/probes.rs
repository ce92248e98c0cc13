use std::fmt::Write;

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::http::{State, record_metrics};

#[derive(Serialize, ToSchema)]
pub struct Health {
    #[schema(example = "ok")]
    status: &'static str,
}

/// Is the process running?
#[utoipa::path(get, path = "/livez", tag = "server", security(()),
    responses((status = OK, description = "It is", body = Health)))]
pub async fn livez() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Should this replica get requests?
#[utoipa::path(get, path = "/readyz", tag = "server", security(()),
    responses((status = OK, description = "It has caught up with the database", body = Health)))]
pub async fn readyz(app: State) -> Result<Json<Health>> {
    if app.catalog.is_ready() {
        return Ok(livez().await);
    }
    Err(Error::unavailable(
        "not_ready",
        "this server is catching up, lacks a model (see /v1/models), cannot reach its database, \
         or is stopping",
    ))
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "server",
    responses((status = OK, description = "The text format", body = String, content_type = "text/plain")))]
pub async fn metrics(app: State) -> impl IntoResponse {
    // Gauges are written afresh, so that a dropped collection leaves none behind.
    let mut text = record_metrics().render();
    let mut gauge = |name: &str, label: &str, values: Vec<(&str, f64)>| {
        writeln!(text, "# TYPE lookalike_{name} gauge").ok();
        for (key, value) in values {
            writeln!(text, "lookalike_{name}{{{label}=\"{key}\"}} {value}").ok();
        }
    };
    let pools = app.catalog.services.pools.all();
    gauge(
        "queue_depth",
        "queue",
        pools.iter().map(|pool| (pool.name, pool.depth() as f64)).collect(),
    );
    let budgets = [
        ("uploads", &app.budgets.uploads),
        ("queries", &app.budgets.queries),
        ("answers", &app.budgets.answers),
    ];
    gauge(
        "admitted_bytes",
        "budget",
        budgets.map(|(name, budget)| (name, budget.used_bytes() as f64)).into(),
    );
    let services = &app.catalog.services;
    let held = [
        ("filters", services.filter_cache.used_bytes()),
        ("collections", services.residency.used_bytes()),
    ];
    gauge("held_bytes", "budget", held.map(|(name, bytes)| (name, bytes as f64)).into());
    let collections = app.catalog.open_collections();
    let each = |value: fn(&crate::collection::Collection) -> f64| {
        collections.iter().map(|collection| (collection.name(), value(collection))).collect()
    };
    gauge("items", "collection", each(|collection| collection.generation().items() as f64));
    gauge(
        "segments",
        "collection",
        each(|collection| collection.generation().segment_count() as f64),
    );
    gauge("index_building", "collection", each(|collection| f64::from(!collection.is_ready())));
    gauge(
        "snapshot_age_seconds",
        "collection",
        each(|collection| collection.snapshot_age().as_secs_f64()),
    );
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}
