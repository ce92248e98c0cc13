//! The points of one run of rows, at three levels of precision.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use rayon::prelude::*;

use super::basis::Basis;
use super::blocks::{self, BLOCK, CoarseBlock, Entry, Front};
use super::grid::FINE;
use super::point::{Point, PointError};
use crate::memory::{Array, aligned_copy, pad, write_array};

/// Rows placed at a time, which bounds the memory of a build.
const CHUNK: usize = 4096;
/// Fewer rows than this are not worth waking another thread for.
const SHARE: usize = 8;

/// The full level is in the order of the rows, and the others in that of the slots.
pub struct Levels {
    pub basis: Arc<Basis>,
    pub errors: Errors,
    full_rows: Array<f32>,
    pub row_of_slot: Array<u32>,
    /// Only blends need it.
    slot_of_row: OnceLock<Vec<u32>>,
    pub boxes: Array<[Front; 2]>,
    pub regions: Vec<[Front; 2]>,
    pub coarse_blocks: Array<CoarseBlock>,
    pub fine_rows: Array<[i8; FINE]>,
    pub copied_bytes: usize,
}

/// The greatest errors among a table's rows.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Errors {
    pub coarse: f64,
    pub fine: f64,
    pub length: f64,
    pub tail_square: f64,
}

impl Levels {
    pub fn write(
        basis: &Basis,
        rows: usize,
        point: &(dyn Fn(usize) -> Point + Sync),
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let encode = |row| {
            let point = point(row);
            (basis.grid.encode(basis.norm(), &point.coordinates, point.error), point)
        };
        let mut entries = Vec::with_capacity(rows);
        let mut fine_rows = Vec::with_capacity(rows);
        let mut errors = Errors::default();
        for start in (0..rows).step_by(CHUNK) {
            let chunk = (start..rows.min(start + CHUNK)).into_par_iter().with_min_len(SHARE);
            for (code, point) in chunk.map(encode).collect::<Vec<_>>() {
                out.write_all(bytemuck::cast_slice(&point.coordinates))?;
                entries.push(Entry::new(code.coarse, fine_rows.len()));
                fine_rows.push(code.fine);
                errors.coarse = errors.coarse.max(code.coarse_error);
                errors.fine = errors.fine.max(code.fine_error);
                errors.length = errors.length.max(point.error.length);
                errors.tail_square = errors.tail_square.max(point.error.tail_square);
            }
        }
        write_array(out, &[errors])?;

        blocks::group(&mut entries);
        for entry in &entries {
            out.write_all(&entry.row.to_le_bytes())?;
        }
        pad(out, rows * size_of::<u32>())?;
        for region in entries.chunks(BLOCK * BLOCK) {
            write_array(out, &blocks::boxes(region))?;
        }
        for block in entries.chunks(BLOCK) {
            write_array(out, &blocks::tile(block.iter().map(|entry| entry.coarse)))?;
        }
        entries.iter().try_for_each(|entry| write_array(out, &fine_rows[entry.row as usize]))
    }

    pub fn open(basis: Arc<Basis>, rows: usize, mut bytes: Bytes) -> Option<Self> {
        let full_rows = Array::take(&mut bytes, rows * basis.width())?;
        let copied_bytes = bytes.len();
        // Every query jumps about in the rest, which huge pages make much cheaper.
        let bytes = &mut aligned_copy(&bytes);
        let errors = Array::take(bytes, 1)?[0];
        let row_of_slot = Array::take(bytes, rows)?;
        let boxes = Array::take(bytes, rows.div_ceil(BLOCK * BLOCK))?;
        let levels = Self {
            basis,
            errors,
            full_rows,
            row_of_slot,
            slot_of_row: OnceLock::new(),
            regions: boxes.chunks(BLOCK).map(blocks::regions).collect(),
            boxes,
            coarse_blocks: Array::take(bytes, rows.div_ceil(BLOCK))?,
            fine_rows: Array::take(bytes, rows)?,
            copied_bytes,
        };
        bytes.is_empty().then_some(levels)
    }

    #[inline(always)]
    pub fn full(&self, row: usize) -> &[f32] {
        let width = self.basis.width();
        &self.full_rows[row * width..][..width]
    }

    pub fn point(&self, row: usize) -> Point {
        let Errors { length, tail_square, .. } = self.errors;
        Point { coordinates: self.full(row).to_vec(), error: PointError { length, tail_square } }
    }

    pub fn slot_of_row(&self) -> &[u32] {
        self.slot_of_row.get_or_init(|| {
            let mut slots = vec![0; self.row_of_slot.len()];
            for (slot, &row) in self.row_of_slot.iter().enumerate() {
                slots[row as usize] = slot as u32;
            }
            slots
        })
    }
}
