//! One file for each resource. A handler, its wire types and its API documentation stay together.

mod analysis;
mod bulk;
mod collections;
mod duplicates;
mod items;
mod probes;
mod query;
mod search;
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
    let item_named_delete = get(items::get_item)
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
        .routes(routes!(items::list_items, bulk::add_items))
        .routes(routes!(upload::put_item, items::get_item, items::edit_item, items::delete_item))
        .routes(routes!(items::delete_items))
        .route("/v1/collections/{collection}/items/delete", item_named_delete)
        .routes(routes!(items::get_thumbnail))
        .routes(routes!(search::search))
        .routes(routes!(search::search_batch))
        .routes(routes!(search::compare))
        .routes(routes!(search::extract))
        .routes(routes!(analysis::analyze_collection))
        .routes(routes!(duplicates::find_duplicates))
        .routes(routes!(
            transfer::write_snapshot,
            transfer::download_snapshot,
            transfer::restore_snapshot
        ))
        .routes(routes!(transfer::export_items))
        .routes(routes!(probes::livez))
        .routes(routes!(probes::readyz))
        .routes(routes!(probes::metrics))
}

fn created_if(new: bool) -> StatusCode {
    if new { StatusCode::CREATED } else { StatusCode::OK }
}
