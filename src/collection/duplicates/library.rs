//! A generation, as the comparison of pictures sees it.

use std::sync::Arc;

use tokio::runtime::Handle;
use uuid::Uuid;

use crate::cancel::Cancel;
use crate::collection::generation::Generation;
use crate::collection::schema::{DescriptorSchema, FINGERPRINT};
use crate::collection::search::Searcher;
use crate::collection::segment::{Row, RowAddress};
use crate::copies::{Evidence, Fingerprint, Key, Library, Near, Provenance, Stored};
use crate::error::Result;
use crate::metadata::Filter;
use crate::space::Operand;
use crate::store::{Preview, Store};

/// Reads a collection's thumbnails and details from a thread that may block.
#[derive(Clone)]
pub struct Previews {
    store: Arc<dyn Store>,
    collection: Uuid,
    runtime: Handle,
}

impl Previews {
    /// Must be called on the runtime.
    pub fn new(store: Arc<dyn Store>, collection: Uuid) -> Self {
        Self { store, collection, runtime: Handle::current() }
    }

    fn read(&self, rows: &[Row]) -> Result<Vec<Option<Stored>>> {
        let ids: Vec<_> = rows.iter().map(|row| row.id()).collect();
        let mut found = self.runtime.block_on(self.store.previews(self.collection, &ids))?;
        Ok(rows.iter().map(|&row| Some(stored(row, found.remove(row.id())?))).collect())
    }

    /// `None` for an item without a thumbnail that can be read.
    pub fn evidence(&self, row: Row) -> Result<Option<Evidence>> {
        if !row.has_thumbnail() {
            return Ok(None);
        }
        let provenance = Provenance::from_text(row.provenance());
        let stored = self.read(&[row])?.remove(0);
        Ok(stored.and_then(|stored| Evidence::stored(provenance, &stored)))
    }
}

pub fn stored(row: Row, Preview { thumbnail, detail }: Preview) -> Stored {
    let detail = Some(detail).filter(|detail| !detail.is_empty());
    Stored { thumbnail, detail, fingerprint: fingerprint(row) }
}

fn fingerprint(row: Row) -> Option<Fingerprint> {
    let values: &[f32] = bytemuck::cast_slice(row.words(FINGERPRINT)?);
    values.try_into().ok().map(Fingerprint)
}

pub fn key(RowAddress { segment, row }: RowAddress) -> Key {
    (segment as u64) << u32::BITS | row as u64
}

pub fn address(key: Key) -> RowAddress {
    RowAddress { segment: (key >> u32::BITS) as usize, row: key as u32 as usize }
}

pub struct Pictures<'a> {
    generation: &'a Generation,
    previews: &'a Previews,
    /// `None` in a collection that takes no pictures.
    fingerprints: Option<Searcher<'a>>,
    /// Through the descriptor that the request uses.
    pub own: Searcher<'a>,
}

impl<'a> Pictures<'a> {
    pub fn new(
        generation: &'a Generation,
        own: &'a DescriptorSchema,
        previews: &'a Previews,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let searcher = |spec| Searcher::new(&generation.segments, spec, cancel);
        let fingerprints = generation.schema.fingerprint.as_ref().map(searcher).transpose()?;
        Ok(Self { generation, previews, fingerprints, own: searcher(&own.index)? })
    }

    fn searchers(&mut self) -> impl Iterator<Item = &mut Searcher<'a>> {
        self.fingerprints.iter_mut().chain([&mut self.own])
    }

    /// Lets only the items that pass a filter be found, and not those in `excluded`.
    pub fn narrow(&mut self, filter: Option<&Filter>, excluded: &[RowAddress]) -> Result<()> {
        self.searchers().try_for_each(|searcher| {
            searcher.excluded.extend(excluded);
            filter.map_or(Ok(()), |filter| searcher.filter(filter))
        })
    }

    /// Lets only these items be found.
    pub fn keep_to(&mut self, items: impl Iterator<Item = Key>) {
        let items: Vec<RowAddress> = items.map(address).collect();
        self.searchers().for_each(|searcher| searcher.keep_to(items.iter().copied()));
    }

    fn row(&self, item: Key) -> Row<'a> {
        self.generation.row(address(item))
    }
}

impl Library for Pictures<'_> {
    fn provenance(&self, item: Key) -> Provenance {
        Provenance::from_text(self.row(item).provenance())
    }

    fn fingerprint(&self, item: Key) -> Option<Fingerprint> {
        fingerprint(self.row(item))
    }

    fn pictures(&self) -> Vec<Key> {
        let Some(searcher) = &self.fingerprints else { return vec![] };
        let of_segment = searcher.each_reader().flat_map(|(segment, reader)| {
            let rows = (0..reader.column.entries()).map(|entry| reader.column.row_of(entry));
            let selected = rows
                .filter(|&row| reader.selected.as_ref().is_none_or(|(_, rows)| rows.contains(row)));
            selected
                .map(move |row| RowAddress { segment, row })
                .filter(|&address| searcher.admits(reader, address))
        });
        of_segment.map(key).collect()
    }

    fn nearest(&self, queries: &[Fingerprint], wanted: usize, radius: f32) -> Vec<Near> {
        let Some(searcher) = &self.fingerprints else { return vec![] };
        let words: Vec<&[u32]> =
            queries.iter().map(|query| bytemuck::cast_slice(&query.0)).collect();
        let precomputed: Vec<_> =
            words.iter().map(|words| searcher.spec.space.precompute(words)).collect();
        let operands = words
            .iter()
            .zip(&precomputed)
            .map(|(words, precomputed)| Operand { words, precomputed });
        let mut searches: Vec<_> = operands.map(|query| searcher.search_for(query)).collect();
        let hits = searcher.run(&mut searches, wanted, radius.into()).into_iter();
        hits.map(|hit| Near { item: key(hit.address), distance: hit.distance as f32 }).collect()
    }

    fn lookalikes(&self, item: Key, wanted: usize) -> Vec<Key> {
        let (hits, _) = self.own.run_from(address(item), wanted + 1, f64::INFINITY);
        hits.iter().map(|hit| key(hit.address)).filter(|&other| other != item).collect()
    }

    fn read(&self, items: &[Key]) -> Result<Vec<Option<Stored>>> {
        let rows: Vec<_> = items.iter().map(|&item| self.row(item)).collect();
        self.previews.read(&rows)
    }

    fn check(&self) -> Result<()> {
        self.own.cancel.check()
    }
}
