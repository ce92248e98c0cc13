//! Writes segments and their tables, reusing what earlier ones have computed.

use std::io::{self, Write};
use std::sync::Arc;

use super::live::{Index, LiveSegment, RowAddress, Segment, SegmentTable, in_id_order};
use super::rows::{Row, Rows};
use crate::error::Result;
use crate::index::Table;
use crate::metadata::Cache;
use crate::store::DescriptorId;
use crate::store::folder::{Blob, Fill, Folder};

/// Where new bytes go.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    /// For what no snapshot will name.
    Memory,
    Folder(&'a Folder),
    /// For a commit, which has to be applied even when the disk has no room for its segment.
    FolderOrMemory(&'a Folder),
}

impl Storage<'_> {
    fn create(self, extension: &str, size: usize, fill: Fill) -> io::Result<Blob> {
        match self {
            Self::Memory => Folder::new(Default::default()).create_in_memory(extension, fill),
            Self::Folder(folder) => folder.create(extension, size, fill),
            Self::FolderOrMemory(folder) => folder.create(extension, size, fill).or_else(|error| {
                tracing::warn!(%error, "keeping a segment in memory");
                folder.create_in_memory(extension, fill)
            }),
        }
    }

    /// A segment's table on the index's model, or `None` when it lacks the descriptor.
    pub fn reindex(self, live: &LiveSegment, index: &Index) -> Result<Option<Arc<SegmentTable>>> {
        self.table(&live.segment, index, &|row| Some((live, row)))
    }

    fn table<'a>(
        self,
        segment: &Segment,
        index: &Index,
        origin: &(dyn Fn(usize) -> Option<(&'a LiveSegment, usize)> + Sync),
    ) -> Result<Option<Arc<SegmentTable>>> {
        let spec = &*index.spec;
        let Some(column) = segment.rows.column(spec.descriptor()) else { return Ok(None) };
        let known = |entry| {
            let (earlier, row) = origin(column.row_of(entry))?;
            let entry = earlier.rows().column(spec.descriptor())?.entry_of(row)?;
            Some((&earlier.table(spec.key)?.table, entry))
        };
        let model = index.trained_model();
        let size = Table::size(&*spec.space, model, column.entries());
        let fill =
            |out: &mut dyn Write| Table::write(&*spec.space, model, &column.words, &known, out);
        let blob = self.create("table", size, &fill)?;
        segment.open_table(spec, index.model.clone(), blob).map(Some)
    }
}

pub struct Builder<'a> {
    pub storage: Storage<'a>,
    pub cache: &'a Arc<Cache>,
    /// The descriptors to keep. Items may still hold others, which have been removed.
    pub descriptors: Vec<DescriptorId>,
    pub indexes: &'a [Index],
}

impl Builder<'_> {
    /// A segment of rows that are in id order. `origins` is empty, or says for each row where in
    /// `earlier` there is one with the same descriptors.
    pub fn build(
        &self,
        rows: &[Row],
        earlier: &[LiveSegment],
        origins: &[Option<RowAddress>],
    ) -> Result<LiveSegment> {
        let size = rows.iter().map(|row| row.size()).sum();
        let fill = |out: &mut dyn Write| Rows::write(rows, &self.descriptors, out);
        let blob = self.storage.create("rows", size, &fill)?;
        let mut live = LiveSegment::new(Segment::open(blob, self.cache)?);
        let origin = |row: usize| {
            let RowAddress { segment, row } = (*origins.get(row)?)?;
            Some((&earlier[segment], row))
        };
        for index in self.indexes {
            live.tables.extend(self.storage.table(&live.segment, index, &origin)?);
        }
        Ok(live)
    }

    /// The live rows of several segments as one.
    pub fn merge(&self, inputs: &[LiveSegment]) -> Result<LiveSegment> {
        let origins: Vec<_> = in_id_order(inputs, "").map(Some).collect();
        let rows: Vec<_> = origins.iter().flatten().map(|address| address.get(inputs)).collect();
        self.build(&rows, inputs, &origins)
    }
}
