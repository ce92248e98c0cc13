//! Many items in one streamed body.

mod lots;
mod pipeline;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use self::lots::{Lot, Lots, VectorRecord};
use self::pipeline::{BulkResult, Failure, Job};
use super::item::NewItem;
use super::upload::Target;
use crate::collection::{self, Catalog, Collection, DEFAULT, Replace, Services, check_id};
use crate::error::{Error, Result};
use crate::extract::Model;
use crate::http::body::{self, Media};
use crate::http::chunks::Chunks;
use crate::http::descriptor::{FileBytes, FileForm, Id};
use crate::http::form::Form;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::split::Splitter;
use crate::http::{State, progress};
use crate::metadata::{MergePatch, Metadata};
use crate::space::Descriptor;
use crate::store::Record;

/// Fewer items than this are not worth waking another thread for.
const SHARE: usize = 4;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BulkOptions {
    /// An item that replaces another keeps those of its descriptors that have no extractor, unless
    /// it gives them anew.
    keep_descriptors: Option<bool>,
}

/// Store many items
///
/// The body streams, with no limit on its total size. In a form each file's name is its id, unless
/// an `id` part comes just before it, and a `metadata` part applies to the files after it. The call
/// is not atomic: what was stored before a failure stays, and sending it again is safe. With
/// `Accept: application/x-ndjson`, progress lines come first.
#[utoipa::path(post, path = "/v1/collections/{collection}/items", tag = "items", params(CollectionPath, BulkOptions),
    request_body(content(
        (Vec<NewItem> = "application/json"), (String = "application/x-ndjson"), (FileForm = "multipart/form-data"),
        (FileBytes = "application/x-lookalike-vectors"))),
    responses((status = OK, description = "What was stored, and why the rest was not",
        content((BulkResult = "application/json"), (String = "application/x-ndjson")))))]
pub async fn add_items(
    app: State,
    path: CollectionPath,
    Params(options): Params<BulkOptions>,
    request: Request,
) -> Result<Response> {
    let is_streamed = progress::is_wanted(request.headers());
    let media = Media::of(request.headers())?;
    let target = Target::find(&app.catalog, path.collection).await?;
    let chunks = Chunks::streamed(request)?;
    let budget = &app.budgets.uploads;
    let lots = match media {
        Media::Json => lots::json_lots(chunks, Splitter::new(false), budget),
        Media::Ndjson => lots::json_lots(chunks, Splitter::new(true), budget),
        Media::Multipart(boundary) => lots::file_lots(Form::new(chunks, boundary), budget),
        Media::Vectors => lots::vector_lots(chunks, budget),
        Media::File => {
            return Err(needs_media(
                "application/x-ndjson, application/json or multipart/form-data",
            ));
        }
    };
    let lots = with_models(lots, app.catalog.services.clone(), target.schema.settings.models());
    let keeps = options.keep_descriptors == Some(true);
    let replace = if keeps { Replace::AllButOwnDescriptors } else { Replace::Everything };
    let upload = Upload { catalog: app.catalog.clone(), target, replace };
    run(app, upload, lots, is_streamed).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkEdit {
    id: Id,
    /// Merged as in RFC 7396: a `null` removes its field.
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>, required)]
    metadata: Box<RawValue>,
}

/// Edit the metadata of many items
///
/// It streams and is answered as a bulk upload is. No item is indexed again.
#[utoipa::path(patch, path = "/v1/collections/{collection}/items", tag = "items", params(CollectionPath),
    request_body(content((Vec<BulkEdit> = "application/json"), (String = "application/x-ndjson"))),
    responses((status = OK, description = "What was edited, and why the rest was not",
        content((BulkResult = "application/json"), (String = "application/x-ndjson")))))]
pub async fn edit_items(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let is_streamed = progress::is_wanted(request.headers());
    let splitter = match Media::of(request.headers())? {
        Media::Json => Splitter::new(false),
        Media::Ndjson => Splitter::new(true),
        _ => return Err(needs_media("application/x-ndjson or application/json")),
    };
    let collection = app.catalog.get(&path.collection).await?;
    let lots = lots::json_lots(Chunks::streamed(request)?, splitter, &app.budgets.uploads);
    run(app, Edit { collection }, lots, is_streamed).await
}

async fn run(app: State, job: impl Job, lots: Lots, is_streamed: bool) -> Result<Response> {
    let place = app.budgets.stream(1).await?;
    progress::long_call(is_streamed, |progress| async move {
        let _place = place;
        pipeline::run(job, lots, &app.catalog.services.pools.extract, &progress).await
    })
    .await
}

