use axum::extract::Request;
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::collection::Duplicates;

use crate::error::Result;
use crate::http::descriptor::JsonObject;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{State, body, progress};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DuplicatesRequest {
    /// The default is the extractor's measured radius.
    #[schema(minimum = 0)]
    radius: Option<f64>,
    /// Only items that pass this filter take part.
    filter: Option<JsonObject>,
    /// The name of the descriptor that `radius` applies to.
    using: Option<String>,
}

/// Find groups of duplicates
///
/// A group is all the items connected by steps no longer than the radius, so its ends may be
/// farther apart than that. With `Accept: application/x-ndjson`, progress lines come first.
#[utoipa::path(post, path = "/v1/collections/{collection}/duplicates", tag = "search", params(CollectionPath),
    request_body = DuplicatesRequest,
    responses((status = OK, description = "Every group of two or more",
        content((Duplicates = "application/json"), (String = "application/x-ndjson")))))]
pub async fn find_duplicates(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let (streamed, services) =
        (progress::is_wanted(request.headers()), app.catalog.services.clone());
    let (sent, _room) =
        body::json(request, &app.budgets.queries, &services.pools.query_files).await?;
    let DuplicatesRequest { radius, filter, using } = sent;
    let filter = JsonObject::filter(filter)?;
    let generation = app.catalog.get(&path.collection).await?.generation();
    progress::long_call(streamed, |progress| async move {
        let find =
            move || generation.duplicates(using.as_deref(), radius, filter.as_ref(), &progress);
        services.pools.analysis.run(find).await
    })
    .await
}
