//! What every collection of a server uses.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Notify;

use super::generation::Footprint;
use crate::error::Result;
use crate::extract::{Model, Models};
use crate::memory::Account;
use crate::metadata::Cache;
use crate::pool::Pools;
use crate::store::Store;

/// Linux allows a process 65,530 by default, and the allocator needs its share.
const MOST_MAPPINGS: usize = 20_000;
/// An open collection's tasks, queues and schema.
const BARE_COLLECTION: usize = 32 << 10;
/// A collection that takes more than this part of the budget is large.
const LARGE_SHARE: usize = 4;

pub struct Services {
    pub store: Arc<dyn Store>,
    pub pools: Pools,
    pub models: Models,
    /// Holds a folder for each collection, and scratch files.
    pub snapshots: PathBuf,
    pub filter_cache: Arc<Cache>,
    pub residency: Residency,
}

impl Services {
    pub fn new(
        store: Arc<dyn Store>,
        pools: Pools,
        models: Models,
        snapshots: PathBuf,
        memory: Account,
    ) -> Self {
        let filter_cache = Cache::new(memory.filters());
        let residency = Residency::new(memory.open_collections());
        Self { store, pools, models, snapshots, filter_cache, residency }
    }

    /// Waits for models here, so that no thread of a pool ever does.
    pub async fn load(&self, models: impl IntoIterator<Item = Model>) -> Result<()> {
        for model in models {
            self.models.ready(model).await?;
        }
        Ok(())
    }
}

/// What the small collections that are open take together. Past the budget, idle ones are closed.
/// A large one is neither counted nor closed, as opening it again and again would cost too much.
pub struct Residency {
    budget: usize,
    used: AtomicUsize,
    pub(super) exceeded: Notify,
}

impl Residency {
    fn new(budget: usize) -> Self {
        Self { budget, used: AtomicUsize::new(0), exceeded: Notify::new() }
    }

    pub fn used_bytes(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.used_bytes() > self.budget
    }

    /// Whether a collection may be opened before anybody asks for it.
    pub(super) fn has_room_to_spare(&self) -> bool {
        self.used_bytes() < self.budget / 2
    }

    /// Mappings count as a share of the budget, so that one limit covers both.
    pub(super) fn charge_for(&self, Footprint { anonymous_bytes, mappings }: Footprint) -> usize {
        let charge =
            (BARE_COLLECTION + anonymous_bytes).max(mappings * (self.budget / MOST_MAPPINGS));
        if charge > self.budget / LARGE_SHARE { 0 } else { charge }
    }

    pub(super) fn replace(&self, old_charge: usize, new_charge: usize) {
        self.used.fetch_add(new_charge.wrapping_sub(old_charge), Relaxed);
        if self.is_exceeded() {
            self.exceeded.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: usize = 1 << 30;

    #[test]
    fn mapped_collections_fill_the_budget_before_the_kernel_refuses_them() {
        let residency = Residency::new(BUDGET);
        let mut mappings = 0usize;
        while !residency.is_exceeded() {
            residency
                .replace(0, residency.charge_for(Footprint { anonymous_bytes: 0, mappings: 9 }));
            mappings += 9;
        }
        assert!(mappings.abs_diff(MOST_MAPPINGS) < 20, "{mappings}");
    }

    #[test]
    fn a_collection_that_grows_large_stops_counting() {
        let residency = Residency::new(BUDGET);
        let charge =
            |anonymous_bytes| residency.charge_for(Footprint { anonymous_bytes, mappings: 3 });
        residency.replace(0, charge(BUDGET / 8));
        assert!(residency.used_bytes() > BUDGET / 8);
        residency.replace(charge(BUDGET / 8), charge(BUDGET / 2));
        assert_eq!(residency.used_bytes(), 0);
    }
}
