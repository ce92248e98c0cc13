//! One file for each resource. A handler, its wire types and its API documentation stay together.

mod analysis;
mod answer;
mod bulk;
mod collections;
mod compare;
mod duplicates;
mod item;
mod items;
mod models;
mod probes;
mod query;
mod search;
mod thumbnail;
mod tokens;
mod transfer;
mod upload;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;

pub fn all(outline: OpenApi) -> OpenApiRouter<Arc<App>> {
    let shadowed_item = get(items::get_item)
        .put(upload::put_item)
        .patch(items::edit_item)
        .delete(items::delete_item);
    OpenApiRouter::with_openapi(outline)
        .routes(routes!(collections::list_collections))
        .routes(routes!(
            collections::create_collection,
            collections::get_collection,
            collections::change_collection,
            collections::drop_collection
        ))
        .routes(routes!(items::list_items, bulk::add_items, bulk::edit_items))
        .routes(routes!(upload::put_item, items::get_item, items::edit_item, items::delete_item))
        .routes(routes!(items::delete_items))
        .route("/v1/collections/{collection}/items/delete", shadowed_item.clone())
        .routes(routes!(items::move_items))
        .route("/v1/collections/{collection}/items/move", shadowed_item)
        .routes(routes!(thumbnail::get_thumbnail))
        .routes(routes!(search::search))
        .routes(routes!(search::search_batch))
        .routes(routes!(compare::compare))
        .routes(routes!(compare::extract))
        .routes(routes!(analysis::analyze_collection))
        .routes(routes!(analysis::get_spreads))
        .routes(routes!(duplicates::find_duplicates))
        .routes(routes!(duplicates::mark_distinct))
        .routes(routes!(
            transfer::write_snapshot,
            transfer::download_snapshot,
            transfer::restore_snapshot
        ))
        .routes(routes!(transfer::export_items))
        .routes(routes!(tokens::create_token))
        .routes(routes!(models::list_models))
        .routes(routes!(probes::livez))
        .routes(routes!(probes::readyz))
        .routes(routes!(probes::metrics))
}

fn created_if(new: bool) -> StatusCode {
    if new { StatusCode::CREATED } else { StatusCode::OK }
}
