//! Reads, prepares and commits lots side by side, and keeps count of what became of each item.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::lots::{Lot, Lots};
use crate::cancel::Progress;
use crate::error::{Error, Kind, Result};
use crate::http::budget::Reservation;
use crate::http::error::ErrorBody;
use crate::pool::ThreadPool;

/// Failures past this many are counted but not listed.
const MAX_LISTED: usize = 10_000;
const MAX_LISTED_ID: usize = 1024;
/// Lots that may wait for the commit before theirs, and then share one.
const LOTS_A_COMMIT: usize = 64;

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

pub struct Failure {
    pub id: Option<String>,
    pub error: Error,
}

/// What a bulk call does with each item.
pub trait Job: Send + Sync + 'static {
    /// An item that is ready to be committed.
    type Change: Send + 'static;

    /// Runs on a thread of the pool.
    fn prepare(&self, lot: Lot) -> Vec<Result<Self::Change, Failure>>;

    fn id(change: &Self::Change) -> &str;

    /// Says of each change why it was not made, if so.
    fn commit(
        &self,
        changes: Vec<Self::Change>,
    ) -> impl Future<Output = Result<Vec<Result<()>>>> + Send;
}

pub async fn run<J: Job>(
    job: J,
    lots: Lots,
    pool: &ThreadPool,
    progress: &Progress,
) -> Result<BulkResult> {
    let job = Arc::new(job);
    let (sender, mut receiver) = mpsc::channel(LOTS_A_COMMIT);
    let prepare = async {
        let sender = sender;
        let each = |lot: Result<(Lot, Reservation)>| {
            let job = job.clone();
            pool.run(move || {
                let (lot, room) = lot?;
                // Changes are about as large as their text, so that keeps its room until the
                // commit.
                let keeps_room = !matches!(lot, Lot::File { .. });
                Ok((job.prepare(lot), keeps_room.then_some(room)))
            })
        };
        let mut prepared = lots.map(each).buffered(2 * pool.threads() + 1);
        while let Some(lot) = prepared.try_next().await? {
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
            let (prepared, _rooms): (Vec<_>, Vec<_>) = lots.drain(..).unzip();
            result.commit(&*job, prepared.into_iter().flatten().collect()).await?;
            progress.report(result.stored + result.failed, 0)?;
        }
        Ok::<_, Error>(())
    };
    // A broken body still lets the items before the break be stored. A failed commit stops
    // everything.
    let ended = tokio::try_join!(async { Ok(prepare.await) }, commit).and_then(|(read, ())| read);
    result.errors.sort_by_key(|error| error.index);
    match ended {
        Ok(()) => Ok(result),
        Err(error) if result.stored == 0 => Err(error),
        Err(error) => {
            let message = format!("{error} ({} items were stored before that)", result.stored);
            Err(Error { message, ..error })
        }
    }
}

impl BulkResult {
    async fn commit<J: Job>(
        &mut self,
        job: &J,
        prepared: Vec<Result<J::Change, Failure>>,
    ) -> Result<()> {
        let mut changes = vec![];
        let mut labels = vec![];
        for (index, outcome) in (self.stored + self.failed..).zip(prepared) {
            match outcome {
                Ok(change) => {
                    labels.push((index, J::id(&change).to_owned()));
                    changes.push(change);
                }
                // The collection is missing, which is no fault of the item's.
                Err(Failure { error, .. }) if error.kind == Kind::NotFound => return Err(error),
                Err(failure) => self.fail(index, failure),
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        for ((index, id), outcome) in labels.into_iter().zip(job.commit(changes).await?) {
            match outcome {
                Ok(()) => self.stored += 1,
                Err(error) => self.fail(index, Failure { id: Some(id), error }),
            }
        }
        Ok(())
    }

    fn fail(&mut self, index: usize, Failure { id, error }: Failure) {
        self.failed += 1;
        if self.errors.len() < MAX_LISTED {
            let id = id.map(|id| id.chars().take(MAX_LISTED_ID).collect());
            self.errors.push(ItemError { index, id, error: error.into() });
        }
    }
}
