//! Many items in one streamed body. Reading, extracting and committing run side by side.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::upload::{NewItem, Target};
use crate::collection::{Content, Metadata};
use crate::error::{Error, Kind, Result};
use crate::http::body::{self, Media};
use crate::http::budget::{BodyBudget, Reservation};
use crate::http::chunks::Chunks;
use crate::http::descriptor::FileForm;
use crate::http::error::ErrorBody;
use crate::http::form::{self, Form};
use crate::http::params::{CollectionPath, Nothing, Params};
use crate::http::progress::{self, Reporter};
use crate::http::split::Splitter;
use crate::http::{App, State};
use crate::store::Record;

/// Failures past this many are counted but not listed.
const MAX_LISTED: usize = 10_000;
/// Lots that may wait for the commit before theirs, and then share one.
const LOTS_A_COMMIT: usize = 64;
/// What an item's record or failure takes, however short its text.
const ITEM_BYTES: usize = 256;

#[derive(Default, Serialize, ToSchema)]
pub struct BulkResult {
    stored: usize,
    failed: usize,
    /// The first 10,000 failures.
    errors: Vec<ItemError>,
}

#[derive(Serialize, ToSchema)]
struct ItemError {
    /// The item's place in the body, from 0.
    index: usize,
    id: Option<String>,
    #[serde(flatten)]
    error: ErrorBody,
}

/// The items that arrived together.
enum Lot {
    Json(Vec<Bytes>),
    File { id: String, file: Bytes, metadata: Option<String> },
}

type Lots = BoxStream<'static, Result<(Lot, Reservation)>>;
type Label = (usize, String);
type Outcome = Result<Record, (Option<String>, Error)>;

/// Store many items
///
/// The body streams, with no limit on its total size. In a form each file's name is its id, unless
/// an `id` part comes just before it, and a `metadata` part applies to the files after it. The call
/// is not atomic: what was stored before a failure stays, and sending it again is safe. With
/// `Accept: application/x-ndjson`, progress lines come first.
#[utoipa::path(post, path = "/v1/collections/{collection}/items", tag = "items", params(CollectionPath),
    request_body(content(
        (Vec<NewItem> = "application/json"), (String = "application/x-ndjson"), (FileForm = "multipart/form-data"))),
    responses((status = OK, description = "What was stored, and why the rest was not",
        content((BulkResult = "application/json"), (String = "application/x-ndjson")))))]
pub async fn add_items(
    app: State,
    path: CollectionPath,
    _: Params<Nothing>,
    request: Request,
) -> Result<Response> {
    let (streamed, media) = (progress::is_wanted(request.headers()), Media::of(request.headers())?);
    let (target, budget) =
        (Arc::new(Target::find(&app.catalog, path.collection).await?), &app.budgets.uploads);
    let chunks = Chunks::streamed(request)?;
    let lots = match media {
        Media::Json | Media::Ndjson => {
            json_lots(chunks, Splitter::new(matches!(media, Media::Ndjson)), budget)
        }
        Media::Multipart(boundary) => file_lots(Form::new(chunks, boundary), budget),
        Media::File => {
            let types = "application/x-ndjson, application/json or multipart/form-data";
            return Err(Error::unsupported(format!(
                "a bulk upload needs a `Content-Type` of {types}"
            )));
        }
    };
    let place = app.budgets.stream(1).await?;
    progress::long_call(streamed, |reporter| async move {
        let _place = place;
        store(app.0, target, lots, reporter).await
    })
    .await
}

async fn store(
    app: Arc<App>,
    target: Arc<Target>,
    lots: Lots,
    reporter: Arc<Reporter>,
) -> Result<BulkResult> {
    let pool = &app.catalog.services.pools.extract;
    let (sender, mut receiver) = mpsc::channel(LOTS_A_COMMIT);
    let extract = async {
        let sender = sender;
        let each = |lot: Result<(Lot, Reservation)>| {
            let target = target.clone();
            pool.run(move || lot.map(|(lot, room)| lot.extract(&target, room)))
        };
        let mut extracted = lots.map(each).buffered(2 * pool.threads() + 1);
        while let Some(lot) = extracted.try_next().await? {
            if sender.send(lot).await.is_err() {
                break;
            }
        }
        Ok::<_, Error>(())
    };
    let mut result = BulkResult::default();
    let commit = async {
        let mut lots = vec![];
        while receiver.recv_many(&mut lots, LOTS_A_COMMIT).await > 0 {
            let (outcomes, _rooms): (Vec<_>, Vec<_>) = lots.drain(..).unzip();
            let (places, records) = result.sort_out(outcomes.into_iter().flatten())?;
            if !records.is_empty() {
                let outcomes = target.collection(&app.catalog).await?.put(records).await?;
                for ((index, id), outcome) in places.into_iter().zip(outcomes) {
                    match outcome {
                        Ok(_) => result.stored += 1,
                        Err(error) => result.fail(index, Some(id), error),
                    }
                }
            }
            reporter.report(result.stored + result.failed, 0)?;
        }
        Ok(())
    };
    // A broken body still lets the items before the break be stored. A failed commit stops
    // everything.
    let ended = tokio::try_join!(async { Ok::<_, Error>(extract.await) }, commit)
        .and_then(|(read, ())| read);
    result.errors.sort_by_key(|error| error.index);
    match ended {
        Ok(()) => Ok(result),
        Err(error) if result.stored == 0 => Err(error),
        Err(error) => Err(Error {
            message: format!("{error} ({} items were stored before that)", result.stored),
            ..error
        }),
    }
}

