//! Matrices with a row for each token, laid out for the kernels.
//!
//! Columns are kept in *strips* of 64, one strip after another. A strip is one head of attention,
//! and one thread's share of a product. Its rows are padded to whole *tiles* of six, which is what
//! a kernel keeps in registers.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

pub const LANES: usize = 16;
pub const STRIP_VECTORS: usize = 4;
pub const STRIP_WIDTH: usize = STRIP_VECTORS * LANES;
pub const TILE_ROWS: usize = 6;

/// The part of a row that lies in one strip.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Span(pub [[f32; LANES]; STRIP_VECTORS]);

pub type Tile = [Span; TILE_ROWS];

impl Span {
    pub const ZERO: Self = Self([[0.0; LANES]; STRIP_VECTORS]);

    /// The last span is filled up with zeros.
    pub fn split(numbers: &[f32]) -> Vec<Self> {
        let mut spans = vec![Self::ZERO; numbers.len().div_ceil(STRIP_WIDTH)];
        bytemuck::cast_slice_mut(&mut spans)[..numbers.len()].copy_from_slice(numbers);
        spans
    }

    #[inline(always)]
    pub fn numbers(&self) -> &[f32; STRIP_WIDTH] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn numbers_mut(&mut self) -> &mut [f32; STRIP_WIDTH] {
        bytemuck::cast_mut(self)
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, vector: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[vector])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: usize, numbers: f32x16<S>) {
        numbers.store_array(&mut self.0[vector]);
    }
}

#[derive(Clone)]
pub struct Matrix {
    rows: usize,
    tiles: Vec<Tile>,
}

impl Matrix {
    pub fn zeros(rows: usize, width: usize) -> Self {
        let tiles = rows.div_ceil(TILE_ROWS) * width.div_ceil(STRIP_WIDTH);
        Self { rows, tiles: vec![[Span::ZERO; TILE_ROWS]; tiles] }
    }

    /// From one row after another.
    pub fn from_rows(numbers: &[f32], width: usize) -> Self {
        let mut matrix = Self::zeros(numbers.len() / width, width);
        for (row, numbers) in numbers.chunks_exact(width).enumerate() {
            for (span, numbers) in matrix.spans_mut(row).zip(numbers.chunks(STRIP_WIDTH)) {
                span.numbers_mut()[..numbers.len()].copy_from_slice(numbers);
            }
        }
        matrix
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn width(&self) -> usize {
        self.strip_count() * STRIP_WIDTH
    }

    pub fn strip_count(&self) -> usize {
        self.tiles.len() / self.tiles_in_strip()
    }

    pub fn tiles_in_strip(&self) -> usize {
        self.rows.div_ceil(TILE_ROWS)
    }

    pub fn strip(&self, strip: usize) -> &[Tile] {
        &self.tiles[strip * self.tiles_in_strip()..][..self.tiles_in_strip()]
    }

    pub fn par_strips_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [Tile]> {
        let tiles = self.tiles_in_strip();
        self.tiles.par_chunks_exact_mut(tiles)
    }

    #[inline(always)]
    pub fn spans(&self, row: usize) -> impl Iterator<Item = &Span> {
        let strips = self.tiles.chunks_exact(self.tiles_in_strip());
        strips.map(move |strip| &strip.as_flattened()[row])
    }

    #[inline(always)]
    pub fn spans_mut(&mut self, row: usize) -> impl Iterator<Item = &mut Span> {
        let tiles = self.tiles_in_strip();
        self.tiles.chunks_exact_mut(tiles).map(move |strip| &mut strip.as_flattened_mut()[row])
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        self.spans(row).flat_map(Span::numbers).copied().collect()
    }

    /// A copy with one more row at the end.
    pub fn with_row(&self, last: &[f32]) -> Self {
        let mut longer = Self::zeros(self.rows + 1, self.width());
        longer.par_strips_mut().zip(Span::split(last)).enumerate().for_each(
            |(at, (strip, last))| {
                strip[..self.tiles_in_strip()].copy_from_slice(self.strip(at));
                strip.as_flattened_mut()[self.rows] = last;
            },
        );
        longer
    }

    /// A matrix of that one row.
    pub fn only(&self, row: usize) -> Self {
        Self::from_rows(&self.row(row), self.width())
    }
}
