//! Searches, alone and in batches.

use std::sync::Arc;
use std::time::Instant;

use axum::Extension;
use axum::extract::{RawQuery, Request};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde::Deserialize;
use utoipa::ToSchema;

use super::answer::{Answer, Outcome, Viewer};
use super::query::{Checked, Prepared, Query, QueryOptions};
use crate::cancel::Cancel;
use crate::collection::{Collection, Generation, Previews};
use crate::error::{Error, Result};
use crate::http::budget::AnswerRoom;
use crate::http::caller::Caller;
use crate::http::descriptor::{FileBytes, FileForm};
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{App, State, body, reply};

const MAX_BATCH: usize = 1000;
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
    Extension(caller): Extension<Caller>,
    RawQuery(options): RawQuery,
    request: Request,
) -> Result<Response> {
    let services = &app.catalog.services;
    let pool = &services.pools.query_files;
    let (sent, room) = body::file_or_json(request, &app.budgets.queries, pool).await?;
    let query = Query::new(sent, options.as_deref())?;
    let timeout = query.timeout()?;
    let answer = async {
        let collection = app.catalog.get(&path.collection).await?;
        let schema = collection.generation().schema.clone();
        let checked = query.check(&schema, &caller)?;
        let (prepared, _room) = if checked.needs_extractor(&schema) {
            services.load(checked.models(&schema)).await?;
            pool.run(move || Ok((checked.prepare(&schema)?, room))).await?
        } else {
            (checked.prepare(&schema)?, room)
        };
        run_all(&app, &collection, vec![prepared], |error, _| error).await
    };
    let (mut outcomes, room) = caller.in_time(timeout, answer).await?;
    let viewer = Arc::new(Viewer { caller, collection: path.collection });
    Ok(reply::streamed(outcomes.remove(0).pieces(viewer), room))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    #[schema(max_items = 1000)]
    queries: Vec<Query>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `search_batch` writes")]
pub struct BatchAnswer {
    /// One for each query, in order.
    results: Vec<Answer>,
}

/// Run several searches
///
/// They all see the collection at the same moment. If one is invalid, the call fails and names it.
/// The shortest `timeout_ms` among them applies to the whole call.
#[utoipa::path(post, path = "/v1/collections/{collection}/search/batch", tag = "search", params(CollectionPath),
    request_body = Batch, responses((status = OK, description = "The hits of each", body = BatchAnswer)))]
