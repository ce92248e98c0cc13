//! Turns commits into generations, for the writer and the follower in turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::TryStreamExt;

use crate::collection::generation::Generation;
use crate::collection::schema::Schema;
use crate::collection::segment::{Index, LiveSegment, Row, RowAddress, Storage};
use crate::collection::state::State;
use crate::collection::upkeep::{self, MergePolicy};
use crate::error::{Error, Result};
use crate::pool::ThreadPool;
use crate::space::Operand;
use crate::store::{Item, Position, Update};

/// Items read from the log become a segment whenever they reach this size.
const SEGMENT_BYTES: usize = 32 << 20;
/// Indexing an item takes about as long as this many comparisons.
const COMPARISONS_TO_INDEX: usize = 32;
/// Indexing that takes more nanoseconds than this would hold up other collections' commits.
const LIGHT_EFFORT: usize = 5_000_000;

pub struct Applier {
    pub state: Arc<State>,
    /// Held from reading the log's position to applying what comes after it.
    pub turn: tokio::sync::Mutex<()>,
    has_caught_up: AtomicBool,
}

/// One or more commits, ready to be applied at once.
pub struct Applied {
    pub position: Position,
    pub schema: Option<Arc<Schema>>,
    /// Whether they are the whole collection.
    pub reset: bool,
    pub removed: Vec<String>,
    pub segments: Vec<NewSegment>,
}

pub struct NewSegment {
    segment: LiveSegment,
    /// The rows whose descriptors are not those that their ids had before.
    new_rows: usize,
}

impl Applier {
    pub fn new(state: Arc<State>) -> Self {
        Self { state, turn: tokio::sync::Mutex::default(), has_caught_up: AtomicBool::new(false) }
    }

    /// Whether it has caught up with the database at least once.
    pub fn has_caught_up(&self) -> bool {
        self.has_caught_up.load(Ordering::Acquire)
    }

