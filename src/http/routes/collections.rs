use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::created_if;
use crate::collection::{Collection, IndexSettings, Settings, Setup};
use crate::error::{Error, Kind, Result};
use crate::extract::ExtractorSettings;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::{State, body};
use crate::space::SpaceSettings;

/// A collection, with every default filled in. It can be sent back as settings.
#[derive(Serialize, ToSchema)]
pub struct CollectionInfo {
    name: String,
    items: usize,
    /// `null` for a collection of raw descriptors.
    extractor: Option<ExtractorSettings>,
    space: SpaceSettings,
    index: IndexInfo,
}

#[derive(Serialize, ToSchema)]
struct IndexInfo {
    state: IndexState,
    bound: Option<crate::collection::BoundKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pivots: Option<usize>,
}

/// Search is exact in either state. `ready` means that no rebuild is running or due.
#[derive(Serialize, ToSchema)]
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
/// makes a collection of raw descriptors. With neither, the collection holds pictures.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct SettingsRequest {
    extractor: Option<ExtractorSettings>,
    /// Any of the fields of `SpaceSettings`.
    space: Option<std::collections::HashMap<String, Value>>,
    index: Option<IndexSettings>,
}

impl From<&Collection> for CollectionInfo {
    fn from(collection: &Collection) -> Self {
        let generation = collection.generation();
        let Settings { extractor, space, index: IndexSettings { bound, pivots } } =
            generation.setup.settings.clone();
        let state = if collection.is_ready() { IndexState::Ready } else { IndexState::Building };
        let index = IndexInfo { state, bound, pivots };
        Self { name: collection.name.clone(), items: generation.items(), extractor, space, index }
    }
}

/// List the collections
#[utoipa::path(get, path = "/v1/collections", tag = "collections",
    responses((status = OK, description = "In order of name", body = CollectionList)))]
pub async fn list_collections(app: State) -> Result<Json<CollectionList>> {
    let collections =
        app.catalog.list().await?.iter().map(|collection| (&**collection).into()).collect();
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
    let services = app.catalog.services.clone();
    let (sent, _room) = body::json(request, &app.budgets.uploads, &services.pools.extract).await?;
    let prepare = move || Setup::new(Settings::requested(sent)?, &services.models)?.prepared();
    let setup = app.catalog.services.pools.extract.run(prepare).await?;
    let (collection, new) = app.catalog.create(&path.collection, &setup).await?;
    if collection.generation().setup.settings != setup.settings {
        let message = format!(
            "`{}` exists with other settings; change them with PATCH, or drop it first",
            collection.name
        );
        return Err(Error::new(Kind::Conflict, "collection_exists", message));
    }
    Ok((created_if(new), Json((&*collection).into())))
}

/// Show a collection
#[utoipa::path(get, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    responses((status = OK, description = "Its size, settings and state", body = CollectionInfo)))]
pub async fn get_collection(app: State, path: CollectionPath) -> Result<Json<CollectionInfo>> {
    Ok(Json((&*app.catalog.get(&path.collection).await?).into()))
}

/// Change parameters of the space or index
///
/// The index is rebuilt from the stored descriptors before the answer. Until then searches use the
/// old settings.
#[utoipa::path(patch, path = "/v1/collections/{collection}", tag = "collections", params(CollectionPath),
    request_body = SettingsRequest, responses((status = OK, description = "Changed", body = CollectionInfo)))]
pub async fn change_collection(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Json<CollectionInfo>> {
    let collection = app.catalog.get(&path.collection).await?;
    let (sent, _room) =
        body::json(request, &app.budgets.uploads, &app.catalog.services.pools.extract).await?;
    // On a large collection the rebuild can outlast a proxy's patience, and should not be wasted
    // then.
    let change =
        async move { collection.change_settings(sent).await.map(|()| Json((&*collection).into())) };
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