fn needs_media(types: &str) -> Error {
    Error::unsupported(format!("a bulk call needs a `Content-Type` of {types}"))
}

/// Holds back lots that may have files until the models are ready. Others need none.
fn with_models(lots: Lots, services: Arc<Services>, models: Vec<Model>) -> Lots {
    let has_file = |json: &Bytes| memchr::memmem::find(json, br#""file""#).is_some();
    let wait = lots.and_then(move |(lot, room)| {
        let services = services.clone();
        let mut missing = models.clone();
        missing.retain(|&model| !services.models.is_ready(model));
        async move {
            let may_have_files = || match &lot {
                Lot::Json(items) => items.iter().any(has_file),
                Lot::Vectors(_) => false,
                Lot::File { .. } => true,
            };
            if !missing.is_empty() && may_have_files() {
                services.load(missing).await?;
            }
            Ok((lot, room))
        }
    });
    wait.boxed()
}

struct Upload {
    catalog: Arc<Catalog>,
    target: Target,
    replace: Replace,
}

impl Job for Upload {
    type Change = Record;

    fn prepare(&self, lot: Lot) -> Vec<Result<Record, Failure>> {
        match lot {
            Lot::Json(items) => each_parsed(&items, |mut item: NewItem| {
                let no_id = || Error::invalid("invalid_id", "the item has no `id`").at("id");
                let id = item.id.take().ok_or_else(no_id)?;
                self.target.record(item.with_id(id.0)?)
            }),
            Lot::Vectors(records) => records.iter().map(|record| self.vector(record)).collect(),
            Lot::File { id, file, metadata } => {
                let metadata = metadata.as_deref().map(Metadata::parse).transpose();
                let record = metadata.and_then(|metadata| {
                    let metadata = metadata.unwrap_or_default();
                    let item = collection::NewItem {
                        id: id.clone(),
                        metadata,
                        file: Some(file),
                        ..Default::default()
                    };
                    self.target.record(item)
                });
                vec![record.map_err(|error| Failure { id: Some(id), error })]
            }
        }
    }

    fn id(record: &Record) -> &str {
        &record.item.id
    }

    async fn commit(&self, records: Vec<Record>) -> Result<Vec<Result<()>>> {
        let collection = self.target.collection(&self.catalog).await?;
        let outcomes = collection.put(records, self.replace).await?;
        Ok(outcomes.into_iter().map(|outcome| outcome.map(drop)).collect())
    }
}

impl Upload {
    fn vector(&self, VectorRecord { id, numbers }: &VectorRecord) -> Result<Record, Failure> {
        let id = str::from_utf8(id).map_err(|_| Failure {
            id: None,
            error: Error::invalid("invalid_id", "the id is not UTF-8").at("id"),
        })?;
        let vector = Descriptor::Vector(bytemuck::pod_collect_to_vec(numbers));
        let descriptors = [(DEFAULT.to_owned(), vector)].into();
        let item = collection::NewItem { id: id.into(), descriptors, ..Default::default() };
        self.target.record(item).map_err(|error| Failure { id: Some(id.into()), error })
    }
}

struct Edit {
    collection: Arc<Collection>,
}

impl Job for Edit {
    type Change = (String, MergePatch);

    fn prepare(&self, lot: Lot) -> Vec<Result<Self::Change, Failure>> {
        let Lot::Json(items) = lot else { unreachable!("edits come only as JSON") };
        each_parsed(&items, |BulkEdit { id: Id(id), metadata }| {
            check_id(&id)?;
            Ok((id, MergePatch::parse(metadata.get())?))
        })
    }

    fn id((id, _): &Self::Change) -> &str {
        id
    }

    async fn commit(&self, patches: Vec<Self::Change>) -> Result<Vec<Result<()>>> {
        self.collection.merge_each(patches).await
    }
}

/// A failure names its item, if that has an id that can be read.
fn each_parsed<T: DeserializeOwned, U: Send>(
    items: &[Bytes],
    prepare: impl Fn(T) -> Result<U> + Sync,
) -> Vec<Result<U, Failure>> {
    #[derive(Deserialize)]
    struct OnlyId {
        id: Id,
    }
    let one = |json: &Bytes| {
        body::parse(json).and_then(&prepare).map_err(|error| {
            let id = serde_json::from_slice(json).ok().map(|only: OnlyId| only.id.0);
            Failure { id, error }
        })
    };
    items.par_iter().with_min_len(SHARE).map(one).collect()
}
