//! Reading, editing, moving and deleting items.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::item::Item;
use crate::collection::{self, Generation, Row, no_item};
use crate::error::{Error, Result};

use crate::http::State;
use crate::http::caller::Caller;
use crate::http::descriptor::{Id, JsonObject};
use crate::http::params::{CollectionPath, ItemPath, Nothing, Params, whole_number};
use crate::http::reply::{self, to_json};
use crate::metadata::MergePatch;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 10_000;
/// A page ends early once it is this long, or takes this part of the room for answers.
const PAGE_BYTES: usize = 48 << 20;
const PAGES_IN_BUDGET: usize = 8;

/// Get an item
#[utoipa::path(get, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath),
    responses((status = OK, description = "Its metadata and descriptors", body = Item)))]
pub async fn get_item(app: State, path: ItemPath) -> Result<Json<Item>> {
    let generation = app.catalog.get(&path.collection).await?.generation();
    Item::new(generation.get(&path.id)?, &generation.schema).map(Json)
}

#[derive(Clone, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[param(default = 100, minimum = 1, maximum = 10000)]
    #[serde(default, deserialize_with = "whole_number")]
    limit: Option<usize>,
    /// `false` leaves the descriptors out.
    descriptors: Option<bool>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `Page::write` writes")]
pub struct ItemPage {
    items: Vec<Item>,
    /// `null` on the last page.
    next: Option<String>,
}

/// List items in id order
#[utoipa::path(get, path = "/v1/collections/{collection}/items", tag = "items", params(CollectionPath, Paging),
    responses((status = OK, description = "One page", body = ItemPage)))]
pub async fn list_items(
    app: State,
    path: CollectionPath,
    Extension(caller): Extension<Caller>,
    Params(paging): Params<Paging>,
) -> Result<Response> {
    let limit = paging.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        let message = format!("limit must be from 1 to {MAX_PAGE}");
        return Err(Error::invalid("invalid_parameter", message).at("limit"));
    }
    let collection = app.catalog.get(&path.collection).await?;
    let most_bytes = PAGE_BYTES.min(app.budgets.answers.limit / PAGES_IN_BUDGET);
    let page = Page { collection: path.collection, caller, paging, limit, most_bytes };
    let mut room = app.budgets.answer_room();
    loop {
        let page = page.clone();
        let generation = collection.generation();
        let text = app.catalog.services.pools.search.run(move || page.write(&generation)).await?;
        let size = text.len();
        if room.try_cover(size)? {
            return Ok(reply::whole(text, room));
        }
        drop(text);
        room.wait_for(size).await?;
    }
}

#[derive(Clone)]
struct Page {
    collection: String,
    caller: Caller,
    paging: Paging,
    limit: usize,
    most_bytes: usize,
}

impl Page {
    fn write(&self, generation: &Generation) -> Result<Vec<u8>> {
        let mut rows = generation.list(self.paging.after.as_deref().unwrap_or_default());
        let mut text = br#"{"items":["#.to_vec();
        let mut last = None;
        for row in rows.by_ref().take(self.limit) {
            let mut item = match self.paging.descriptors {
                Some(false) => Item::without_descriptors(row, &generation.schema),
                _ => Item::new(row, &generation.schema)?,
            };
            let link = || self.caller.thumbnail_url(&self.collection, row.id());
            item.thumbnail = row.has_thumbnail().then(link);
            text.extend(last.map(|_| b','));
            text.extend(to_json(&item));
            last = Some(row.id());
            if text.len() >= self.most_bytes {
                break;
            }
        }
        let next = rows.next().and(last);
        text.extend([br#"],"next":"#, &to_json(&next)[..], b"}"].concat());
        text.shrink_to_fit();
        Ok(text)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemEdit {
    /// Merged as in RFC 7396: a `null` removes its field.
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>, required)]
    metadata: Box<RawValue>,
}

/// Edit an item's metadata
#[utoipa::path(patch, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath),
    request_body = ItemEdit, responses((status = OK, description = "The item as it now is", body = Item)))]
pub async fn edit_item(
    app: State,
    path: ItemPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<Item>> {
    let (edit, _room) = app.upload_json::<ItemEdit>(request).await?;
    let patch = MergePatch::parse(edit.metadata.get())?;
    let collection = app.catalog.get(&path.collection).await?;
    let item = collection.merge_metadata(path.id, patch).await?;
    Item::new(Row::New(&item), &collection.generation().schema).map(Json)
}

/// Delete an item
#[utoipa::path(delete, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_item(app: State, path: ItemPath, _: Params<Nothing>) -> Result<StatusCode> {
    let removed = app.catalog.get(&path.collection).await?.remove(vec![path.id.clone()]).await?;
    if removed == 0 { Err(no_item(&path.id)) } else { Ok(StatusCode::NO_CONTENT) }
}

/// Either `ids` or a `filter` that is not empty.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    ids: Option<Vec<Id>>,
    filter: Option<JsonObject>,
}

#[derive(Serialize, ToSchema)]
pub struct Deleted {
    /// How many items there were to delete.
    deleted: usize,
}

/// Delete items by id or by filter
#[utoipa::path(post, path = "/v1/collections/{collection}/items/delete", tag = "items", params(CollectionPath),
    request_body = Deletion, responses((status = OK, description = "Deleted, all at once", body = Deleted)))]
pub async fn delete_items(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<Deleted>> {
    let (sent, _room) = app.upload_json(request).await?;
    let collection = app.catalog.get(&path.collection).await?;
    let deleted = match sent {
        Deletion { ids: Some(ids), filter: None } => {
            collection.remove(ids.into_iter().map(|id| id.0).collect()).await?
        }
        Deletion { ids: None, filter: filter @ Some(_) } => {
            let message =
                "an empty filter would delete every item; drop the collection if that is meant";
            let empty = || Error::invalid("invalid_filter", message).at("filter");
            collection.remove_matching(JsonObject::filter(filter)?.ok_or_else(empty)?).await?
        }
        _ => {
            return Err(Error::invalid(
                "invalid_request",
                "give exactly one of `ids` and `filter`",
            ));
        }
    };
    Ok(Json(Deleted { deleted }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Moves {
    #[schema(max_items = 1000)]
    moves: Vec<Move>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    from: Id,
    to: Id,
}

#[derive(Serialize, ToSchema)]
pub struct Moved {
    /// How many items there were to move.
    moved: usize,
}

/// Give items other ids
///
/// Each keeps all that it has, and replaces any item that has its new id.
#[utoipa::path(post, path = "/v1/collections/{collection}/items/move", tag = "items", params(CollectionPath),
    request_body = Moves, responses((status = OK, description = "Moved, all at once", body = Moved)))]
pub async fn move_items(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<Moved>> {
    let (Moves { moves }, _room) = app.upload_json(request).await?;
    let moves = moves.into_iter().map(|own| collection::Move { from: own.from.0, to: own.to.0 });
    let moved = app.catalog.get(&path.collection).await?.move_items(moves.collect()).await?;
    Ok(Json(Moved { moved }))
}
