use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Request;
use axum::response::Response;

use crate::collection::{Analysis, AnalysisRequest, Spread};
use crate::error::Result;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{State, body, progress};

/// Measure how α trades retrieval quality against search speed
///
/// It changes nothing; `PATCH` on the collection applies a value. Apart from its timings, the
/// answer depends only on the request and the collection. With `Accept: application/x-ndjson`,
/// progress lines come first.
#[utoipa::path(post, path = "/v1/collections/{collection}/analysis", tag = "collections", params(CollectionPath),
    request_body = AnalysisRequest,
    responses((status = OK, description = "One row for each α",
        content((Analysis = "application/json"), (String = "application/x-ndjson")))))]
pub async fn analyze_collection(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let (streamed, services) =
        (progress::is_wanted(request.headers()), app.catalog.services.clone());
    let (sent, _room) =
        body::json(request, &app.budgets.queries, &services.pools.query_files).await?;
    let generation = app.catalog.get(&path.collection).await?.generation();
    progress::long_call(streamed, |progress| async move {
        services.pools.analysis.run(move || generation.analyse(&sent, &progress)).await
    })
    .await
}

/// Measure how far apart items typically are
///
/// Under each descriptor, for weighing the terms of a blend.
#[utoipa::path(get, path = "/v1/collections/{collection}/spreads", tag = "collections", params(CollectionPath),
    responses((status = OK, description = "For each descriptor that three items or more have",
        body = BTreeMap<String, Spread>)))]
pub async fn get_spreads(
    app: State,
    path: CollectionPath,
) -> Result<Json<BTreeMap<String, Spread>>> {
    let generation = app.catalog.get(&path.collection).await?.generation();
    let pool = &app.catalog.services.pools.search;
    pool.run_fairly(move |cancel| generation.spreads(cancel)).await.map(Json)
}
