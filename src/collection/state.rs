//! What an open collection's writer, follower and maintainer share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::generation::Generation;
use super::segment::{Builder, Storage};
use super::services::Services;
use crate::error::Error;
use crate::store::folder::Folder;

/// The code of the error for a request that met a collection as it went away.
pub const REPLACED: &str = "collection_replaced";
/// This many rows within a second are a bulk load, which is over after a lull.
const BULK_ROWS: usize = 1024;
/// Fewer do while a first model can wait. Otherwise a load's first small commit would train it.
const FIRST_BULK_ROWS: usize = 256;
const LULL: Duration = Duration::from_millis(1500);

pub struct State {
    pub name: String,
    pub uuid: Uuid,
    pub services: Arc<Services>,
    pub folder: Folder,
    current: ArcSwap<Generation>,
    /// Held while the next generation is made from the current one.
    advancing: Mutex<()>,
    /// Counts the generations, for those who wait for the next.
    pub revision: watch::Sender<u64>,
    /// What it counts for among the open collections.
    charge: AtomicUsize,
    pub activity: Mutex<Activity>,
    pub is_dropped: AtomicBool,
    pub closed: CancellationToken,
}

impl State {
    pub fn new(
        name: String,
        uuid: Uuid,
        services: Arc<Services>,
        folder: Folder,
        generation: Generation,
        closed: CancellationToken,
    ) -> Self {
        let state = Self {
            name,
            uuid,
            services,
            folder,
            current: ArcSwap::from_pointee(generation),
            advancing: Mutex::default(),
            revision: watch::Sender::new(0),
            charge: AtomicUsize::new(0),
            activity: Mutex::default(),
            is_dropped: AtomicBool::new(false),
            closed,
        };
        state.recharge();
        state
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.current.load_full()
    }

    /// Publishes the next generation.
    pub fn advance(&self, change: impl FnOnce(&mut Generation)) {
        let _advancing = self.advancing.lock();
        let mut generation = Generation::clone(&self.current.load());
        change(&mut generation);
        generation.tidy();
        self.current.store(Arc::new(generation));
        self.recharge();
        self.revision.send_modify(|revision| *revision += 1);
    }

    /// Builds segments with the descriptors and indexes of a generation.
    pub fn builder<'a>(&'a self, generation: &'a Generation, storage: Storage<'a>) -> Builder<'a> {
        Builder {
            storage,
            cache: &self.services.filter_cache,
            descriptors: generation.schema.descriptor_ids(),
            indexes: &generation.indexes,
        }
    }

    pub fn charge(&self) -> usize {
        self.charge.load(Ordering::Relaxed)
    }

    fn recharge(&self) {
        let residency = &self.services.residency;
        let charge = residency.charge_for(self.current.load().footprint());
        residency.replace(self.charge.swap(charge, Ordering::Relaxed), charge);
    }

    pub fn replaced(&self) -> Error {
        let message = format!(
            "the collection `{}` has just been replaced or dropped; send the request again",
            self.name
        );
        Error::unavailable(REPLACED, message)
    }
}

impl Drop for State {
    /// A rebuild may write to a dropped collection's folder for as long as it holds the state.
    fn drop(&mut self) {
        self.services.residency.replace(self.charge(), 0);
        if *self.is_dropped.get_mut() {
            self.folder.remove();
        }
    }
}

/// How much has been written lately.
#[derive(Default)]
pub struct Activity {
    /// Descriptors written or removed since the whole collection was last reviewed.
    pub churn: usize,
    /// When the current second of writes began, and how many rows it has seen.
    second: Option<Instant>,
    rows_this_second: usize,
    last_bulk: Option<Instant>,
}

impl Activity {
    pub fn count_rows(&mut self, rows: usize, model_can_wait: bool, now: Instant) {
        if self.second.is_none_or(|start| now - start >= Duration::from_secs(1)) {
            self.second = Some(now);
            self.rows_this_second = 0;
        }
        self.rows_this_second += rows;
        let bulk_rows = if model_can_wait { FIRST_BULK_ROWS } else { BULK_ROWS };
        if self.rows_this_second >= bulk_rows {
            self.last_bulk = Some(now);
        }
    }

    /// When the bulk load will count as over, if one is running.
    pub fn loading_until(&self, now: Instant) -> Option<Instant> {
        self.last_bulk.map(|last| last + LULL).filter(|&end| now < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_rows_within_a_second_are_a_bulk_load() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut activity = Activity::default();
        activity.count_rows(1000, false, at(0));
        activity.count_rows(1000, false, at(1000));
        assert_eq!(activity.loading_until(at(1000)), None);
        activity.count_rows(24, false, at(1900));
        assert_eq!(activity.loading_until(at(2000)), Some(at(1900) + LULL));
        assert_eq!(activity.loading_until(at(1900) + LULL), None);
        activity.count_rows(256, true, at(9000));
        assert_eq!(activity.loading_until(at(9000)), Some(at(9000) + LULL));
    }
}