pub async fn search_batch(
    app: State,
    path: CollectionPath,
    Extension(caller): Extension<Caller>,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let pool = &app.catalog.services.pools.query_files;
    let (Batch { queries }, _room) = body::json(request, &app.budgets.queries, pool).await?;
    if queries.len() > MAX_BATCH {
        let message = format!("a batch may have {MAX_BATCH} queries, not {}", queries.len());
        return Err(Error::too_large(message).at("queries"));
    }
    let timeouts = each_numbered(queries.iter().enumerate(), Query::timeout)?;
    let answer = async {
        let collection = app.catalog.get(&path.collection).await?;
        let prepared = prepare_all(&collection, &caller, queries).await?;
        run_all(&app, &collection, prepared, in_batch).await
    };
    let (outcomes, room) = caller.in_time(timeouts.into_iter().flatten().min(), answer).await?;
    let viewer = Arc::new(Viewer { caller, collection: path.collection });
    let answers = outcomes.into_iter().map(move |outcome| outcome.pieces(viewer.clone()));
    Ok(reply::streamed(reply::enclosed(br#"{"results":["#.to_vec(), answers, b"]}".to_vec()), room))
}

fn in_batch(error: Error, number: usize) -> Error {
    error.below(&format!("queries[{number}]"))
}

fn each_numbered<T, U>(
    queries: impl IntoIterator<Item = (usize, T)>,
    step: impl Fn(T) -> Result<U>,
) -> Result<Vec<U>> {
    let step = |(number, query)| step(query).map_err(|error| in_batch(error, number));
    queries.into_iter().map(step).collect()
}

async fn prepare_all(
    collection: &Collection,
    caller: &Caller,
    queries: Vec<Query>,
) -> Result<Vec<Prepared>> {
    let services = collection.services();
    let schema = collection.generation().schema.clone();
    let own_schema = schema.clone();
    let caller = caller.clone();
    let check = move || {
        each_numbered(queries.into_iter().enumerate(), |query| query.check(&own_schema, &caller))
    };
    let checked = services.pools.search.run(check).await?;
    let models: Vec<_> = checked.iter().flat_map(|query| query.models(&schema)).collect();
    services.load(models).await?;

    let extracts = checked.iter().any(|query| query.needs_extractor(&schema));
    let (pool, turn) = if extracts {
        (&services.pools.query_files, TURN)
    } else {
        (&services.pools.search, MAX_BATCH)
    };
    let turns: Vec<Vec<(usize, Checked)>> =
        checked.into_iter().enumerate().chunks(turn).into_iter().map(Iterator::collect).collect();
    let prepare = |turn| {
        let schema = schema.clone();
        pool.run(move || each_numbered(turn, |query: Checked| query.prepare(&schema)))
    };
    stream::iter(turns).map(prepare).buffered(pool.threads()).try_concat().await
}

/// Runs queries on one generation, with room for their hits. `locate` names the one that failed.
async fn run_all(
    app: &App,
    collection: &Collection,
    prepared: Vec<Prepared>,
    locate: fn(Error, usize) -> Error,
) -> Result<(Vec<Outcome>, AnswerRoom)> {
    if prepared.iter().any(|own| own.matching.is_some()) {
        collection.fingerprinted().await?;
    }
    let previews = collection.previews();
    let queries: Vec<_> = prepared.iter().map(|own| &own.query).collect();
    let generation = collection.generation_for(&queries).await?;
    let prepared = Arc::new(prepared);
    let count = prepared.len();
    let pool = &collection.services().pools.search;
    let take_turn = |first: usize| {
        let generation = generation.clone();
        let prepared = prepared.clone();
        let previews = previews.clone();
        pool.run_fairly(move |cancel| {
            let run = |number| {
                run(&generation, &prepared[number], &previews, cancel)
                    .map_err(|error| locate(error, number))
            };
            (first..count.min(first + TURN)).map(run).collect::<Result<Vec<_>>>()
        })
    };
    let mut room = app.budgets.answer_room();
    'attempts: loop {
        let mut turns =
            stream::iter((0..count).step_by(TURN)).map(take_turn).buffered(pool.threads());
        let mut outcomes = Vec::with_capacity(count);
        let mut size = 0;
        while let Some(turn) = turns.try_next().await? {
            size += turn.iter().map(|outcome| outcome.found.bytes()).sum::<usize>();
            outcomes.extend(turn);
            if !room.try_cover(size)? {
                // Hits that waited for room would be outside the budget, so they are found again.
                let expected = size.div_ceil(outcomes.len()) * count;
                drop((outcomes, turns));
                room.wait_for(expected).await?;
                continue 'attempts;
            }
        }
        return Ok((outcomes, room));
    }
}

fn run(
    generation: &Generation,
    Prepared { query, matching, presentation }: &Prepared,
    previews: &Previews,
    cancel: &Cancel,
) -> Result<Outcome> {
    let started = Instant::now();
    let found = match matching {
        Some(matching) => generation.search_matches(query, matching, previews, cancel)?,
        None => generation.search(query, cancel)?,
    };
    let search_ms = started.elapsed().as_secs_f64() * 1e3;
    metrics::counter!("lookalike_distance_computations_total")
        .increment(found.work.distances as u64);
    let hides_items = query.options.visible.is_some();
    Ok(Outcome { found, presentation: presentation.clone(), search_ms, hides_items })
}
