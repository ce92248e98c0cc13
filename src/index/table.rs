//! One run of rows, ready to be searched: flat bytes that can be mapped from a file.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;

use super::column::{Column, Words};
use super::mask::Mask;
use super::method::{Model, Structure};
use crate::memory::{Array, write_array};
use crate::space::Space;

/// Fewer rows than this are not worth waking another thread for.
const SHARE: usize = 8;

/// Descriptors, what is precomputed for them, and with a model their structure.
pub struct Table {
    words: Words,
    precomputed: Array<f64>,
    precomputed_len: usize,
    model: Option<Arc<dyn Model>>,
    structure: Option<Arc<dyn Structure>>,
}

impl Table {
    /// Writes the table of `words`. `known` names a row of another table, in the same space, with
    /// the same descriptor.
    pub fn write<'a>(
        space: &dyn Space,
        model: Option<&Arc<dyn Model>>,
        words: &Words,
        known: &(dyn Fn(usize) -> Option<(&'a Table, usize)> + Sync),
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let precomputed_len = space.precomputed_len();
        let mut precomputed = vec![0.0; words.rows() * precomputed_len];
        let rows = precomputed.par_chunks_mut(precomputed_len.max(1)).with_min_len(SHARE);
        rows.enumerate().for_each(|(row, numbers)| match known(row) {
            Some((table, row)) => numbers.copy_from_slice(table.column().get(row).precomputed),
            None => space.precompute_into(words.row(row), numbers),
        });
        write_array(out, &precomputed)?;

        let Some(model) = model else { return Ok(()) };
        let earlier = |row| {
            let (table, row) = known(row).filter(|(table, _)| table.has_model(Some(model)))?;
            Some((table.structure()?, row))
        };
        model.write(space, Column::new(words, &precomputed, precomputed_len), &earlier, out)
    }

    /// Reads what `write` wrote, from bytes that start on a cache line. `None` when the sizes do
    /// not fit.
    pub fn open(
        space: &dyn Space,
        model: Option<Arc<dyn Model>>,
        words: Words,
        mut bytes: Bytes,
    ) -> Option<Self> {
        let precomputed_len = space.precomputed_len();
        let precomputed = Array::take(&mut bytes, words.rows() * precomputed_len)?;
        let structure = match model.clone() {
            Some(model) => Some(model.open(words.rows(), bytes)?),
            None => None,
        };
        Some(Self { words, precomputed, precomputed_len, model, structure })
    }

    /// About how many bytes `write` will write.
    pub fn size(space: &dyn Space, model: Option<&Arc<dyn Model>>, rows: usize) -> usize {
        let precomputed = space.precomputed_len() * size_of::<f64>();
        rows * (precomputed + model.map_or(0, |model| model.bytes_per_row()))
    }

    pub fn anonymous_bytes(&self) -> usize {
        self.structure().map_or(0, Structure::anonymous_bytes)
    }

    pub fn model(&self) -> Option<&Arc<dyn Model>> {
        self.model.as_ref()
    }

    pub fn has_model(&self, model: Option<&Arc<dyn Model>>) -> bool {
        match (&self.model, model) {
            (Some(own), Some(other)) => Arc::ptr_eq(own, other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    #[inline]
    pub fn column(&self) -> Column<'_> {
        Column::new(&self.words, &self.precomputed, self.precomputed_len)
    }

    pub fn mask(&self, allows: impl Fn(usize) -> bool) -> Mask {
        match self.row_of_slot() {
            Some(rows) => Mask::new(rows.len(), |slot| allows(rows[slot] as usize)),
            None => Mask::new(self.words.rows(), allows),
        }
    }

    /// The slot of each row.
    pub fn slots(&self) -> Vec<u32> {
        let mut slots: Vec<u32> = (0..self.words.rows() as u32).collect();
        for (slot, &row) in self.row_of_slot().unwrap_or_default().iter().enumerate() {
            slots[row as usize] = slot as u32;
        }
        slots
    }

    pub fn shared_structure(&self) -> Option<Arc<dyn Structure>> {
        self.structure.clone()
    }

    pub(super) fn structure(&self) -> Option<&dyn Structure> {
        self.structure.as_deref()
    }

    pub(super) fn row_of_slot(&self) -> Option<&[u32]> {
        self.structure()?.row_of_slot()
    }
}
