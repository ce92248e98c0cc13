//! Collections: their items, the writes that change them and the questions that are asked of them.
//!
//! A reader takes the current [`Generation`] and keeps it for its whole query. Only the
//! collection's writer and follower tasks change which items a generation has, in turn and only
//! after the database has. The maintainer task regroups them.

mod analysis;
mod catalog;
mod descriptor_index;
mod duplicates;
pub mod filter;
mod follow;
mod generation;
mod item;
mod maintain;
mod query;
mod rows;
mod segment;
mod settings;
mod setup;
mod snapshot;
mod train;
mod transfer;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::analysis::{Analysis, AnalysisRequest};
pub use self::catalog::{Catalog, Consistency, no_collection};
pub use self::duplicates::{Duplicates, Group, Pair};
pub use self::generation::{Generation, no_item};
pub use self::item::{Content, Metadata, check_id};
pub use self::query::{Aspect, Found, Hit, MAX_HITS, Options, Strategy, Subject, check_radius};
pub use self::rows::Row;
pub use self::settings::{BoundKind, IndexSettings, Settings};
pub use self::setup::Setup;
use crate::error::{Error, Kind, Result};
use crate::extract::Models;
use crate::pool::Pools;
use crate::store::Store;
use crate::store::folder::Folder;

/// What every collection of a server uses.
pub struct Services {
    pub store: Arc<dyn Store>,
    pub pools: Pools,
    pub models: Models,
    /// Holds a folder for each collection, and scratch files.
    pub snapshots: std::path::PathBuf,
}

/// Hears how far a long job has got, as `(done, total)`. An error stops the job.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) -> Result<()> + Sync);

pub struct Collection {
    pub name: String,
    pub uuid: Uuid,
    services: Arc<Services>,
    folder: Folder,
    current: ArcSwap<Generation>,
    /// Held while the next generation is made from the current one.
    advancing: Mutex<()>,
    /// Held by the writer or the follower, from reading the log's position to applying what comes
    /// after it.
    applying: tokio::sync::Mutex<()>,
    /// Whether it has caught up with the database at least once.
    loaded: AtomicBool,
    dropped: AtomicBool,
    requests: mpsc::Sender<write::Request>,
    syncs: mpsc::Sender<follow::Waiter>,
    upkeep: Mutex<maintain::Upkeep>,
    /// Wakes the maintainer.
    changed: Notify,
    closed: CancellationToken,
}

impl Drop for Collection {
    /// A rebuild may write to a dropped collection's folder for as long as it holds the collection.
    fn drop(&mut self) {
        if *self.dropped.get_mut() {
            self.folder.remove();
        }
    }
}

impl Collection {
    pub fn generation(&self) -> Arc<Generation> {
        self.current.load_full()
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.load(Ordering::Acquire)
    }

    fn advance(&self, next: impl FnOnce(&mut Generation)) {
        let _advancing = self.advancing.lock();
        let mut generation = Generation::clone(&self.current.load());
        next(&mut generation);
        generation.parts.sort_by_key(|part| std::cmp::Reverse(part.segment.rows.count()));
        self.current.store(Arc::new(generation));
    }

    fn gone(&self) -> Error {
        let message = format!("the collection `{}` has just been dropped or replaced", self.name);
        Error::new(Kind::NotFound, "collection_not_found", message)
    }
}
