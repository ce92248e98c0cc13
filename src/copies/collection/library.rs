//! What this module needs to know of a collection.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::copies::pair::evidence::{Evidence, Stored};
use crate::copies::pixels::fingerprint::Fingerprint;
use crate::copies::pixels::plane::Turn;
use crate::copies::upload::provenance::Provenance;
use crate::error::Result;

/// Pictures that are read and decoded together.
pub const BATCH: usize = 16;
/// The memory in which decoded pictures are kept for their next comparison.
const SHELF_BYTES: usize = 64 << 20;

/// Names an item. Only the library knows what the number means.
pub type Key = u64;

pub trait Library: Sync {
    fn provenance(&self, item: Key) -> Provenance;

    /// `None` for an item that is no picture.
    fn fingerprint(&self, item: Key) -> Option<Fingerprint>;

    /// Every item that [`Self::nearest`] can find.
    fn pictures(&self) -> Vec<Key>;

    /// The items within `radius` of any of the queries, nearest first.
    fn nearest(&self, queries: &[Fingerprint], wanted: usize, radius: f32) -> Vec<Near>;

    /// The items nearest to this one by the collection's own descriptor.
    fn lookalikes(&self, item: Key, wanted: usize) -> Vec<Key>;

    /// What is stored of each item's picture.
    fn read(&self, items: &[Key]) -> Result<Vec<Option<Stored>>>;

    /// Fails once nobody waits for the answer.
    fn check(&self) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Near {
    pub item: Key,
    pub distance: f32,
}

/// Each fingerprint in each orientation.
pub fn in_every_turn<'a>(
    fingerprints: impl IntoIterator<Item = &'a Fingerprint>,
) -> Vec<Fingerprint> {
    fingerprints.into_iter().flat_map(|own| Turn::all().map(|turn| own.turned(turn))).collect()
}

/// Decodes the pictures of a library, and keeps the latest.
pub struct Shelf<'a> {
    pub library: &'a dyn Library,
    kept: Mutex<Kept>,
}

struct Kept {
    pictures: LruCache<Key, Arc<Evidence>>,
    bytes: usize,
}

impl<'a> Shelf<'a> {
    pub fn new(library: &'a dyn Library) -> Self {
        Self { library, kept: Mutex::new(Kept { pictures: LruCache::unbounded(), bytes: 0 }) }
    }

    /// `None` if its thumbnail is missing or unreadable.
    pub fn get(&self, item: Key) -> Result<Option<Arc<Evidence>>> {
        Ok(self.map(&[item], |evidence| evidence.clone())?.pop().flatten())
    }

    /// Works on the pictures of some items in parallel, holding only a batch at a time.
    pub fn map<T: Send>(
        &self,
        items: &[Key],
        work: impl Fn(&Arc<Evidence>) -> T + Sync,
    ) -> Result<Vec<Option<T>>> {
        let mut results = Vec::with_capacity(items.len());
        for batch in items.chunks(BATCH) {
            self.library.check()?;
            let kept: Vec<_> =
                batch.iter().map(|item| self.kept.lock().pictures.get(item).cloned()).collect();
            let lacking = batch.iter().zip(&kept).filter(|(_, kept)| kept.is_none());
            let lacking: Vec<Key> = lacking.map(|(&item, _)| item).collect();
            let read = if lacking.is_empty() { vec![] } else { self.library.read(&lacking)? };
            let work_on = |(item, kept): (&Key, Option<Arc<Evidence>>)| {
                let stored = || read[lacking.iter().position(|other| other == item)?].as_ref();
                Some(work(&kept.or_else(|| self.decode(*item, stored()?))?))
            };
            results.par_extend(batch.par_iter().zip(kept).map(work_on));
        }
        Ok(results)
    }

    fn decode(&self, item: Key, stored: &Stored) -> Option<Arc<Evidence>> {
        let evidence = Arc::new(Evidence::stored(self.library.provenance(item), stored)?);
        let mut kept = self.kept.lock();
        if kept.pictures.put(item, evidence.clone()).is_none() {
            kept.bytes += evidence.bytes();
        }
        while kept.bytes > SHELF_BYTES
            && let Some((_, oldest)) = kept.pictures.pop_lru()
        {
            kept.bytes = kept.bytes.saturating_sub(oldest.bytes());
        }
        Some(evidence)
    }
}
