//! The calls that a search key may make.

use std::sync::Arc;

use axum::extract::{RawQuery, Request};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::query::{Answer, Query, QueryOptions};
use crate::collection::{Aspect, Generation, Subject};
use crate::error::{Error, Result};
use crate::http::access::Role;
use crate::http::descriptor::{DescriptorFields, FileBytes, FileForm};
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{App, State, body};
use crate::space::Descriptor;

const MAX_BATCH: usize = 1000;
const MAX_BATCH_BYTES: usize = 128 << 20;
/// A batch takes its turn in the queue this many queries at a time, so that single searches are not
/// held up.
const TURN: usize = 8;

/// Find the nearest items
///
/// The body is a query object, or a file with the options in the query string.
#[utoipa::path(post, path = "/v1/collections/{collection}/search", tag = "search", params(CollectionPath, QueryOptions),
    request_body(content(
        (Query = "application/json"), (FileForm = "multipart/form-data"), (FileBytes = "application/octet-stream"))),
    responses((status = OK, description = "The hits", body = Answer)))]
pub async fn search(
    app: State,
    path: CollectionPath,
    Extension(role): Extension<Role>,
    RawQuery(options): RawQuery,
    request: Request,
) -> Result<Response> {
    let pools = &app.catalog.services.pools;
    let (sent, room) =
        body::file_or_json(request, &app.budgets.queries, &pools.query_files).await?;
    let query = Query::new(sent, options.as_deref())?;
    let (generation, own) = (app.catalog.get(&path.collection).await?.generation(), app.clone());
    let pool = if query.has_file() { &pools.query_files } else { &pools.search };
    pool.run(move || {
        let _room = room;
        Ok(Json(answer(&own, &path.collection, &generation, role, query)?).into_response())
    })
    .await
}

fn answer(
    app: &App,
    collection: &str,
    generation: &Generation,
    role: Role,
    query: Query,
) -> Result<Answer> {
    query.prepare(&generation.setup, role)?.answer(generation, &app.access, collection)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[schema(max_items = 1000)]
    queries: Vec<Query>,
}

#[derive(Serialize, ToSchema)]
pub struct BatchAnswer {
    /// One for each query, in order.
    results: Vec<Answer>,
}

/// Run several searches
///
/// They all see the collection at the same moment. If one is invalid, the call fails and names it.
#[utoipa::path(post, path = "/v1/collections/{collection}/search/batch", tag = "search", params(CollectionPath),
    request_body = Batch, responses((status = OK, description = "The hits of each", body = BatchAnswer)))]
pub async fn search_batch(
    app: State,
    path: CollectionPath,
    Extension(role): Extension<Role>,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let pools = &app.catalog.services.pools;
    let (Batch { queries }, _room) =
        body::json(request, &app.budgets.queries, &pools.query_files).await?;
    if queries.len() > MAX_BATCH {
        return Err(Error::too_large(format!(
            "a batch may have {MAX_BATCH} queries, not {}",
            queries.len()
        ))
        .at("queries"));
    }
    let collection = app.catalog.get(&path.collection).await?;
    let generation = collection.generation();
    let pool = if queries.iter().any(Query::has_file) { &pools.query_files } else { &pools.search };
    let turns: Vec<Vec<_>> =
        queries.into_iter().enumerate().chunks(TURN).into_iter().map(Iterator::collect).collect();
    let take_turn = |turn: Vec<(usize, Query)>| {
        let (app, collection, generation) =
            (Arc::clone(&app), collection.clone(), generation.clone());
        let one = move |(index, query)| {
            answer(&app, &collection.name, &generation, role, query)
                .map_err(|error| error.below(&format!("queries[{index}]")))
        };
        pool.run(move || turn.into_iter().map(one).collect::<Result<Vec<_>>>())
    };
    let (mut answers, mut results, mut size) =
        (stream::iter(turns).map(take_turn).buffered(pool.threads() + 1), vec![], 0);
    while let Some(turn) = answers.try_next().await? {
        size += turn.iter().map(Answer::size).sum::<usize>();
        if size > MAX_BATCH_BYTES {
            let message = format!(
                "a batch's hits may take {} MiB; send fewer queries at a time",
                MAX_BATCH_BYTES >> 20
            );
            return Err(Error::too_large(message).at("queries"));
        }
        results.extend(turn);
    }
    pool.run(|| Ok(Json(BatchAnswer { results }).into_response())).await
}

/// Two query objects. Of their options, `crop`, `orientations` and `aspect` apply.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    a: Query,
    b: Query,
}

#[derive(Serialize, ToSchema)]
pub struct Distance {
    distance: f64,
}

/// Measure the distance between two things
#[utoipa::path(post, path = "/v1/collections/{collection}/compare", tag = "search", params(CollectionPath),
    request_body = Comparison, responses((status = OK, description = "The distance", body = Distance)))]
pub async fn compare(
    app: State,
    path: CollectionPath,
    Extension(role): Extension<Role>,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<Distance>> {
    let pool = &app.catalog.services.pools.query_files;
    let (Comparison { a, b }, room) = body::json(request, &app.budgets.queries, pool).await?;
    let generation = app.catalog.get(&path.collection).await?.generation();
    pool.run(move || {
        let _room = room;
        let a = a.prepare(&generation.setup, role).map_err(|error| error.below("a"))?;
        let b = b.prepare(&generation.setup, role).map_err(|error| error.below("b"))?;
        let aspect = match (a.options.aspect, b.options.aspect) {
            (Aspect::All, aspect) | (aspect, Aspect::All) => aspect,
            (a, b) if a == b => a,
            _ => {
                return Err(Error::invalid(
                    "invalid_query",
                    "`a` and `b` ask for different aspects",
                )
                .at("b.aspect"));
            }
        };
        Ok(Json(Distance { distance: generation.compare(&a.subject, &b.subject, aspect)? }))
    })
    .await
}

/// Get a file's descriptor, storing nothing
#[utoipa::path(post, path = "/v1/collections/{collection}/extract", tag = "search", params(CollectionPath),
    request_body(content(
        (Query = "application/json"), (FileForm = "multipart/form-data"), (FileBytes = "application/octet-stream"))),
    responses((status = OK, description = "The descriptor, as it would be stored", body = DescriptorFields)))]
pub async fn extract(
    app: State,
    path: CollectionPath,
    Extension(role): Extension<Role>,
    RawQuery(options): RawQuery,
    request: Request,
) -> Result<Json<Descriptor>> {
    let pool = &app.catalog.services.pools.query_files;
    let (sent, room) = body::file_or_json(request, &app.budgets.queries, pool).await?;
    let query = Query::new(sent, options.as_deref())?;
    let setup = app.catalog.get(&path.collection).await?.generation().setup.clone();
    pool.run(move || {
        let _room = room;
        match query.prepare(&setup, role)?.subject {
            Subject::Variants(variants) => setup.descriptor(&variants[0]).map(Json),
            Subject::Item(_) => {
                Err(Error::invalid("invalid_request", "send a file, or GET the stored item")
                    .at("id"))
            }
        }
    })
    .await
}
