//! Gives fingerprints to pictures that were stored without: before fingerprints existed, or before
//! their collection had an extractor. They are made from thumbnails and committed like any write,
//! so the work survives a kill and is shared by replicas.

use std::sync::Arc;

use rayon::prelude::*;

use super::Collection;
use crate::collection::generation::Generation;
use crate::collection::schema::FINGERPRINT;
use crate::collection::write::{Draft, Turn};
use crate::error::Result;
use crate::store::Preview;

/// Pictures in one commit.
const BATCH: usize = 512;

/// How many thumbnails the last pass could not read.
#[derive(Default)]
pub struct FingerprintFiller(tokio::sync::Mutex<usize>);

impl Collection {
    /// The current generation, in which every picture whose thumbnail can be read has a
    /// fingerprint.
    pub async fn fingerprinted(&self) -> Result<Arc<Generation>> {
        let generation = self.generation();
        if generation.unfingerprinted() == 0 {
            return Ok(generation);
        }
        let mut unreadable = self.fingerprints.0.lock().await;
        let generation = self.generation();
        if generation.unfingerprinted() != *unreadable {
            let lacking = generation
                .list("")
                .filter(|row| row.has_thumbnail() && row.words(FINGERPRINT).is_none());
            let ids: Vec<_> = lacking.map(|row| row.id()).collect();
            for ids in ids.chunks(BATCH) {
                self.fill(generation.clone(), ids).await?;
            }
            *unreadable = self.generation().unfingerprinted();
        }
        Ok(self.generation())
    }

    async fn fill(&self, seen: Arc<Generation>, ids: &[&str]) -> Result<()> {
        let services = self.services();
        let previews = services.store.previews(self.uuid(), ids).await?;
        let size = previews.values().map(Preview::size).sum();
        let schema = seen.schema.clone();
        let describe = move |(id, preview): (String, Preview)| {
            Some((id, schema.packed_fingerprint(None, &preview).ok()??, preview))
        };
        let describe_all = move || Ok(previews.into_par_iter().filter_map(describe).collect());
        let described: Vec<_> = services.pools.extract.run(describe_all).await?;
        let store = move |draft: &mut Draft| {
            for (id, fingerprint, preview) in described {
                // One that was replaced meanwhile has a fingerprint of its own.
                if let Ok(Some(mut record)) = draft.record(seen.get(&id)?, Some(preview)) {
                    record.item.descriptors.insert(FINGERPRINT, fingerprint);
                    draft.put_back(record);
                }
            }
            Ok(())
        };
        self.writer.edit(Turn::Any(size), store).await
    }
}
