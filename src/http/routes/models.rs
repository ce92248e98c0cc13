use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use crate::extract::ModelStatus;
use crate::http::State;

#[derive(Serialize, ToSchema)]
pub struct ModelList {
    models: Vec<ModelStatus>,
}

/// How far is this server with each model?
///
/// A call that needs a model waits for it. Ask here meanwhile, to show the download's progress.
#[utoipa::path(get, path = "/v1/models", tag = "server",
    responses((status = OK, description = "Every model that an extractor may need", body = ModelList)))]
pub async fn list_models(app: State) -> Json<ModelList> {
    Json(ModelList { models: app.catalog.services.models.statuses() })
}
