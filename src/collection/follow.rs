//! Applies commits to the generation: the writer's own, and those it reads from the log.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::TryStreamExt;
use tokio::sync::{mpsc, oneshot};

use super::generation::{LiveSegment, from_first_due, merge};
use super::rows::Row;
use super::segment::Segment;
use super::{Collection, Setup};
use crate::error::{Error, Result};
use crate::store::folder::{Blob, Fill};
use crate::store::{Item, Position, Update};

/// Items read from the log become a segment whenever they reach this size.
const SEGMENT_BYTES: usize = 32 << 20;

pub(super) type Waiter = oneshot::Sender<Result<()>>;

impl Collection {
    /// Returns once every commit made before the call, by any replica, has been applied.
    pub async fn sync(&self) -> Result<()> {
        let (done, answer) = oneshot::channel();
        self.syncs.send(done).await.map_err(|_| self.gone())?;
        answer.await.map_err(|_| self.gone())?
    }

    /// Asks the follower to catch up, without waiting.
    pub(super) fn nudge(&self) {
        self.syncs.try_send(oneshot::channel().0).ok();
    }

    /// The follower task. It is apart from the writer, so that no read waits for a lock that
    /// another replica holds.
    pub(super) async fn follow(self: Arc<Self>, mut syncs: mpsc::Receiver<Waiter>) {
        while let Some(first) = syncs.recv().await {
            let applying = self.applying.lock().await;
            let waiters: Vec<_> =
                std::iter::successors(Some(first), |_| syncs.try_recv().ok()).collect();
            let result = self.catch_up().await;
            drop(applying);
            waiters.into_iter().for_each(|waiter| drop(waiter.send(result.clone())));
            self.fold_small_segments().await;
        }
    }

    /// Reads what the log has past the current generation, and applies it all at once.
    pub(super) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let (current, pool) = (self.generation(), &self.services.pools.write);
        let mut updates = self.services.store.updates(self.uuid, current.position);
        let Some(Update::Begin { head, reset }) = updates.try_next().await? else {
            return Err(self.gone());
        };
        if !reset && Some(head.position) == current.position {
            self.loaded.store(true, Ordering::Release);
            return Ok(());
        }
        let (mut removed, mut segments, mut items, mut size) =
            (vec![], vec![], Vec::<Item>::new(), 0);
        let mut more = true;
        while more {
            match updates.try_next().await? {
                Some(Update::Removed(ids)) => removed.extend(ids),
                Some(Update::Items(chunk)) => {
                    size += chunk.iter().map(|item| Row::from(item).size()).sum::<usize>();
                    items.extend(chunk);
                }
                Some(Update::Begin { .. }) => return Err(Error::internal("the log began twice")),
                None => more = false,
            }
            if size >= SEGMENT_BYTES || !more {
                let (this, items) = (self.clone(), std::mem::take(&mut items));
                segments.extend(
                    pool.run(move || this.new_segment(items.iter().map(Row::from).collect()))
                        .await?,
                );
                size = 0;
            }
        }
        let this = self.clone();
        pool.run(move || {
            let changed = head.settings != current.setup.text();
            let setup = changed
                .then(|| Setup::stored(&head.settings, &this.services.models))
                .transpose()?;
            let setup =
                setup.filter(|setup| setup.settings != current.setup.settings).map(Arc::new);
            this.apply(head.position, setup, reset, &removed, segments);
            Ok(())
        })
        .await
    }

    /// `None` when there are no rows.
    pub(super) fn new_segment(&self, mut rows: Vec<Row>) -> Result<Option<Segment>> {
        if rows.is_empty() {
            return Ok(None);
        }
        rows.sort_unstable_by_key(|row| row.id);
        let keep = |extension: &str, size, fill: Fill| self.keep_anywhere(extension, size, fill);
        let segment = Segment::write(&keep, &rows)?;
        self.lenses().iter().try_for_each(|lens| segment.index(&keep, lens, &[], |_| (0, 0)))?;
        Ok(Some(segment))
    }

    /// A commit has to be applied even when the disk has no room for its segment.
    fn keep_anywhere(&self, extension: &str, size: usize, fill: Fill) -> std::io::Result<Blob> {
        self.folder.create(extension, size, fill).or_else(|error| {
            tracing::warn!(collection = self.name, %error, "keeping a segment in memory");
            self.folder.create_in_memory(extension, fill)
        })
    }

    pub(super) fn apply(
        &self,
        position: Position,
        setup: Option<Arc<Setup>>,
        reset: bool,
        removed: &[String],
        segments: Vec<Segment>,
    ) {
        let written =
            removed.len() + segments.iter().map(|segment| segment.rows.count()).sum::<usize>();
        // Counted first, so that nobody sees the new items with the index still reported as ready.
        self.upkeep.lock().note_writes(written);
        self.advance(|generation| {
            if reset {
                generation.parts.clear();
            }
            let replaced =
                segments.iter().flat_map(|new| (0..new.rows.count()).map(|row| new.rows.id(row)));
            removed.iter().map(String::as_str).chain(replaced).for_each(|id| generation.remove(id));
            generation.parts.extend(segments.into_iter().map(LiveSegment::new));
            generation.position = Some(position);
            if let Some(setup) = setup {
                generation.setup = setup;
            }
        });
        self.loaded.store(true, Ordering::Release);
        self.changed.notify_one();
    }

    /// Merges the largest small segment that those below it have grown to rival, with all of those.
    pub(super) async fn fold_small_segments(self: &Arc<Self>) {
        let inputs = from_first_due(self.generation().small_parts(), |part, smaller| {
            part.live <= 4 * smaller.max(4)
        });
        let Some(inputs) = inputs.filter(|inputs| inputs.len() > 1) else { return };
        let this = self.clone();
        let fold = move || {
            let merged = merge(
                &|extension, size, fill| this.folder.create(extension, size, fill),
                &inputs,
                &this.lenses(),
            )?;
            this.advance(|generation| generation.replace(&inputs, merged));
            this.changed.notify_one();
            Ok(())
        };
        if let Err(error) = self.services.pools.write.run(fold).await {
            tracing::warn!(collection = self.name, %error, "cannot merge small segments");
        }
    }
}
