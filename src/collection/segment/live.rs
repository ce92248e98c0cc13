//! A segment as one generation sees it: less its removed rows, and with its tables.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::rows::{Row, Rows};
use crate::cancel::Cancel;
use crate::collection::schema::{IndexKey, IndexSpec};
use crate::error::{Error, Result};
use crate::index::{Model, Table};
use crate::metadata::{Cache, Columns, Documents, Filter, Selection};
use crate::store::DescriptorId;
use crate::store::folder::{Blob, Folder};

pub struct Segment {
    pub rows: Rows,
    pub blob: Arc<Blob>,
    /// Its entries in the server's cache of metadata fields.
    pub fields: Columns,
    pub cache: Arc<Cache>,
}

/// An index of a collection.
#[derive(Clone)]
pub struct Index {
    pub spec: Arc<IndexSpec>,
    /// The model for new tables. Older tables keep theirs until they are rebuilt.
    pub model: Option<Arc<SavedModel>>,
    /// How many items there were when training was last tried.
    pub trained_at: Option<usize>,
}

pub struct SavedModel {
    pub model: Arc<dyn Model>,
    pub blob: Arc<Blob>,
}

/// One index of one segment. Its rows are the entries of the descriptor's column.
pub struct SegmentTable {
    pub key: IndexKey,
    pub table: Table,
    pub blob: Arc<Blob>,
    pub model: Option<Arc<SavedModel>>,
}

#[derive(Clone)]
pub struct LiveSegment {
    pub segment: Arc<Segment>,
    /// The rows that have been removed or replaced since it was written.
    pub removed: Arc<FixedBitSet>,
    pub live: usize,
    /// The same for each of its columns.
    live_entries: Vec<usize>,
    /// The live rows that have a thumbnail.
    pub pictures: usize,
    pub tables: Vec<Arc<SegmentTable>>,
}

/// A row among the segments of one generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowAddress {
    pub segment: usize,
    pub row: usize,
}

impl Segment {
    pub fn open(blob: Blob, cache: &Arc<Cache>) -> Result<Self> {
        let rows = Rows::open(blob.bytes.clone()).ok_or_else(|| malformed(&blob))?;
        Ok(Self { rows, blob: Arc::new(blob), fields: Columns::new(cache), cache: cache.clone() })
    }

    /// The rows, removed or not, that pass a filter.
    pub fn select(&self, filter: &Filter, cancel: &Cancel) -> Result<Arc<Selection>> {
        self.fields.select(&self.rows, filter, cancel)
    }

    pub fn open_table(
        &self,
        spec: &IndexSpec,
        model: Option<Arc<SavedModel>>,
        blob: Blob,
    ) -> Result<Arc<SegmentTable>> {
        let column = self.rows.column(spec.descriptor()).ok_or_else(|| malformed(&blob))?;
        let trained = model.as_ref().map(|saved| saved.model.clone());
        let table = Table::open(&*spec.space, trained, column.words.clone(), blob.bytes.clone());
        let table = table.ok_or_else(|| malformed(&blob))?;
        Ok(Arc::new(SegmentTable { key: spec.key, table, blob: Arc::new(blob), model }))
    }
}

impl SavedModel {
    pub fn new(model: Arc<dyn Model>, folder: &Folder) -> Result<Self> {
        let blob = folder.create_in_memory("model", &|out| out.write_all(&model.to_bytes()))?;
        Ok(Self { model, blob: Arc::new(blob) })
    }
}

impl Index {
    pub fn untrained(spec: &Arc<IndexSpec>) -> Self {
        Self { spec: spec.clone(), model: None, trained_at: None }
    }

    pub fn trained_model(&self) -> Option<&Arc<dyn Model>> {
        self.model.as_ref().map(|saved| &saved.model)
    }
}

impl LiveSegment {
    pub fn new(segment: Segment) -> Self {
        let live = segment.rows.count();
        Self {
            live_entries: segment.rows.columns.iter().map(|column| column.entries()).collect(),
            pictures: segment.rows.thumbnails(),
            segment: Arc::new(segment),
            removed: Arc::new(FixedBitSet::with_capacity(live)),
            live,
            tables: vec![],
        }
    }

    pub fn rows(&self) -> &Rows {
        &self.segment.rows
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.segment, &other.segment)
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.rows().find(id).ok().filter(|&row| !self.removed[row])
    }

    pub fn remove(&mut self, row: usize) {
        Arc::make_mut(&mut self.removed).insert(row);
        self.live -= 1;
        self.pictures -= usize::from(self.rows().get(row).has_thumbnail());
        for (column, live) in self.segment.rows.columns.iter().zip(&mut self.live_entries) {
            *live -= usize::from(column.entry_of(row).is_some());
        }
    }

    /// How many live rows have a descriptor.
    pub fn holders(&self, descriptor: DescriptorId) -> usize {
        let column = self.rows().columns.iter().position(|column| column.id == descriptor);
        column.map_or(0, |column| self.live_entries[column])
    }

    pub fn table(&self, key: IndexKey) -> Option<&Arc<SegmentTable>> {
        self.tables.iter().find(|table| table.key == key)
    }

    pub fn attach(&mut self, table: Arc<SegmentTable>) {
        self.tables.retain(|own| own.key != table.key);
        self.tables.push(table);
    }

    /// Whether it holds the index's descriptor, but no table of it that passes a test.
    pub fn lacks_table(&self, spec: &IndexSpec, passes: impl Fn(&Table) -> bool) -> bool {
        self.rows().column(spec.descriptor()).is_some()
            && !self.table(spec.key).is_some_and(|own| passes(&own.table))
    }

    pub fn is_stale(&self, index: &Index) -> bool {
        self.lacks_table(&index.spec, |table| table.has_model(index.trained_model()))
    }
}

impl RowAddress {
    pub fn get(self, segments: &[LiveSegment]) -> Row<'_> {
        segments[self.segment].rows().get(self.row)
    }

    /// Where the live row with an id is. There is at most one.
    pub fn of(id: &str, segments: &[LiveSegment]) -> Option<Self> {
        let mut numbered = segments.iter().enumerate();
        numbered.find_map(|(segment, live)| Some(Self { segment, row: live.find(id)? }))
    }
}

/// The live rows whose ids come after `after`.
pub fn in_id_order<'a>(
    segments: &'a [LiveSegment],
    after: &str,
) -> impl Iterator<Item = RowAddress> + use<'a> {
    let runs = segments.iter().enumerate().map(|(segment, live)| {
        let rows = live.rows();
        let first = rows.find(after).map_or_else(|next| next, |row| row + 1);
        let kept = (first..rows.count()).filter(|&row| !live.removed[row]);
        kept.map(move |row| (rows.id(row), RowAddress { segment, row }))
    });
    runs.collect::<Vec<_>>().into_iter().kmerge().map(|(_, address)| address)
}

fn malformed(blob: &Blob) -> Error {
    Error::internal(format!("{} does not have the size that its contents need", blob.name))
}
