use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::created_if;
use crate::collection::{DescriptorSettings, PublicSettings, Schema, Settings, Summary};
use crate::error::{Error, Kind, Result};
use crate::extract::ExtractorSettings;
use crate::http::State;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::index::IndexSettings;
use crate::pool::on_own_thread;
use crate::space::SpaceSettings;

/// A collection, with every default filled in. It can be sent back as settings.
#[derive(Serialize, ToSchema)]
pub struct CollectionInfo {
    name: String,
    items: usize,
    /// These three describe the descriptor named `default`. `null` for raw descriptors.
    extractor: Option<ExtractorSettings>,
    space: SpaceSettings,
    index: IndexInfo,
    /// The further descriptors, by name.
    descriptors: BTreeMap<String, DescriptorInfo>,
    public: PublicSettings,
    /// Changes with every write, and differs between collections.
    version: String,
}

#[derive(Serialize, ToSchema)]
struct DescriptorInfo {
    /// How many items have it.
    items: usize,
    extractor: Option<ExtractorSettings>,
    space: SpaceSettings,
    index: IndexInfo,
}

#[derive(Serialize, ToSchema)]
struct IndexInfo {
    state: IndexState,
    #[serde(flatten)]
    settings: IndexSettings,
}

/// Search is exact in either state. `ready` means that no rebuild is running or due.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum IndexState {
    Ready,
    Building,
}

#[derive(Serialize, ToSchema)]
pub struct CollectionList {
    collections: Vec<CollectionInfo>,
}

/// An `extractor` implies its tuned space, and fields of `space` override that. A `space` alone
/// makes a descriptor that users send themselves. With neither, it describes pictures.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct DescriptorRequest {
    extractor: Option<ExtractorSettings>,
    /// Any of the fields of `SpaceSettings`.
    space: Option<HashMap<String, Value>>,
    index: Option<IndexSettings>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct SettingsRequest {
    /// These three describe the descriptor named `default`, as in `DescriptorRequest`.
    extractor: Option<ExtractorSettings>,
    space: Option<HashMap<String, Value>>,
    index: Option<IndexSettings>,
    /// Further descriptors, by name. In a change, `null` removes one.
    descriptors: Option<HashMap<String, DescriptorRequest>>,
    public: Option<PublicSettings>,
}

impl From<Summary> for CollectionInfo {
    fn from(Summary { name, settings, items, holders, version, is_ready }: Summary) -> Self {
        let state = if is_ready { IndexState::Ready } else { IndexState::Building };
        let further = |(name, DescriptorSettings { extractor, space, index })| {
            let items = holders[&name];
            (
                name,
                DescriptorInfo {
                    items,
                    extractor,
                    space,
                    index: IndexInfo { state, settings: index },
                },
            )
        };
        let DescriptorSettings { extractor, space, index } = settings.default;
        Self {
            name,
            items,
            extractor,
            space,
            index: IndexInfo { state, settings: index },
            descriptors: settings.descriptors.into_iter().map(further).collect(),
            public: settings.public,
            version,
        }
    }
}

/// List the collections
#[utoipa::path(get, path = "/v1/collections", tag = "collections",
    responses((status = OK, description = "In order of name", body = CollectionList)))]
pub async fn list_collections(app: State) -> Result<Json<CollectionList>> {
    let collections = app.catalog.list().await?.into_iter().map(Into::into).collect();
    Ok(Json(CollectionList { collections }))
}

/// Create a collection
///
/// The same settings again succeed, and others give 409. Uploading a picture to a missing
/// collection also creates it.
#[utoipa::path(put, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    request_body = SettingsRequest,
    responses(
        (status = CREATED, description = "Created", body = CollectionInfo),
        (status = OK, description = "It already had these settings", body = CollectionInfo),
    ))]
pub async fn create_collection(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<(StatusCode, Json<CollectionInfo>)> {
    let services = &app.catalog.services;
    let (sent, _room) = app.upload_json::<Box<RawValue>>(request).await?;
    let existing = app.catalog.find(&path.collection).await?;
    let known = existing.as_ref().map(|collection| collection.generation().schema.clone());
    let settings = Settings::requested(sent.get(), known.as_ref().map(|schema| &schema.settings))?;
    services.load(settings.models()).await?;
    let models = services.models.clone();
    let build = move || {
        let schema = Schema::new(settings, &models)?;
        schema.check_extractors(None).map(|()| schema)
    };
    let schema = on_own_thread(build).await?;
    let (collection, is_new) = app.catalog.create(&path.collection, &schema).await?;
    if collection.generation().schema.settings != schema.settings {
        let name = path.collection;
        let message = format!(
            "`{name}` exists with other settings; change them with PATCH, or drop it first"
        );
        return Err(Error::new(Kind::Conflict, "collection_exists", message));
    }
    Ok((created_if(is_new), Json(collection.summary().into())))
}

/// Show a collection
#[utoipa::path(get, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = OK, description = "Its size, settings and state", body = CollectionInfo)))]
pub async fn get_collection(app: State, path: CollectionPath) -> Result<Json<CollectionInfo>> {
    Ok(Json(app.catalog.get(&path.collection).await?.summary().into()))
}

/// Change settings
///
/// It adds, changes or removes descriptors, and changes what is public. Indexes are rebuilt from
/// the stored descriptors before the answer. Until then searches use the old settings.
#[utoipa::path(patch, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    request_body = SettingsRequest, responses((status = OK, description = "Changed", body = CollectionInfo)))]
pub async fn change_collection(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<CollectionInfo>> {
    let (sent, _room) = app.upload_json::<Box<RawValue>>(request).await?;
    let collection = app.catalog.get(&path.collection).await?;
    // On a large collection the rebuild can outlast a proxy's patience, and should not be wasted
    // then.
    let change = async move {
        collection.change_settings(sent.get()).await?;
        Ok(Json(collection.summary().into()))
    };
    tokio::spawn(change).await.map_err(|error| Error::internal(error.to_string()))?
}

/// Drop a collection and its items
#[utoipa::path(delete, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = NO_CONTENT, description = "Dropped")))]
pub async fn drop_collection(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
) -> Result<StatusCode> {
    app.catalog.drop_collection(&path.collection).await.map(|()| StatusCode::NO_CONTENT)
}
