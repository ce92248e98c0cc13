//! Snapshots and exports.

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, TryStreamExt, stream};

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};
use tracing::Instrument;

use super::collections::CollectionInfo;
use super::created_if;
use super::item::Exported;
use crate::collection::{Schema, archive};
use crate::error::{Error, Result};
use crate::http::State;
use crate::http::chunks::Chunks;
use crate::http::descriptor::FileBytes;
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::progress::{self, NDJSON};

use crate::store::Record;

/// A transfer holds a page of items in a few forms, so it counts as this many streams.
const PLACES: u32 = 4;

/// Write a local snapshot now
///
/// The server does this by itself. A local snapshot only shortens the next start; the database is
/// the record.
#[utoipa::path(post, path = "/v1/collections/{collection}/snapshot", tag = "transfer", params(CollectionPath),
    responses((status = OK, description = "Written", body = CollectionInfo)))]
pub async fn write_snapshot(app: State, path: CollectionPath) -> Result<Json<CollectionInfo>> {
    let collection = app.catalog.get(&path.collection).await?;
    collection.snapshot().await.map(|()| Json(collection.summary().into()))
}

/// Download a complete snapshot
///
/// It holds the settings, items and thumbnails as of one commit, and restores on any server.
#[utoipa::path(get, path = "/v1/collections/{collection}/snapshot", tag = "transfer", params(CollectionPath),
    responses((status = OK, description = "The snapshot", body = FileBytes, content_type = "application/octet-stream")))]
pub async fn download_snapshot(
    app: State,
    path: CollectionPath,
    method: Method,
) -> Result<Response> {
    let collection = app.catalog.get(&path.collection).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{}.snapshot\"", path.collection),
        ),
    ];
    if method == Method::HEAD {
        // A body of unknown length, since only writing the archive would tell.
        return Ok((headers, Body::from_stream(stream::empty::<Result<Vec<u8>>>())).into_response());
    }
    let place = app.budgets.stream(PLACES).await?;
    let file = archive(&collection).await?;
    let length = [(header::CONTENT_LENGTH, file.metadata()?.len().to_string())];
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20);
    Ok((headers, length, download(chunks.err_into(), place)).into_response())
}

/// A failure halfway can only break the connection, so it is logged here.
fn download<T: Into<bytes::Bytes>>(
    chunks: impl Stream<Item = Result<T>> + Send + 'static,
    place: OwnedSemaphorePermit,
) -> Body {
    let request = tracing::Span::current();
    Body::from_stream(chunks.inspect_err(move |error| {
        let _place = &place;
        tracing::warn!(parent: &request, %error, "a download broke off");
    }))
}

/// Restore from a snapshot
///
/// The collection is created or replaced at once, after the whole snapshot has been checked.
#[utoipa::path(put, path = "/v1/collections/{collection}/snapshot", tag = "transfer", params(CollectionPath),
    request_body(content = FileBytes, content_type = "application/octet-stream"),
    responses(
        (status = CREATED, description = "Created", body = CollectionInfo),
        (status = OK, description = "Replaced", body = CollectionInfo),
    ))]
pub async fn restore_snapshot(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<(StatusCode, Json<CollectionInfo>)> {
    let (chunks, place) = (Chunks::streamed(request)?, app.budgets.stream(PLACES).await?);
    let chunks = stream::try_unfold(chunks, async |mut chunks| {
        Ok::<_, std::io::Error>(
            chunks.next().await.map_err(std::io::Error::other)?.map(|chunk| (chunk, chunks)),
        )
    });
    let archive = SyncIoBridge::new(StreamReader::new(Box::pin(chunks)));
    // As a task it outlives a client that leaves, and discards what it has staged.
    let restore = async move {
        let _place = place;
        let new = app.catalog.restore(&path.collection, archive).await?;
        Ok((created_if(new), Json(app.catalog.get(&path.collection).await?.summary().into())))
    };
    tokio::spawn(restore.in_current_span())
        .await
        .map_err(|error| Error::internal(error.to_string()))?
}

/// Export every item
///
/// One line for each item, in id order, as a bulk upload takes them. Writes made meanwhile may or
/// may not be included.
#[utoipa::path(get, path = "/v1/collections/{collection}/export", tag = "transfer", params(CollectionPath),
    responses((status = OK, description = "The items", body = String, content_type = "application/x-ndjson")))]
pub async fn export_items(app: State, path: CollectionPath) -> Result<Response> {
    let (collection, services) =
        (app.catalog.get(&path.collection).await?, app.catalog.services.clone());
    let place = app.budgets.stream(PLACES).await?;
    let next = move |after: String| {
        let (collection, services) = (collection.clone(), services.clone());
        async move {
            let records = services.store.records_after(collection.uuid(), &after).await?;
            let Some(last) = records.last().map(|record| record.item.id.clone()) else {
                return Ok(None);
            };
            let write = move || lines(&collection.generation().schema, records);
            services.pools.extract.run(write).await.map(|lines| Some((lines, last)))
        }
    };
    Ok(([(header::CONTENT_TYPE, NDJSON)], download(stream::try_unfold(String::new(), next), place))
        .into_response())
}

fn lines(schema: &Schema, records: Vec<Record>) -> Result<Vec<u8>> {
    let line = |record| Exported::new(record, schema).map(|item| progress::line(&item));
    Ok(records.into_iter().map(line).collect::<Result<Vec<_>>>()?.concat())
}
