//! An open collection: its current generation, and the tasks that make the next.

mod edits;
mod fingerprints;
mod reconfigure;
mod summary;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use self::fingerprints::FingerprintFiller;
pub use self::summary::Summary;
use super::duplicates::Previews;
use super::generation::Generation;
use super::schema::{IndexSpec, Schema};
use super::search::Query;
use super::segment::{Index, Storage};
use super::services::Services;
use super::state::State;
use super::upkeep::Maintainer;
use super::upkeep::snapshot::{self, Loaded};
use super::write::{Applier, Follower, Writer};
use crate::error::Result;
use crate::pool::on_own_thread;
use crate::store::Head;
use crate::store::folder::Folder;

pub struct Collection {
    pub(super) state: Arc<State>,
    pub(super) writer: Writer,
    pub(super) follower: Follower,
    pub(super) maintainer: Arc<Maintainer>,
    fingerprints: FingerprintFiller,
    /// Held while tables that a search lacks are built, so that a crowd builds them once.
    building_tables: Arc<tokio::sync::Mutex<()>>,
    /// The writer and the follower.
    tasks: TaskTracker,
}

impl Collection {
    /// Maps its snapshot. It catches up with the database in the background.
    pub(super) async fn open(
        services: &Arc<Services>,
        head: Head,
        closed: CancellationToken,
    ) -> Result<Self> {
        let own = services.clone();
        let load = move || {
            let Head { name, uuid, definition, .. } = head;
            let folder = Folder::new(own.snapshots.join(uuid.to_string()));
            let Loaded { generation, churn } = match snapshot::load(&folder, uuid, &own)? {
                Some(loaded) => loaded,
                None => {
                    let schema = Arc::new(Schema::stored(&definition, &own.models)?);
                    Loaded { generation: Generation::empty(schema), churn: 0 }
                }
            };
            let state = State::new(name, uuid, own, folder, generation, closed);
            state.activity.lock().churn = churn;
            Ok(Arc::new(state))
        };
        let state = services.pools.write.run(load).await?;
        let applier = Arc::new(Applier::new(state.clone()));
        let (follower, following) = Follower::new(applier.clone());
        let (writer, writing) = Writer::new(applier, follower.clone());
        let maintainer = Arc::new(Maintainer::new(state.clone()));
        let tasks = TaskTracker::new();
        tasks.spawn(following);
        tasks.spawn(writing);
        tasks.spawn(state.closed.clone().run_until_cancelled_owned(maintainer.clone().run()));
        tasks.close();
        follower.nudge();
        Ok(Self {
            state,
            writer,
            follower,
            maintainer,
            fingerprints: FingerprintFiller::default(),
            building_tables: Arc::default(),
            tasks,
        })
    }

    /// Stops its tasks, and writes a snapshot if the last one is behind.
    pub(super) async fn close(&self) {
        self.state.closed.cancel();
        self.tasks.wait().await;
        if self.maintainer.has_unsaved_changes()
            && let Err(error) = self.snapshot().await
        {
            tracing::warn!(collection = self.name(), %error, "cannot write a last snapshot");
        }
    }

    /// Stops its tasks. Its folder goes with the last of them.
    pub(super) fn discard(&self) {
        self.state.is_dropped.store(true, Ordering::Release);
        self.state.closed.cancel();
    }

    pub fn name(&self) -> &str {
        &self.state.name
    }

    pub fn uuid(&self) -> Uuid {
        self.state.uuid
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.state.services
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.state.generation()
    }

    pub fn previews(&self) -> Previews {
        Previews::new(self.services().store.clone(), self.uuid())
    }

    pub fn summary(&self) -> Summary {
        // In this order, a collection that is said to be ready is so for the items that are
        // counted.
        let generation = self.generation();
        Summary::of_generation(&self.state, &generation, self.is_ready())
    }

    /// Whether no rebuild is running or due.
    pub fn is_ready(&self) -> bool {
        self.maintainer.is_idle()
    }

    pub fn snapshot_age(&self) -> Duration {
        self.maintainer.snapshot_age()
    }

    /// Writes a snapshot of the current generation now.
    pub async fn snapshot(&self) -> Result<()> {
        let maintainer = self.maintainer.clone();
        on_own_thread(move || maintainer.save()).await
    }

    /// The current generation, with a table in each segment for every term of some queries.
    pub async fn generation_for(&self, queries: &[&Query]) -> Result<Arc<Generation>> {
        let generation = self.generation();
        let terms = queries.iter().flat_map(|query| &query.terms);
        let mut lacking = vec![];
        // A term without an index is refused by the search, which can say which term it is.
        for spec in terms.filter_map(|term| term.index(&generation.schema).ok()) {
            if !generation.has_tables(spec) {
                lacking.push(spec.clone());
            }
        }
        if lacking.is_empty() { Ok(generation) } else { self.add_tables(lacking).await }
    }

    /// Adds tables that can at least be scanned. The maintainer then trains and indexes them.
    async fn add_tables(&self, specs: Vec<Arc<IndexSpec>>) -> Result<Arc<Generation>> {
        let building = self.building_tables.clone().lock_owned().await;
        let state = self.state.clone();
        let build = move || {
            let _building = building;
            for spec in specs {
                if state.generation().index(spec.key).is_none() {
                    state.advance(|generation| generation.add_index(&spec));
                }
                let generation = state.generation();
                let bare = Index::untrained(&spec);
                for live in
                    generation.segments.iter().filter(|live| live.lacks_table(&spec, |_| true))
                {
                    if let Some(table) =
                        Storage::FolderOrMemory(&state.folder).reindex(live, &bare)?
                    {
                        state.advance(|generation| generation.attach_if_lacking(live, table));
                    }
                }
            }
            Ok(state.generation())
        };
        self.services().pools.index.run(build).await
    }
}
