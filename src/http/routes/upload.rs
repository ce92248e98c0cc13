//! Storing one item, and what bulk uploads share with that.

use std::sync::Arc;

use axum::extract::{RawQuery, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::answer::{Hit, Viewer};
use super::item::NewItem;
use crate::collection::{
    self, Catalog, Collection, PutOutcome, Replace, Schema, Settings, Unless, check_radius,
    no_collection,
};
use crate::copies::Match;
use crate::error::{Error, Kind, Result};
use crate::http::State;
use crate::http::body::{self, Sent};
use crate::http::budget;
use crate::http::caller::Caller;
use crate::http::descriptor::{FileBytes, FileForm};
use crate::http::error::ErrorBody;
use crate::http::params::{self, ItemPath};
use crate::metadata::{Fields, Metadata};
use crate::store::Record;

/// Small files are outside the budget, so their number is bounded instead.
const LONGEST_QUEUE: usize = 1024;

/// Where an upload goes. A missing collection is created only once there is a picture to store in
/// it.
pub struct Target {
    name: String,
    existing: Option<Arc<Collection>>,
    pub schema: Arc<Schema>,
    created: tokio::sync::OnceCell<Arc<Collection>>,
}

impl Target {
    pub async fn find(catalog: &Catalog, name: String) -> Result<Self> {
        let existing = catalog.find(&name).await?;
        let schema = match &existing {
            Some(collection) => collection.generation().schema.clone(),
            None => {
                Arc::new(Schema::new(Settings::requested("{}", None)?, &catalog.services.models)?)
            }
        };
        Ok(Self { name, existing, schema, created: Default::default() })
    }

    pub fn record(&self, item: collection::NewItem) -> Result<Record> {
        // A bare descriptor does not say which space it is meant for.
        if self.existing.is_none() && item.file.is_none() {
            return Err(no_collection(&self.name));
        }
        self.schema.record(item)
    }

    pub async fn collection(&self, catalog: &Catalog) -> Result<&Arc<Collection>> {
        if let Some(existing) = &self.existing {
            return Ok(existing);
        }
        let create = async || {
            let (collection, _) = catalog.create(&self.name, &self.schema).await?;
            if collection
                .generation()
                .schema
                .settings
                .extractors()
                .ne(self.schema.settings.extractors())
            {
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
    /// The same when another item matches at this level, which may be any but `similar`.
    unless_duplicate: Option<Match>,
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
    /// The nearest item that stood in the way.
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
        (status = CONFLICT, description = "Another item lies within `unless_within`, or matches at `unless_duplicate`", body = Refusal),
    ))]
pub async fn put_item(
    app: State,
    path: ItemPath,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    request: Request,
) -> Result<Response> {
    let services = &app.catalog.services;
    let pool = &services.pools.extract;
    if pool.depth() >= LONGEST_QUEUE + 64 * pool.threads() {
        return Err(budget::busy());
    }
    let (sent, room) = body::file_or_json(request, &app.budgets.uploads, pool).await?;
    let (item, options) = read_item(sent, &path.id, &query.unwrap_or_default())?;
    let target = Target::find(&app.catalog, path.collection.clone()).await?;
    if item.file.is_some() {
        services.load(target.schema.settings.models()).await?;
    }
    let (record, target, _room) =
        pool.run(move || Ok((target.record(item)?, target, room))).await?;

    let thumbnail =
        record.item.has_thumbnail.then(|| caller.thumbnail_url(&path.collection, &path.id));
    let stored = Json(Stored { id: path.id, thumbnail });
    let collection = target.collection(&app.catalog).await?;
    let unless = Unless { radius: options.unless_within, level: options.unless_duplicate };
    let outcome = match unless {
        Unless { radius: None, level: None } => {
            collection.put(vec![record], Replace::Everything).await?.remove(0)?
        }
        unless => collection.put_unless(record, unless).await?,
    };
    Ok(match outcome {
        PutOutcome::Inserted => (StatusCode::CREATED, stored).into_response(),
        PutOutcome::Replaced => stored.into_response(),
        PutOutcome::Refused(twin) => {
            let id = &*twin.id;
            let message = match twin.level {
                Some(_) => {
                    format!("the item {id:?} matches this one, as `unless_duplicate` forbids")
                }
                None => {
                    format!("the item {id:?} lies at {}, within `unless_within`", twin.distance)
                }
            };
            let error = Error::new(Kind::Conflict, "duplicate", message).into();
            let hit = Viewer { caller, collection: path.collection }.hit(&twin, &Fields::all());
            (StatusCode::CONFLICT, Json(Refusal { error, r#match: Some(hit) })).into_response()
        }
    })
}

/// Joins a body with the id in the path and the options in the query string.
fn read_item(
    sent: Sent<NewItem>,
    id: &str,
    query: &str,
) -> Result<(collection::NewItem, PutOptions)> {
    let (mut item, texts) = match sent {
        Sent::Json(item) => (item, vec![]),
        Sent::File(file, texts) => (NewItem::of_file(file), texts),
    };
    let options: PutOptions = params::parse(query, &texts)?;
    check_radius("unless_within", options.unless_within)?;
    if options.unless_duplicate == Some(Match::Similar) {
        let message = "to refuse what is merely similar, give a radius as `unless_within`";
        return Err(Error::invalid("invalid_parameter", message).at("unless_duplicate"));
    }
    if item.id.take().is_some_and(|own| own.0 != id) {
        let message = "the id in the body differs from the one in the path";
        return Err(Error::invalid("invalid_id", message).at("id"));
    }
    if item.metadata.is_some() && options.metadata.is_some() {
        let message = "metadata is in both the body and the query string";
        return Err(Error::invalid("invalid_metadata", message).at("metadata"));
    }
    let mut item = item.with_id(id.to_owned())?;
    if let Some(text) = &options.metadata {
        item.metadata = Metadata::parse(text)?;
    }
    Ok((item, options))
}
