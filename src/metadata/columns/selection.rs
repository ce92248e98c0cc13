//! The rows of a segment that pass a filter.

use fixedbitset::FixedBitSet;
use itertools::Either;

#[derive(Debug)]
pub struct Selection {
    count: usize,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    /// Ascending.
    List(Box<[u32]>),
    Bits(FixedBitSet),
}

impl Selection {
    pub(super) fn from_list(rows: Vec<u32>) -> Self {
        Self { count: rows.len(), rows: Rows::List(rows.into()) }
    }

    /// Makes a list if there are at most `few` rows.
    pub(super) fn from_bits(bits: FixedBitSet, few: usize) -> Self {
        let count = bits.count_ones(..);
        if count <= few {
            return Self::from_list(bits.ones().map(|row| row as u32).collect());
        }
        Self { count, rows: Rows::Bits(bits) }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        match &self.rows {
            Rows::List(rows) => rows.binary_search(&(row as u32)).is_ok(),
            Rows::Bits(bits) => bits.contains(row),
        }
    }

    /// In ascending order.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        match &self.rows {
            Rows::List(rows) => Either::Left(rows.iter().map(|&row| row as usize)),
            Rows::Bits(bits) => Either::Right(bits.ones()),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        match &self.rows {
            Rows::List(rows) => size_of_val(&**rows),
            Rows::Bits(bits) => size_of_val(bits.as_slice()),
        }
    }
}