    /// Reads what the log has past the current generation, and applies it all at once.
    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let services = &self.state.services;
        let mut base = self.state.generation();
        let mut updates = services.store.updates(self.state.uuid, base.position);
        let Some(Update::Begin { head, reset }) = updates.try_next().await? else {
            return Err(self.state.replaced());
        };
        if !reset && Some(head.position) == base.position {
            self.has_caught_up.store(true, Ordering::Release);
            return Ok(());
        }
        let mut applied = Applied {
            position: head.position,
            schema: None,
            reset,
            removed: vec![],
            segments: vec![],
        };
        if head.definition != base.schema.definition {
            let models = services.models.clone();
            let read = move || Schema::stored(&head.definition, &models);
            let schema = Arc::new(services.pools.write.run(read).await?);
            // The items that follow may have descriptors that only the new schema knows.
            Arc::make_mut(&mut base).adopt(schema.clone());
            applied.schema = Some(schema);
        }
        let mut items = vec![];
        let mut size = 0;
        while let Some(update) = updates.try_next().await? {
            match update {
                Update::Removed(ids) => applied.removed.extend(ids),
                Update::Items(chunk) => {
                    size += chunk.iter().map(|item| Row::New(item).size()).sum::<usize>();
                    items.extend(chunk);
                }
                Update::Begin { .. } => return Err(Error::internal("the log began twice")),
            }
            if size >= SEGMENT_BYTES {
                applied.segments.extend(self.index(&base, std::mem::take(&mut items)).await?);
                size = 0;
            }
        }
        drop(updates);
        applied.segments.extend(self.index(&base, items).await?);
        self.apply(applied).await
    }

    async fn index(
        self: &Arc<Self>,
        base: &Arc<Generation>,
        items: Vec<Item>,
    ) -> Result<Option<NewSegment>> {
        let pool = self.pool_for(base, items.first(), items.len());
        let this = self.clone();
        let base = base.clone();
        pool.run(move || this.new_segment(&base, items.iter().collect(), true)).await
    }

    /// Where to index so many items like `example`.
    pub fn pool_for(&self, base: &Generation, example: Option<&Item>, count: usize) -> &ThreadPool {
        let effort = base.indexes.iter().filter_map(|index| {
            let space = &*index.spec.space;
            let words = example?.descriptors.get(index.spec.descriptor())?;
            Some(space.probe(Operand { words, precomputed: &space.precompute(words) }).effort())
        });
        let pools = &self.state.services.pools;
        let is_light =
            count <= 1 || count * COMPARISONS_TO_INDEX * effort.sum::<usize>() <= LIGHT_EFFORT;
        if is_light { &pools.write } else { &pools.index }
    }

    /// `None` when there are no items. If some `may_be_known` with the same descriptors, those are
    /// not indexed again.
    pub fn new_segment(
        &self,
        base: &Generation,
        mut items: Vec<&Item>,
        may_be_known: bool,
    ) -> Result<Option<NewSegment>> {
        if items.is_empty() {
            return Ok(None);
        }
        items.sort_unstable_by_key(|item| &item.id);
        let builder = self.state.builder(base, Storage::FolderOrMemory(&self.state.folder));
        let origin = |item: &&Item| {
            let is_same = |&address: &RowAddress| {
                let mut ids = builder.descriptors.iter();
                ids.all(|&id| base.row(address).words(id) == item.descriptors.get(id))
            };
            base.locate(&item.id).filter(is_same)
        };
        let origins: Vec<_> =
            if may_be_known { items.iter().map(origin).collect() } else { vec![] };
        let rows: Vec<_> = items.into_iter().map(Row::New).collect();
        let segment = builder.build(&rows, &base.segments, &origins)?;
        Ok(Some(NewSegment { segment, new_rows: rows.len() - origins.iter().flatten().count() }))
    }

    pub async fn apply(self: &Arc<Self>, applied: Applied) -> Result<()> {
        let this = self.clone();
        let apply = move || {
            this.publish(applied);
            Ok(())
        };
        self.state.services.pools.write.run(apply).await
    }

    fn publish(&self, Applied { position, schema, reset, removed, segments }: Applied) {
        let before = self.state.generation();
        let model_can_wait = before.indexes.iter().any(|index| upkeep::can_wait(&before, index));
        drop(before);
        // Counted first, so that nobody sees the new items with the index still reported as ready.
        let mut activity = self.state.activity.lock();
        activity.churn += removed.len() + segments.iter().map(|new| new.new_rows).sum::<usize>();
        let rows = removed.len() + segments.iter().map(|new| new.segment.live).sum::<usize>();
        activity.count_rows(rows, model_can_wait, Instant::now());
        drop(activity);

        self.state.advance(|generation| {
            if let Some(schema) = schema {
                generation.adopt(schema);
            }
            if reset {
                generation.segments.clear();
            }
            removed.iter().for_each(|id| generation.remove(id));
            segments.into_iter().for_each(|new| generation.insert(new.segment));
            generation.position = Some(position);
        });
        self.has_caught_up.store(true, Ordering::Release);
    }

    pub async fn merge_small_segments(&self) {
        let generation = self.state.generation();
        let Some(inputs) = MergePolicy::AfterCommit.choose(&generation.segments) else { return };
        let is_only_copied = |index: &Index| {
            let copies = index.spec.method.as_ref().is_none_or(|method| method.merges_by_copying());
            copies && !inputs.iter().any(|live| live.is_stale(index))
        };
        let pools = &self.state.services.pools;
        let is_light = generation.indexes.iter().all(is_only_copied);
        let pool = if is_light { &pools.write } else { &pools.index };
        let state = self.state.clone();
        let merge = move || {
            let merged =
                state.builder(&generation, Storage::Folder(&state.folder)).merge(&inputs)?;
            state.advance(|generation| generation.replace(&inputs, merged));
            Ok(())
        };
        if let Err(error) = pool.run(merge).await {
            tracing::warn!(collection = self.state.name, %error, "cannot merge small segments");
        }
    }
}
