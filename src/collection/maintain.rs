//! The maintainer task: training, merges, tables and snapshots. Nothing it does changes an answer.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::descriptor_index::DescriptorIndex;
use super::generation::{Generation, LiveSegment, SMALL, from_first_due, merge};
use super::train::{self, FEWEST_ITEMS, train};
use super::{Collection, Setup};
use crate::error::Result;
use crate::store::Position;
use crate::store::folder::Fill;

/// A bulk load counts as over after this long without a large commit.
const LULL: Duration = Duration::from_millis(1500);
const TICK: Duration = Duration::from_millis(250);
const SNAPSHOT_EVERY: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Upkeep {
    /// Rows written or removed since the whole collection was last reviewed.
    pub churn: usize,
    /// The start of the current second of writes, and how many it has seen.
    recent: Option<(Instant, usize)>,
    last_bulk: Option<Instant>,
    running: bool,
    /// Settings whose tables are being built before they are committed.
    coming: Weak<Setup>,
    /// When the last snapshot was written, and what it holds.
    pub saved: (Instant, Option<Position>),
}

impl Upkeep {
    pub fn new(churn: usize, saved: (Instant, Option<Position>)) -> Self {
        Self { churn, recent: None, last_bulk: None, running: false, coming: Weak::new(), saved }
    }

    pub fn note_writes(&mut self, rows: usize) {
        self.churn += rows;
        self.recent = self.recent.filter(|(since, _)| since.elapsed().as_secs() == 0);
        let (_, recent) = self.recent.get_or_insert((Instant::now(), 0));
        *recent += rows;
        if *recent >= SMALL {
            self.last_bulk = Some(Instant::now());
        }
    }

    fn is_loading(&self) -> bool {
        self.last_bulk.is_some_and(|last| last.elapsed() < LULL)
    }
}

enum Task {
    Train(Arc<DescriptorIndex>),
    /// Try a new basis for each lens, then merge everything.
    Review,
    Merge(Vec<LiveSegment>),
    /// Bring each segment's table up to the lens's basis.
    Index(Arc<DescriptorIndex>),
}

impl Collection {
    /// Whether no rebuild is running or due.
    pub fn is_ready(&self) -> bool {
        // A task sets `running` before it changes anything, so this order cannot miss one.
        self.next_task(false).is_none() && !self.upkeep.lock().running
    }

    /// The time since the last snapshot, if it lacks later commits.
    pub fn snapshot_age(&self) -> Duration {
        let (when, position) = self.upkeep.lock().saved;
        if position == self.generation().position { Duration::ZERO } else { when.elapsed() }
    }

    /// The lenses that new segments need tables for.
    pub(super) fn lenses(&self) -> Vec<Arc<DescriptorIndex>> {
        let coming = self.upkeep.lock().coming.upgrade();
        let mut lenses: Vec<_> = self.generation().setup.lenses().cloned().collect();
        lenses.extend(
            coming.map(|setup| setup.lens.clone()).filter(|lens| !Arc::ptr_eq(lens, &lenses[0])),
        );
        lenses
    }

    /// Builds the tables that a change of settings will need.
    pub(super) fn prepare(&self, setup: &Arc<Setup>) -> Result<()> {
        if !Arc::ptr_eq(setup, &self.generation().setup) {
            self.perform(Task::Train(setup.lens.clone()))?;
            self.upkeep.lock().coming = Arc::downgrade(setup);
            self.perform(Task::Index(setup.lens.clone()))?;
        }
        Ok(())
    }

