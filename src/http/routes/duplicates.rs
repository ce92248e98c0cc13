//! Finding duplicates, and saying that some are none.

use axum::Json;
use axum::extract::Request;
use axum::response::Response;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::query::{join, read_filter};
use crate::collection::{Duplicates, DuplicatesQuery};
use crate::copies::Match;
use crate::error::{Error, Result};
use crate::http::descriptor::{Id, JsonObject};
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{State, body, progress};

const MAX_DISTINCT: usize = 10_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DuplicatesRequest {
    /// The loosest level to look for. The default is `copy` in a collection of pictures, but
    /// `similar` when `radius` is given, and in other collections.
    r#match: Option<Match>,
    /// The greatest distance within a pair. Under `similar`, the default is the extractor's
    /// measured radius.
    #[schema(minimum = 0)]
    radius: Option<f64>,
    /// Only items that pass this filter take part.
    filter: Option<JsonObject>,
    /// A second filter: only groups that join an item of `filter` to one of these, which is their
    /// `keep`.
    against: Option<JsonObject>,
    /// The name of the descriptor that distances are measured in.
    using: Option<String>,
}

/// The same options, in the query string.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DuplicatesOptions {
    r#match: Option<Match>,
    radius: Option<f64>,
    /// JSON text.
    filter: Option<String>,
    /// JSON text.
    against: Option<String>,
    using: Option<String>,
}

impl DuplicatesRequest {
    fn with(mut self, options: DuplicatesOptions) -> Result<DuplicatesQuery> {
        let in_against = |error: Error| {
            let field = error.field.as_deref().unwrap_or("filter").replacen("filter", "against", 1);
            error.at(field)
        };
        let against = options.against.map(read_filter).transpose().map_err(in_against)?;
        join("match", &mut self.r#match, options.r#match)?;
        join("radius", &mut self.radius, options.radius)?;
        join("filter", &mut self.filter, options.filter.map(read_filter).transpose()?)?;
        join("against", &mut self.against, against)?;
        join("using", &mut self.using, options.using)?;
        Ok(DuplicatesQuery {
            level: self.r#match,
            radius: self.radius,
            filter: JsonObject::filter(self.filter)?,
            against: JsonObject::filter(self.against).map_err(in_against)?,
            using: self.using,
        })
    }
}

/// Find groups of duplicates
///
/// Each member of a group is confirmed against its `keep`. Under `similar`, a group is instead all
/// the items connected by steps no longer than the radius, so its ends may be farther apart than
/// that. With `Accept: application/x-ndjson`, progress lines come first.
#[utoipa::path(post, path = "/v1/collections/{collection}/duplicates", tag = "search", params(CollectionPath, DuplicatesOptions),
    request_body = DuplicatesRequest,
    responses((status = OK, description = "Every group of two or more",
        content((Duplicates = "application/json"), (String = "application/x-ndjson")))))]
pub async fn find_duplicates(
    app: State,
    path: CollectionPath,
    Params(options): Params<DuplicatesOptions>,
    request: Request,
) -> Result<Response> {
    let streamed = progress::is_wanted(request.headers());
    let pool = &app.catalog.services.pools.query_files;
    let (sent, _room) =
        body::json::<DuplicatesRequest>(request, &app.budgets.queries, pool).await?;
    let query = sent.with(options)?;
    let collection = app.catalog.get(&path.collection).await?;
    progress::long_call(streamed, |progress| async move {
        let generation = collection.fingerprinted().await?;
        let previews = collection.previews();
        let find = move || generation.duplicates(&query, &previews, &progress);
        collection.services().pools.analysis.run(find).await
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DistinctRequest {
    #[schema(min_items = 2, max_items = 10000)]
    ids: Vec<Id>,
}

#[derive(Serialize, ToSchema)]
pub struct Distinguished {
    /// How many items were named.
    distinct: usize,
}

/// Say that items are not duplicates of each other
///
/// It lasts for each until its file is replaced, and travels in snapshots and exports.
#[utoipa::path(post, path = "/v1/collections/{collection}/distinct", tag = "search", params(CollectionPath),
    request_body = DistinctRequest, responses((status = OK, description = "Recorded", body = Distinguished)))]
pub async fn mark_distinct(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<Distinguished>> {
    let (DistinctRequest { ids }, _room) = app.upload_json(request).await?;
    let ids: Vec<_> = ids.into_iter().map(|id| id.0).sorted_unstable().dedup().collect();
    let distinct = ids.len();
    if !(2..=MAX_DISTINCT).contains(&distinct) {
        let message = format!("name from 2 to {MAX_DISTINCT} different items, not {distinct}");
        return Err(Error::invalid("invalid_request", message).at("ids"));
    }
    app.catalog.get(&path.collection).await?.mark_distinct(ids).await?;
    Ok(Json(Distinguished { distinct }))
}
