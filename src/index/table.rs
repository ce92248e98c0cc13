//! The pivot table of one run of rows, as flat bytes that can be mapped from a file.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use rayon::prelude::*;

use super::Basis;
use super::blocks::{self, BLOCK, CoarseBlock, Entry, Front};
use super::grid::FINE;
use super::point::{Point, PointError};
use crate::memory::{Array, LINE, aligned_copy, pad, write_array};
use crate::space::{Operand, Space};

/// Rows placed at a time, which bounds the memory of a build.
const CHUNK: usize = 4096;
/// Fewer rows than this are not worth waking another thread for.
const SHARE: usize = 8;

/// The packed descriptors of a run of rows.
pub struct Words {
    /// Where each row starts, then where the last one ends.
    pub starts: Array<u64>,
    pub words: Array<u32>,
}

impl Words {
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u32] {
        &self.words[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}

/// Each row's precomputed numbers, and with a basis its point. Rows are *slots* in the order of the
/// blocks.
pub struct Table {
    rows: usize,
    pub(super) precomputed_len: usize,
    precomputed_rows: Array<f64>,
    pub(super) levels: Option<Levels>,
}

pub(super) struct Levels {
    pub basis: Arc<Basis>,
    pub errors: Errors,
    full_rows: Array<f32>,
    pub row_of_slot: Array<u32>,
    pub boxes: Array<[Front; 2]>,
    pub regions: Vec<[Front; 2]>,
    pub coarse_blocks: Array<CoarseBlock>,
    pub fine_rows: Array<[i8; FINE]>,
}

/// The greatest errors among a table's rows.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Errors {
    pub coarse: f64,
    pub fine: f64,
    pub length: f64,
    pub tail_square: f64,
}

/// The rows of one table that a search may return, a bit for each slot.
#[derive(Clone)]
pub struct Mask(pub(super) Vec<u32>);

impl Mask {
    pub(super) fn allows_fewer(&self, rows: u32) -> bool {
        self.0
            .iter()
            .try_fold(0, |seen, bits| Some(seen + bits.count_ones()).filter(|&seen| seen < rows))
            .is_some()
    }

    pub fn forbid(&mut self, slot: u32) {
        self.0[slot as usize / BLOCK] &= !(1 << (slot as usize % BLOCK));
    }
}

