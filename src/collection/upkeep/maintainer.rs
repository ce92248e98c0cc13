//! The task that keeps a collection's segments few, indexed and saved. It sleeps until a new
//! generation or a deadline wakes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};
use tokio_util::task::TaskTracker;

use super::merge_policy::MergePolicy;
use super::{snapshot, train};
use crate::collection::generation::Generation;
use crate::collection::schema::{IndexKey, IndexSpec};
use crate::collection::segment::{LiveSegment, Storage};
use crate::collection::state::State;
use crate::error::{Error, Result};
use crate::store::Position;

const SNAPSHOT_EVERY: Duration = Duration::from_secs(5);
const SNAPSHOT_EVERY_WHILE_LOADING: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// A collection of at least this many items is reviewed once one in so many has changed.
const FEWEST_TO_REVIEW: usize = 256;
const CHANGED_ONE_IN: usize = 4;

pub struct Maintainer {
    state: Arc<State>,
    is_rebuilding: AtomicBool,
    saved: Mutex<Saved>,
    /// Jobs that have started on a pool, and may write to the folder.
    jobs: TaskTracker,
    failure: watch::Sender<Option<Error>>,
}

/// The newest snapshot.
#[derive(Clone, Copy)]
struct Saved {
    when: Instant,
    revision: u64,
    position: Option<Position>,
}

enum Task {
    Train(IndexKey),
    /// Try a new model for each index, then merge everything.
    Review,
    Merge(Vec<LiveSegment>),
    /// Bring each segment's table up to the index's model.
    Reindex(IndexKey),
}

impl Maintainer {
    pub fn new(state: Arc<State>) -> Self {
        let saved =
            Saved { when: Instant::now(), revision: 0, position: state.generation().position };
        Self {
            state,
            is_rebuilding: AtomicBool::new(false),
            saved: Mutex::new(saved),
            jobs: TaskTracker::new(),
            failure: watch::Sender::new(None),
        }
    }

    /// Whether no rebuild is running or due.
    pub fn is_idle(&self) -> bool {
        // A task raises the flag before it changes anything, so this order cannot miss one.
        self.next_task(false).is_none() && !self.is_rebuilding()
    }

    pub fn is_rebuilding(&self) -> bool {
        self.is_rebuilding.load(SeqCst)
    }

    /// The time since the last snapshot, if it lacks later commits.
    pub fn snapshot_age(&self) -> Duration {
        let Saved { when, position, .. } = *self.saved.lock();
        if position == self.state.generation().position { Duration::ZERO } else { when.elapsed() }
    }

    pub fn has_unsaved_changes(&self) -> bool {
        self.saved.lock().revision != *self.state.revision.borrow()
    }

    /// Waits until searches through some indexes prune as far as they can.
    pub async fn wait_for(&self, specs: &[Arc<IndexSpec>]) -> Result<()> {
        let mut revisions = self.state.revision.subscribe();
        let mut failures = self.failure.subscribe();
        while !specs.iter().all(|spec| is_indexed(&self.state.generation(), spec)) {
            tokio::select! {
                _ = revisions.changed() => {}
                _ = failures.changed() => Option::clone(&failures.borrow()).map_or(Ok(()), Err)?,
                () = self.state.closed.cancelled() => return Err(self.state.replaced()),
            }
        }
        Ok(())
    }

    /// Waits for the job that was running when the collection was closed.
    pub async fn finished(&self) {
        self.jobs.close();
        self.jobs.wait().await;
    }

    pub async fn run(self: Arc<Self>) {
        let mut revisions = self.state.revision.subscribe();
        loop {
            revisions.mark_unchanged();
            let now = Instant::now();
            let loading_until = self.state.activity.lock().loading_until(now);
            let is_loading = loading_until.is_some();
            let snapshot_due = self.snapshot_due(is_loading);
            let has_task = self.next_task(is_loading).is_some();
            if has_task || snapshot_due.is_some_and(|due| due <= now) {
                self.is_rebuilding.store(has_task, SeqCst);
                let result = self.on_pool(is_loading).await;
                self.is_rebuilding.store(false, SeqCst);
                if let Err(error) = result {
                    let collection = &self.state.name;
                    tracing::warn!(collection, %error, "upkeep failed, and will be tried again");
                    self.failure.send_replace(Some(error));
                    sleep(RETRY_AFTER).await;
                }
                continue;
            }
            let alarm = [loading_until, snapshot_due].into_iter().flatten().min();
            tokio::select! {
                _ = revisions.changed() => {}
                () = sleep_until(alarm.unwrap_or(now).into()), if alarm.is_some() => {}
            }
        }
    }