    pub(super) async fn maintain(self: Arc<Self>) {
        loop {
            let loading = self.upkeep.lock().is_loading();
            let task = self.next_task(loading).filter(|_| self.is_loaded());
            let stale = self.snapshot_age() >= SNAPSHOT_EVERY * if loading { 12 } else { 1 };
            if task.is_none() && !(stale && self.is_loaded()) {
                // Searches make lenses without telling anyone, so this looks again now and then.
                tokio::time::timeout(TICK, self.changed.notified()).await.ok();
                continue;
            }
            self.upkeep.lock().running = task.is_some();
            let this = self.clone();
            let result = self.services.pools.rebuild.run(move || this.step(task, loading)).await;
            self.upkeep.lock().running = false;
            if let Err(error) = result {
                tracing::warn!(collection = self.name, %error, "upkeep failed, and will be tried again");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }

    /// Performs a task. The snapshot follows the last task in a row, so that a restart does not
    /// repeat them.
    fn step(&self, task: Option<Task>, loading: bool) -> Result<()> {
        let snapshot_only = task.is_none();
        let result = task.map_or(Ok(()), |task| {
            metrics::counter!("lookalike_rebuilds_total").increment(1);
            self.perform(task)
        });
        self.generation().parts.iter().for_each(|part| part.segment.prune_views());
        self.folder.sweep();
        result?;
        if snapshot_only || (!loading && self.next_task(false).is_none()) {
            self.save_snapshot()?;
            crate::memory::release();
        }
        Ok(())
    }

    fn next_task(&self, loading: bool) -> Option<Task> {
        let generation = self.generation();
        let (items, churn) = (generation.items(), self.upkeep.lock().churn);
        if !loading && items >= FEWEST_ITEMS && 4 * churn >= items {
            return Some(Task::Review);
        }
        let outgrown = |lens: &&Arc<DescriptorIndex>| {
            let trained_at = lens.trained_at();
            lens.bound.is_some()
                && items >= FEWEST_ITEMS.max(4 * trained_at)
                && trained_at < train::SAMPLE
        };
        let stale = |lens: &&Arc<DescriptorIndex>| {
            !generation.parts.iter().all(|part| part.segment.is_current(lens))
        };
        let lenses = || generation.setup.lenses();
        (lenses().find(outgrown).cloned().map(Task::Train))
            .or_else(|| worth_merging(&generation, loading).map(Task::Merge))
            .or_else(|| lenses().find(stale).cloned().map(Task::Index))
    }

    fn perform(&self, task: Task) -> Result<()> {
        let generation = self.generation();
        let keep = |extension: &str, size, fill: Fill| self.folder.create(extension, size, fill);
        match task {
            Task::Train(lens) => {
                let started = Instant::now();
                let adopted = train(&generation, &lens, &self.folder)?;
                lens.set_trained_at(generation.items());
                tracing::debug!(collection = self.name, adopted, took = ?started.elapsed(), "trained a basis");
            }
            Task::Review => {
                let churn = self.upkeep.lock().churn;
                generation
                    .setup
                    .lenses()
                    .try_for_each(|lens| self.perform(Task::Train(lens.clone())))?;
                let large = self.generation().large_parts().to_vec();
                if large.len() > 1 {
                    self.perform(Task::Merge(large))?;
                }
                self.upkeep.lock().churn -= churn;
            }
            Task::Merge(parts) => {
                let started = Instant::now();
                let merged = merge(&keep, &parts, &self.lenses())?;
                tracing::debug!(collection = self.name, rows = merged.rows.count(), took = ?started.elapsed(), "merged");
                self.advance(|generation| generation.replace(&parts, merged));
            }
            Task::Index(lens) => {
                for segment in generation
                    .parts
                    .iter()
                    .map(|part| &*part.segment)
                    .filter(|own| !own.is_current(&lens))
                {
                    segment.index(&keep, &lens, &[segment], |row| (0, row as u32))?;
                }
            }
        }
        Ok(())
    }
}

/// The largest part that the smaller ones have grown to rival, or that is largely removed, with all
/// smaller ones. During a bulk load they must grow much more, since each merge writes every row
/// again.
fn worth_merging(generation: &Generation, loading: bool) -> Option<Vec<LiveSegment>> {
    from_first_due(generation.large_parts(), |part, smaller| {
        let rivalled = if loading { smaller > 7 * part.live } else { 4 * smaller > part.live };
        rivalled || 3 * part.live < 2 * part.segment.rows.count()
    })
}