impl BulkResult {
    /// Lists the failures, and returns the records with the index and id of each.
    fn sort_out(
        &mut self,
        outcomes: impl Iterator<Item = Outcome>,
    ) -> Result<(Vec<Label>, Vec<Record>)> {
        let mut records = vec![];
        for (index, outcome) in (self.stored + self.failed..).zip(outcomes) {
            match outcome {
                Ok(record) => records.push(((index, record.item.id.clone()), record)),
                Err((_, error)) if error.kind == Kind::NotFound => return Err(error),
                Err((id, error)) => self.fail(index, id, error),
            }
        }
        Ok(records.into_iter().unzip())
    }

    fn fail(&mut self, index: usize, id: Option<String>, error: Error) {
        self.failed += 1;
        if self.errors.len() < MAX_LISTED {
            self.errors.push(ItemError {
                index,
                id: id.map(|id| id.chars().take(1024).collect()),
                error: error.into(),
            });
        }
    }
}

impl Lot {
    /// Records are about as large as their JSON, so that keeps its room until it is committed.
    fn extract(self, target: &Target, room: Reservation) -> (Vec<Outcome>, Option<Reservation>) {
        match self {
            Self::Json(items) => (
                items.par_iter().with_min_len(4).map(|json| from_json(target, json)).collect(),
                Some(room),
            ),
            Self::File { id, file, metadata } => {
                let metadata =
                    metadata.map_or_else(|| Ok(Metadata::default()), |text| Metadata::parse(&text));
                let record = metadata
                    .and_then(|metadata| target.record(id.clone(), Content::File(file), metadata));
                (vec![record.map_err(|error| (Some(id), error))], None)
            }
        }
    }
}

fn from_json(target: &Target, json: &[u8]) -> Outcome {
    #[derive(Deserialize)]
    struct OnlyId {
        id: String,
    }
    let record = body::parse(json).and_then(|mut item: NewItem| {
        let id = item
            .id
            .take()
            .ok_or_else(|| Error::invalid("invalid_id", "the item has no `id`").at("id"))?;
        item.into_parts().and_then(|(content, metadata)| target.record(id, content, metadata))
    });
    record.map_err(|error| (serde_json::from_slice(json).ok().map(|only: OnlyId| only.id), error))
}

fn json_lots(chunks: Chunks, splitter: Splitter, budget: &BodyBudget) -> Lots {
    let next = async |reading: Option<(Chunks, Splitter, Reservation)>| {
        let Some((mut chunks, mut splitter, mut room)) = reading else { return Ok(None) };
        loop {
            let chunk = chunks.next().await?;
            let items = match &chunk {
                Some(chunk) => splitter.push(chunk)?,
                None => splitter.finish()?,
            };
            let cost = |item: &Bytes| {
                room.check(item.len())?;
                Ok(2 * item.len() + ITEM_BYTES + room.parsing_cost(item)?)
            };
            let needed = items.iter().map(cost).sum::<Result<usize>>()?;
            room.cover(needed + splitter.pending()).await?;
            if chunk.is_none() || !items.is_empty() {
                chunks.renew();
                let lot = (Lot::Json(items), room.take());
                return Ok(Some((lot, chunk.map(|_| (chunks, splitter, room)))));
            }
            room.check(splitter.pending())?;
        }
    };
    stream::try_unfold(Some((chunks, splitter, budget.reservation())), next).boxed()
}

fn file_lots(parts: Form, budget: &BodyBudget) -> Lots {
    stream::try_unfold(
        (parts, budget.reservation(), None),
        async |(mut parts, mut room, mut metadata)| {
            let lot = next_file(&mut parts, &mut room, &mut metadata).await?;
            Ok(lot.map(|lot| ((lot, room.take()), (parts, room, metadata))))
        },
    )
    .boxed()
}

async fn next_file(
    parts: &mut Form,
    room: &mut Reservation,
    metadata: &mut Option<String>,
) -> Result<Option<Lot>> {
    let (mut id, mut unused) = (None, None);
    let invalid =
        |name: &str, message: &str| form::invalid(format!("the part {name:?} {message}")).at(name);
    while let Some(part) = parts.next_part(room).await? {
        match (part.name.as_str(), part.file_name.clone()) {
            ("metadata", _) => (*metadata, unused) = (Some(part.text()?), Some("metadata")),
            ("id", None) => (id, unused) = (Some(part.text()?), Some("id")),
            (name, file_name) => {
                let id = id
                    .or(file_name)
                    .ok_or_else(|| invalid(name, "has no file name to use as an id"))?;
                parts.renew();
                return Ok(Some(Lot::File { id, file: part.bytes, metadata: metadata.clone() }));
            }
        }
    }
    unused.map_or(Ok(None), |name| {
        Err(invalid(name, "applies to files after it, so it must come before them"))
    })
}
