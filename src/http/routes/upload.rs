//! Storing one item, and what bulk uploads share with that.

use std::sync::Arc;

use axum::Json;
use axum::extract::{RawQuery, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::created_if;
use super::query::Hit;
use crate::collection::{Catalog, Collection, Content, Metadata, Settings, Setup, no_collection};
use crate::error::{Error, Kind, Result};
use crate::http::State;
use crate::http::body::{self, Sent};
use crate::http::budget;
use crate::http::descriptor::{
    Base64, FileBytes, FileForm, JsonObject, exactly_one, with_descriptor,
};
use crate::http::error::ErrorBody;
use crate::http::params::{self, ItemPath};
use crate::store::Record;

/// Small files are outside the budget, so their number is bounded instead.
const LONGEST_QUEUE: usize = 1024;

with_descriptor! {
    /// An item, with exactly one descriptor or `file`.
    pub struct NewItem {
        /// Needed in bulk uploads.
        pub(super) id: Option<String>,
        metadata: Option<JsonObject>,
        /// A JPEG, as exports carry it.
        thumbnail: Option<Base64>,
    }
}

impl NewItem {
    pub fn into_parts(mut self) -> Result<(Content, Metadata)> {
        let content = match (exactly_one(self.contents(), "or `file`")?, self.thumbnail) {
            (Content::Descriptor(descriptor, _), thumbnail) => {
                Content::Descriptor(descriptor, thumbnail.map(|jpeg| jpeg.0))
            }
            (file, None) => file,
            (_, Some(_)) => {
                return Err(Error::invalid("invalid_request", "a file makes its own thumbnail")
                    .at("thumbnail"));
            }
        };
        Ok((content, JsonObject::metadata(self.metadata)?))
    }
}

/// Where an upload goes. A missing collection is created only once there is a picture to store in
/// it.
pub struct Target {
    name: String,
    existing: Option<Arc<Collection>>,
    setup: Arc<Setup>,
    created: tokio::sync::OnceCell<Arc<Collection>>,
}

impl Target {
    pub async fn find(catalog: &Arc<Catalog>, name: String) -> Result<Self> {
        let existing = catalog.find(&name).await?;
        let setup = match &existing {
            Some(collection) => collection.generation().setup.clone(),
            None => Arc::new(Setup::new(
                Settings::requested(serde_json::json!({}))?,
                &catalog.services.models,
            )?),
        };
        Ok(Self { name, existing, setup, created: Default::default() })
    }

    pub fn record(&self, id: String, content: Content, metadata: Metadata) -> Result<Record> {
        // A bare descriptor does not say which space it is meant for.
        if self.existing.is_none() && !matches!(content, Content::File(_)) {
            return Err(no_collection(&self.name));
        }
        self.setup.record(id, content, metadata)
    }

    pub async fn collection(&self, catalog: &Arc<Catalog>) -> Result<&Arc<Collection>> {
        if let Some(existing) = &self.existing {
            return Ok(existing);
        }
        let create = async || {
            let (collection, _) = catalog.create(&self.name, &self.setup).await?;
            if collection.generation().setup.settings.extractor != self.setup.settings.extractor {
                let message = "the collection was created with other settings meanwhile; send the request again";
                return Err(Error::new(Kind::Conflict, "collection_exists", message));
            }
            Ok(collection)
        };
        self.created.get_or_try_init(create).await
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PutOptions {
    /// A JSON object, for a body that is a file.
    metadata: Option<String>,
    /// Refuse with 409 when another item lies within this distance. Of several copies sent at once,
    /// one is stored.
    unless_within: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Stored {
    id: String,
    /// A link that works in an `<img>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    thumbnail: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Refusal {
    #[serde(flatten)]
    error: ErrorBody,
    /// The nearest item within `unless_within`.
    r#match: Option<Hit>,
}

/// Insert or replace an item
///
/// A picture sent to a missing collection creates it with the default settings.
#[utoipa::path(put, path = "/v1/collections/{collection}/items/{id}", tag = "items", params(ItemPath, PutOptions),
    request_body(content(
        (NewItem = "application/json"), (FileForm = "multipart/form-data"), (FileBytes = "application/octet-stream"))),
    responses(
        (status = CREATED, description = "Inserted", body = Stored),
        (status = OK, description = "Replaced", body = Stored),
        (status = CONFLICT, description = "Another item lies within `unless_within`", body = Refusal),
    ))]
pub async fn put_item(
    app: State,
    path: ItemPath,
    RawQuery(query): RawQuery,
    request: Request,
) -> Result<Response> {
    let (pool, query) = (&app.catalog.services.pools.extract, query.unwrap_or_default());
    if pool.depth() >= LONGEST_QUEUE + 64 * pool.threads() {
        return Err(budget::busy());
    }
    let (sent, room) = body::file_or_json::<NewItem>(request, &app.budgets.uploads, pool).await?;
    let (mut item, texts) = match sent {
        Sent::Json(item) => (item, vec![]),
        Sent::File(file, texts) => {
            (NewItem { file: Some(Base64(file)), ..NewItem::default() }, texts)
        }
    };
    let options: PutOptions = params::parse(&query, &texts)?;
    crate::collection::check_radius("unless_within", options.unless_within)?;
    if item.id.take().is_some_and(|id| id != path.id) {
        return Err(Error::invalid(
            "invalid_id",
            "the id in the body differs from the one in the path",
        )
        .at("id"));
    }
    if item.metadata.is_some() && options.metadata.is_some() {
        return Err(Error::invalid(
            "invalid_metadata",
            "metadata is in both the body and the query string",
        )
        .at("metadata"));
    }
    let (content, metadata) = item.into_parts()?;
    let metadata = options.metadata.map_or(Ok(metadata), |text| Metadata::parse(&text))?;
    let (target, id) = (Target::find(&app.catalog, path.collection).await?, path.id.clone());
    let (record, target, _room) =
        pool.run(move || Ok((target.record(id, content, metadata)?, target, room))).await?;

    let collection = target.collection(&app.catalog).await?;
    let thumbnail =
        record.item.has_thumbnail.then(|| app.access.thumbnail_url(&collection.name, &path.id));
    let outcome = match options.unless_within {
        None => Ok(collection.put(vec![record]).await?.remove(0)?),
        Some(radius) => collection.put_unless_within(record, radius).await?,
    };
    Ok(match outcome {
        Ok(new) => (created_if(new), Json(Stored { id: path.id, thumbnail })).into_response(),
        Err((twin, distance)) => {
            let message =
                format!("the item {:?} lies at {distance}, within `unless_within`", twin.id);
            let error = Error::new(Kind::Conflict, "duplicate", message).into();
            let hit = Hit::new(&app.access, &collection.name, (&twin).into(), distance, None);
            (StatusCode::CONFLICT, Json(Refusal { error, r#match: Some(hit) })).into_response()
        }
    })
}