impl Table {
    /// Writes the table of `words`. `known` names a row of another table, in the same space, with
    /// the same descriptor.
    pub fn write<'a>(
        space: &dyn Space,
        basis: Option<&Arc<Basis>>,
        words: &Words,
        known: &(dyn Fn(usize) -> Option<(&'a Table, usize)> + Sync),
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (rows, precomputed_len) = (words.rows(), space.precomputed_len());
        let mut precomputed_rows = vec![0.0; rows * precomputed_len];
        let each_row =
            precomputed_rows.par_chunks_mut(precomputed_len.max(1)).with_min_len(SHARE).enumerate();
        each_row.for_each(|(row, precomputed)| match known(row) {
            Some((table, row)) => precomputed.copy_from_slice(table.precomputed(row)),
            None => space.precompute_into(words.row(row), precomputed),
        });
        write_array(out, &precomputed_rows)?;
        let Some(basis) = basis else { return Ok(()) };

        let place = |row: usize| {
            let point =
                known(row).and_then(|(table, row)| table.point(basis, row)).unwrap_or_else(|| {
                    basis.place(
                        space,
                        Operand {
                            words: words.row(row),
                            precomputed: &precomputed_rows[row * precomputed_len..]
                                [..precomputed_len],
                        },
                    )
                });
            (basis.grid.encode(basis.norm(), &point.coordinates, point.error), point)
        };
        let (mut entries, mut fine_rows) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        let (mut errors, mut worst) = (Errors::default(), PointError::default());
        for start in (0..rows).step_by(CHUNK) {
            let chunk = (start..rows.min(start + CHUNK)).into_par_iter().with_min_len(SHARE);
            for (code, point) in chunk.map(place).collect::<Vec<_>>() {
                out.write_all(bytemuck::cast_slice(&point.coordinates))?;
                entries.push(Entry::new(code.coarse, fine_rows.len()));
                fine_rows.push(code.fine);
                (errors.coarse, errors.fine) =
                    (errors.coarse.max(code.coarse_error), errors.fine.max(code.fine_error));
                worst = worst.max(point.error);
            }
        }
        write_array(
            out,
            &[Errors { length: worst.length, tail_square: worst.tail_square, ..errors }],
        )?;
        blocks::group(&mut entries);
        entries.iter().try_for_each(|entry| out.write_all(&entry.row.to_le_bytes()))?;
        pad(out, rows * size_of::<u32>())?;
        entries
            .chunks(BLOCK * BLOCK)
            .try_for_each(|entries| write_array(out, &blocks::boxes(entries)))?;
        let tile = |block: &[Entry]| blocks::tile(block.iter().map(|entry| entry.coarse));
        entries.chunks(BLOCK).try_for_each(|block| write_array(out, &tile(block)))?;
        entries.iter().try_for_each(|entry| write_array(out, &fine_rows[entry.row as usize]))
    }

    /// Reads what `write` wrote, from bytes that start on a cache line. `None` when the sizes do
    /// not fit.
    pub fn open(
        space: &dyn Space,
        basis: Option<Arc<Basis>>,
        rows: usize,
        mut bytes: Bytes,
    ) -> Option<Self> {
        let precomputed_len = space.precomputed_len();
        let precomputed_rows = Array::take(&mut bytes, rows * precomputed_len)?;
        let Some(basis) = basis else {
            return Some(Self { rows, precomputed_len, precomputed_rows, levels: None });
        };
        let full_rows = Array::take(&mut bytes, rows * basis.width())?;
        // Every query jumps about in the rest, which huge pages make much cheaper.
        let bytes = &mut aligned_copy(&bytes);
        let mut levels = Levels {
            basis,
            full_rows,
            errors: Array::take(bytes, 1)?[0],
            row_of_slot: Array::take(bytes, rows)?,
            boxes: Array::take(bytes, rows.div_ceil(BLOCK * BLOCK))?,
            regions: vec![],
            coarse_blocks: Array::take(bytes, rows.div_ceil(BLOCK))?,
            fine_rows: Array::take(bytes, rows)?,
        };
        levels.regions = levels.boxes.chunks(BLOCK).map(blocks::regions).collect();
        bytes.is_empty().then_some(Self {
            rows,
            precomputed_len,
            precomputed_rows,
            levels: Some(levels),
        })
    }

    /// About how many bytes `write` will write.
    pub fn size(space: &dyn Space, basis: Option<&Arc<Basis>>, rows: usize) -> usize {
        rows * (space.precomputed_len() * size_of::<f64>()
            + basis.map_or(0, |basis| basis.width() * 4 + 2 * LINE))
    }

    pub fn basis(&self) -> Option<&Arc<Basis>> {
        self.levels.as_ref().map(|levels| &levels.basis)
    }

    #[inline]
    pub fn precomputed(&self, row: usize) -> &[f64] {
        &self.precomputed_rows[row * self.precomputed_len..][..self.precomputed_len]
    }

    pub(super) fn precomputed_rows(&self, rows: Range<usize>) -> &[f64] {
        &self.precomputed_rows[rows.start * self.precomputed_len..rows.end * self.precomputed_len]
    }

    pub fn mask(&self, allows: impl Fn(usize) -> bool) -> Mask {
        let mut blocks = vec![0; self.rows.div_ceil(BLOCK)];
        let order = self.levels.as_ref().map(|levels| &*levels.row_of_slot);
        for slot in 0..self.rows {
            blocks[slot / BLOCK] |=
                u32::from(allows(order.map_or(slot, |order| order[slot] as usize)))
                    << (slot % BLOCK);
        }
        Mask(blocks)
    }

    /// The slot of each row.
    pub fn slots(&self) -> Vec<u32> {
        let mut slots: Vec<u32> = (0..self.rows as u32).collect();
        let order = self.levels.iter().flat_map(|levels| levels.row_of_slot.iter());
        order.enumerate().for_each(|(slot, &row)| slots[row as usize] = slot as u32);
        slots
    }

    /// The rows that a mask allows.
    pub(super) fn allowed(&self, mask: &Mask) -> Vec<u32> {
        let order = self.levels.as_ref().map(|levels| &*levels.row_of_slot);
        let slots = mask
            .0
            .iter()
            .enumerate()
            .flat_map(|(block, &bits)| ones(bits).map(move |at| block * BLOCK + at));
        slots.map(|slot| order.map_or(slot as u32, |order| order[slot])).collect()
    }

    pub(super) fn point(&self, basis: &Arc<Basis>, row: usize) -> Option<Point> {
        let levels = self.levels.as_ref().filter(|levels| Arc::ptr_eq(&levels.basis, basis))?;
        let coordinates = levels.full(row).to_vec();
        Some(Point { coordinates, error: levels.errors.of_points() })
    }
}

impl Levels {
    #[inline(always)]
    pub fn full(&self, row: usize) -> &[f32] {
        let width = self.basis.width();
        &self.full_rows[row * width..][..width]
    }
}

impl Errors {
    pub fn of_points(self) -> PointError {
        PointError { length: self.length, tail_square: self.tail_square }
    }
}

/// The positions of the set bits.
#[inline(always)]
pub(super) fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
