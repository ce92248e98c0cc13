//! The one write path. Requests queue for the collection's writer task, which no dropped request
//! can cancel. It takes the log's lock, catches up, decides what each request changes, commits them
//! together, applies them, and answers.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::applier::{Applied, Applier};
use super::draft::{Decided, Draft};
use super::follower::Follower;
use crate::error::{Error, Result};
use crate::pool::on_own_thread;
use crate::store::Transaction;

/// Requests that may wait for it.
const QUEUE: usize = 4096;
/// Requests stop joining a commit once it is this large.
const COMMIT_BYTES: usize = 16 << 20;

pub struct Writer {
    applier: Arc<Applier>,
    requests: mpsc::Sender<Request>,
}

/// Where in a commit an edit may stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    /// Anywhere. It adds about this many bytes.
    Any(usize),
    /// It searches the generation, which must have every earlier edit. That may take long.
    First,
    /// It changes the schema, under which every later edit is decided.
    Alone,
}

struct Request {
    edit: Edit,
    turn: Turn,
    done: oneshot::Sender<Result<()>>,
}

type Edit = Box<dyn FnOnce(&mut Draft) + Send>;

impl Writer {
    /// The writer, and its task.
    pub fn new(applier: Arc<Applier>, follower: Follower) -> (Self, impl Future<Output = ()>) {
        let (requests, queue) = mpsc::channel(QUEUE);
        let committer = Committer { applier: applier.clone(), follower, is_in_doubt: true };
        (Self { applier, requests }, committer.run(Batches { queue, held: None }))
    }

    /// Returns what `edit` does, once what it has drafted is durable and applied.
    pub async fn edit<T: Send + 'static>(
        &self,
        turn: Turn,
        edit: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let replaced = || self.applier.state.replaced();
        let (decided, outcome) = oneshot::channel();
        let (done, committed) = oneshot::channel();
        let edit = Box::new(|draft: &mut Draft| drop(decided.send(edit(draft))));
        self.requests.send(Request { edit, turn, done }).await.map_err(|_| replaced())?;
        committed.await.map_err(|_| replaced())??;
        outcome.await.map_err(|_| replaced())?
    }
}

/// Gathers the requests that can share a commit.
struct Batches {
    queue: mpsc::Receiver<Request>,
    /// A request that has to open the next commit.
    held: Option<Request>,
}

impl Batches {
    async fn next(&mut self) -> Option<Vec<Request>> {
        let first = match self.held.take() {
            Some(request) => request,
            None => self.queue.recv().await?,
        };
        let mut size = match first.turn {
            Turn::Any(size) => size,
            Turn::First => 0,
            Turn::Alone => COMMIT_BYTES,
        };
        let mut batch = vec![first];
        while size < COMMIT_BYTES
            && let Ok(request) = self.queue.try_recv()
        {
            let Turn::Any(more) = request.turn else {
                self.held = Some(request);
                break;
            };
            size += more;
            batch.push(request);
        }
        Some(batch)
    }
}

struct Committer {
    applier: Arc<Applier>,
    follower: Follower,
    /// Whether the log may hold commits that the generation lacks, though nobody else writes to it.
    is_in_doubt: bool,
}

impl Committer {
    async fn run(mut self, mut batches: Batches) {
        let closed = self.applier.state.closed.clone();
        while let Some(Some(batch)) = closed.run_until_cancelled(batches.next()).await {
            let may_be_slow = batch[0].turn == Turn::First;
            let (edits, waiters): (_, Vec<_>) =
                batch.into_iter().map(|own| (own.edit, own.done)).unzip();
            let result = if self.applier.state.services.store.is_shared() {
                self.write_under_lock(edits, may_be_slow).await
            } else {
                self.write_alone(edits, may_be_slow).await
            };
            self.is_in_doubt = result.is_err();
            for waiter in waiters {
                waiter.send(result.clone()).ok();
            }
            self.applier.merge_small_segments().await;
        }
    }

    /// Other replicas write too, so it decides while it holds the log's lock.
    async fn write_under_lock(&self, edits: Vec<Edit>, may_be_slow: bool) -> Result<()> {
        // A long catch-up is waited out here, where it holds up no other replica's writes.
        drop(self.applier.turn.lock().await);
        let transaction = self.begin().await?;
        let _turn = self.applier.turn.lock().await;
        if !self.is_at(&*transaction) {
            self.applier.catch_up().await?;
        }
        let Some(decided) = self.decide(edits, may_be_slow).await? else { return Ok(()) };
        self.commit(transaction, decided).await
    }

    /// Nobody else writes to this collection, and the lock is that of the whole database. So it
    /// decides first, and holds up other collections only while it commits.
    async fn write_alone(&self, edits: Vec<Edit>, may_be_slow: bool) -> Result<()> {
        let _turn = self.applier.turn.lock().await;
        if self.is_in_doubt {
            self.applier.catch_up().await?;
        }
        let Some(decided) = self.decide(edits, may_be_slow).await? else { return Ok(()) };
        let transaction = self.begin().await?;
        if !self.is_at(&*transaction) {
            let message = "another program has changed the database; send the request again";
            return Err(Error::unavailable("database_changed", message));
        }
        self.commit(transaction, decided).await
    }

    async fn begin(&self) -> Result<Box<dyn Transaction>> {
        let state = &self.applier.state;
        state.services.store.begin(state.uuid).await?.ok_or_else(|| state.replaced())
    }

    fn is_at(&self, transaction: &dyn Transaction) -> bool {
        self.applier.state.generation().position == Some(transaction.head().position)
    }

    async fn decide(&self, edits: Vec<Edit>, may_be_slow: bool) -> Result<Option<Decided>> {
        let state = &self.applier.state;
        let mut draft = Draft::new(state.generation());
        let decide = move || {
            edits.into_iter().for_each(|edit| edit(&mut draft));
            Ok(draft.finish())
        };
        if may_be_slow {
            on_own_thread(decide).await
        } else {
            state.services.pools.write.run(decide).await
        }
    }

    /// Builds the commit's segment while the database syncs.
    async fn commit(&self, transaction: Box<dyn Transaction>, decided: Decided) -> Result<()> {
        let Decided { changes, schema, has_known_ids } = decided;
        let base = self.applier.state.generation();
        let removed = changes.removed.clone();
        let changes = Arc::new(changes);
        let example = changes.put.first().map(|record| &record.item).or(changes.edited.first());
        let pool = self.applier.pool_for(&base, example, changes.put.len() + changes.edited.len());
        let applier = self.applier.clone();
        let indexed = changes.clone();
        let index = pool.run(move || {
            let items = indexed.put.iter().map(|record| &record.item).chain(&indexed.edited);
            applier.new_segment(&base, items.collect(), has_known_ids)
        });
        match tokio::join!(transaction.commit(changes), index) {
            (Ok(position), Ok(segment)) => {
                let segments = Vec::from_iter(segment);
                self.applier
                    .apply(Applied { position, schema, reset: false, removed, segments })
                    .await
            }
            (Err(error), _) | (_, Err(error)) => {
                // A commit that reports failure may still have happened, so only the database can
                // say what to apply.
                self.follower.nudge();
                Err(error)
            }
        }
    }
}
