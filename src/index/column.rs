//! The descriptors of a run of rows.

use std::ops::Range;

use crate::memory::{Array, prefetch};
use crate::space::Operand;

/// The CPU finds the rest of a longer descriptor by itself.
const PREFETCHED_WORDS: usize = 1024;

/// Packed descriptors, end to end.
#[derive(Clone)]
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

/// Packed descriptors, with what their space has precomputed for each.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    starts: &'a [u64],
    words: &'a [u32],
    precomputed: &'a [f64],
    /// The precomputed numbers of one row.
    pub precomputed_len: usize,
}

impl<'a> Column<'a> {
    pub fn new(words: &'a Words, precomputed: &'a [f64], precomputed_len: usize) -> Self {
        Self { starts: &words.starts, words: &words.words, precomputed, precomputed_len }
    }

    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn get(&self, row: usize) -> Operand<'a> {
        Operand { words: self.words(row), precomputed: self.precomputed(row..row + 1) }
    }

    #[inline]
    pub fn words(&self, row: usize) -> &'a [u32] {
        &self.words[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    #[inline]
    pub fn precomputed(&self, rows: Range<usize>) -> &'a [f64] {
        &self.precomputed[rows.start * self.precomputed_len..rows.end * self.precomputed_len]
    }

    /// Starts loading where a row lies, which `prefetch` needs to know.
    #[inline]
    pub fn prefetch_start(&self, row: usize) {
        prefetch(&self.starts[row..][..2]);
    }

    #[inline]
    pub fn prefetch(&self, row: usize) {
        let Operand { words, precomputed } = self.get(row);
        prefetch(&words[..words.len().min(PREFETCHED_WORDS)]);
        prefetch(precomputed);
    }
}
