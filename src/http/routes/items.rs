//! Reading, editing and deleting items.

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::collection::filter::Filter;
use crate::collection::{Row, Setup};
use crate::error::{Error, Kind, Result};
use crate::http::descriptor::{DescriptorFields, FileBytes, JsonObject};
use crate::http::params::{CollectionPath, ItemPath, Nothing, Params};
use crate::http::{State, body};
use crate::space::Descriptor;

const MAX_PAGE: usize = 10_000;
/// A page ends early once its items take this much room when stored.
const PAGE_BYTES: usize = 16 << 20;

#[derive(Serialize, ToSchema)]
pub struct Item {
    id: String,
    metadata: JsonObject,
    #[serde(flatten)]
    #[schema(value_type = DescriptorFields)]
    descriptor: Option<Descriptor>,
    /// In lists, a link that works in an `<img>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    thumbnail: Option<String>,
}

impl Item {
    /// With the descriptor if `setup` is given.
    fn new(row: Row, setup: Option<&Setup>, thumbnail: Option<String>) -> Result<Self> {
        let descriptor = setup.map(|setup| setup.descriptor(row.words)).transpose()?;
        Ok(Self {
            id: row.id.into(),
            metadata: JsonObject::stored(row.metadata),
            descriptor,
            thumbnail,
        })
    }
}

/// Get an item
#[utoipa::path(get, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath),
    responses((status = OK, description = "Its metadata and descriptor", body = Item)))]
pub async fn get_item(app: State, path: ItemPath) -> Result<Json<Item>> {
    let generation = app.catalog.get(&path.collection).await?.generation();
    Item::new(generation.get(&path.id)?, Some(&generation.setup), None).map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[param(default = 100, minimum = 1, maximum = 10000)]
    limit: Option<usize>,
    /// `false` leaves the descriptors out.
    descriptors: Option<bool>,
}

#[derive(Serialize, ToSchema)]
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
    Params(paging): Params<Paging>,
) -> Result<Response> {
    let limit = paging.limit.unwrap_or(100);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Error::invalid(
            "invalid_parameter",
            format!("limit must be from 1 to {MAX_PAGE}"),
        )
        .at("limit"));
    }
    let (generation, own) = (app.catalog.get(&path.collection).await?.generation(), app.clone());
    let list = move || {
        let setup = Some(&*generation.setup).filter(|_| paging.descriptors != Some(false));
        let (mut rows, mut items, mut size) =
            (generation.list(paging.after.as_deref().unwrap_or_default()), vec![], 0);
        while items.len() < limit
            && size < PAGE_BYTES
            && let Some(row) = rows.next()
        {
            size += if setup.is_some() { row.size() } else { row.metadata.len() };
            let thumbnail =
                row.has_thumbnail.then(|| own.access.thumbnail_url(&path.collection, row.id));
            items.push(Item::new(row, setup, thumbnail)?);
        }
        let next = rows.next().and(items.last()).map(|last| last.id.clone());
        Ok(Json(ItemPage { items, next }).into_response())
    };
    app.catalog.services.pools.search.run(list).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemEdit {
    /// Merged as in RFC 7396: a `null` removes its field.
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>, required)]
    metadata: Box<serde_json::value::RawValue>,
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
    let collection = app.catalog.get(&path.collection).await?;
    let (edit, _room) =
        body::json::<ItemEdit>(request, &app.budgets.uploads, &app.catalog.services.pools.extract)
            .await?;
    let item = collection.merge_metadata(path.id, edit.metadata.get()).await?;
    Item::new((&item).into(), Some(&collection.generation().setup), None).map(Json)
}

/// Delete an item
#[utoipa::path(delete, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath),
    responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_item(app: State, path: ItemPath, _: Params<Nothing>) -> Result<StatusCode> {
    let removed = app.catalog.get(&path.collection).await?.remove(vec![path.id.clone()]).await?;
    if removed == 0 {
        Err(crate::collection::no_item(&path.id))
    } else {
        Ok(StatusCode::NO_CONTENT)
    }
}

/// Either `ids` or a `filter` that is not empty.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    ids: Option<Vec<String>>,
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
    let collection = app.catalog.get(&path.collection).await?;
    let (sent, _room) =
        body::json(request, &app.budgets.uploads, &app.catalog.services.pools.extract).await?;
    let deleted = match sent {
        Deletion { ids: Some(ids), filter: None } => collection.remove(ids).await?,
        Deletion { ids: None, filter: Some(filter) } => {
            let message =
                "an empty filter would delete every item; drop the collection if that is meant";
            let filter = Filter::parse(filter.0.get())?
                .ok_or_else(|| Error::invalid("invalid_filter", message).at("filter"))?;
            collection.remove_matching(filter).await?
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

/// The signature that hits carry, which stands in for a key.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Link {
    expires: Option<u64>,
    signature: Option<String>,
}

/// Get an uploaded picture's thumbnail
#[utoipa::path(get, path = "/v1/collections/{collection}/items/{id}/thumbnail", tag = "items", params(ItemPath, Link),
    responses(
        (status = OK, description = "A small JPEG", body = FileBytes, content_type = "image/jpeg"),
        (status = NOT_MODIFIED, description = "It still has the `ETag` in `If-None-Match`"),
    ))]
pub async fn get_thumbnail(
    app: State,
    path: ItemPath,
    Params(link): Params<Link>,
    headers: HeaderMap,
) -> Result<Response> {
    app.access.check_admin(&headers).or_else(|refusal| match link {
        Link { expires: Some(expires), signature: Some(signature) } => {
            app.access.check_link(&path.collection, &path.id, expires, &signature)
        }
        _ => Err(refusal),
    })?;
    let collection = app.catalog.get(&path.collection).await?;
    collection.generation().get(&path.id)?;
    let jpeg = app.catalog.services.store.thumbnail(collection.uuid, &path.id).await?;
    let message = "this item was not stored from a picture, so it has no thumbnail";
    let jpeg = jpeg.ok_or_else(|| Error::new(Kind::NotFound, "thumbnail_not_found", message))?;
    let tag = format!("\"{:.24}\"", blake3::hash(&jpeg).to_hex());
    let cached = headers.get(header::IF_NONE_MATCH).is_some_and(|sent| *sent == tag);
    let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "private, no-cache")];
    Ok(if cached {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, [(header::CONTENT_TYPE, "image/jpeg")], jpeg).into_response()
    })
}