    /// A job that is still queued neither keeps a closed collection in memory nor starts.
    async fn on_pool(self: &Arc<Self>, is_loading: bool) -> Result<()> {
        let this = Arc::downgrade(self);
        let job = move || {
            let Some(this) = this.upgrade() else { return Ok(()) };
            let _running = this.jobs.token();
            if this.state.closed.is_cancelled() { Ok(()) } else { this.step(is_loading) }
        };
        self.state.services.pools.rebuild.run(job).await
    }

    fn snapshot_due(&self, is_loading: bool) -> Option<Instant> {
        let every = if is_loading { SNAPSHOT_EVERY_WHILE_LOADING } else { SNAPSHOT_EVERY };
        self.has_unsaved_changes().then(|| self.saved.lock().when + every)
    }

    /// Performs a task. The snapshot follows the last task in a row, so that a restart does not
    /// repeat them.
    fn step(&self, is_loading: bool) -> Result<()> {
        if let Some(task) = self.next_task(is_loading) {
            self.is_rebuilding.store(true, SeqCst);
            metrics::counter!("lookalike_rebuilds_total").increment(1);
            let result = self.perform(task);
            self.state.folder.sweep();
            result?;
            if is_loading || self.next_task(false).is_some() {
                return Ok(());
            }
        }
        self.save()?;
        crate::memory::release();
        Ok(())
    }

    /// Writes a snapshot of the current generation. It blocks.
    pub fn save(&self) -> Result<()> {
        let State { folder, uuid, activity, revision, .. } = &*self.state;
        let revision = *revision.borrow();
        let generation = self.state.generation();
        let churn = activity.lock().churn;
        snapshot::save(folder, *uuid, &generation, churn)?;
        *self.saved.lock() =
            Saved { when: Instant::now(), revision, position: generation.position };
        folder.sweep();
        Ok(())
    }

    fn next_task(&self, is_loading: bool) -> Option<Task> {
        let generation = self.state.generation();
        let items = generation.items();
        let churn = self.state.activity.lock().churn;
        if !is_loading && items >= FEWEST_TO_REVIEW && CHANGED_ONE_IN * churn >= items {
            return Some(Task::Review);
        }
        let Generation { segments, indexes, .. } = &*generation;
        let waits = |index| is_loading && train::can_wait(&generation, index);
        if let Some(index) =
            indexes.iter().find(|index| train::is_due(&generation, index) && !waits(index))
        {
            return Some(Task::Train(index.spec.key));
        }
        let policy = if is_loading { MergePolicy::DuringBulkLoad } else { MergePolicy::AtRest };
        if let Some(inputs) = policy.choose(segments) {
            return Some(Task::Merge(inputs));
        }
        let stale = indexes.iter().find(|index| segments.iter().any(|live| live.is_stale(index)));
        stale.map(|index| Task::Reindex(index.spec.key))
    }

    fn perform(&self, task: Task) -> Result<()> {
        let state = &*self.state;
        let generation = state.generation();
        let storage = Storage::Folder(&state.folder);
        let started = Instant::now();
        match task {
            Task::Train(key) => {
                let Some(index) = generation.index(key) else { return Ok(()) };
                if let Some(trained) = train::train(&generation, index, &state.folder)? {
                    state.advance(|generation| generation.update_index(trained));
                    tracing::debug!(collection = state.name, took = ?started.elapsed(), "trained");
                }
            }
            Task::Review => {
                let churn = state.activity.lock().churn;
                for index in &generation.indexes {
                    self.perform(Task::Train(index.spec.key))?;
                }
                if let Some(inputs) = MergePolicy::Everything.choose(&state.generation().segments) {
                    self.perform(Task::Merge(inputs))?;
                }
                state.activity.lock().churn -= churn;
            }
            Task::Merge(inputs) => {
                let merged = state.builder(&generation, storage).merge(&inputs)?;
                let rows = merged.live;
                state.advance(|generation| generation.replace(&inputs, merged));
                tracing::debug!(collection = state.name, rows, took = ?started.elapsed(), "merged");
            }
            Task::Reindex(key) => {
                let Some(index) = generation.index(key) else { return Ok(()) };
                for live in generation.segments.iter().filter(|live| live.is_stale(index)) {
                    if let Some(table) = storage.reindex(live, index)? {
                        state.advance(|generation| generation.attach(live, table));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether searches through an index prune as far as they can. Unlike an idle maintainer, this also
/// comes about under heavy writes.
fn is_indexed(generation: &Generation, spec: &IndexSpec) -> bool {
    let Some(index) = generation.index(spec.key) else { return true };
    let mut segments = generation.segments.iter();
    let all_have_models =
        !segments.clone().any(|live| live.lacks_table(spec, |table| table.model().is_some()));
    let is_settled =
        !train::is_due(generation, index) && !segments.any(|live| live.is_stale(index));
    all_have_models || is_settled
}
