use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::collection::no_item;
use crate::error::{Error, Kind, Result};
use crate::http::State;
use crate::http::caller::Audience;
use crate::http::descriptor::FileBytes;
use crate::http::params::{ItemPath, Params};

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
        (status = NOT_MODIFIED, description = "It still has an `ETag` in `If-None-Match`"),
    ))]
pub async fn get_thumbnail(
    app: State,
    path: ItemPath,
    Params(link): Params<Link>,
    headers: HeaderMap,
) -> Result<Response> {
    let ItemPath { collection, id } = &path;
    let audience = match (app.access.check_admin(&headers), link) {
        (Ok(()), _) => Audience::Admin,
        (_, Link { expires: Some(expires), signature: Some(signature) }) => {
            app.access.signer().check(collection, id, expires, &signature)?
        }
        (Err(refusal), _) => return Err(refusal),
    };
    let collection = app.catalog.get(collection).await?;
    let generation = collection.generation();
    let metadata = generation.get(id)?.metadata();
    let public = generation.schema.settings.public.filter.as_ref();
    if audience == Audience::Public && public.is_some_and(|filter| !filter.matches(id, metadata)) {
        return Err(no_item(id));
    }
    let jpeg = app.catalog.services.store.thumbnail(collection.uuid(), id).await?;
    let message = "this item was not stored from a picture, so it has no thumbnail";
    let jpeg = jpeg.ok_or_else(|| Error::new(Kind::NotFound, "thumbnail_not_found", message))?;
    let tag = format!("\"{:.24}\"", blake3::hash(&jpeg).to_hex());
    let caching = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "private, no-cache")];
    Ok(if is_cached(&headers, &tag) {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, [(header::CONTENT_TYPE, "image/jpeg")], jpeg).into_response()
    })
}

/// The weak comparison of RFC 9110, since proxies weaken the tags that they pass on.
fn is_cached(headers: &HeaderMap, tag: &str) -> bool {
    let lists =
        headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|value| value.to_str().ok());
    let mut sent = lists.flat_map(|list| list.split(',')).map(str::trim);
    sent.any(|sent| sent == "*" || sent.trim_start_matches("W/") == tag)
}
