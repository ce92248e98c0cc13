//! Random items of a collection, on which indexes are trained and tried.

use std::ops::Range;

use rayon::prelude::*;

use super::generation::Generation;
use super::segment::{Builder, Index, LiveSegment, Row, Storage};
use crate::error::Result;
use crate::metadata::{Cache, Documents};
use crate::space::{Operand, Space};
use crate::store::{DescriptorId, Item};

/// A model is trained on at most this many items.
pub const TRAINING_ITEMS: usize = 4096;

/// Items that all have one descriptor.
pub struct Sample<'a> {
    pub rows: Vec<Row<'a>>,
    descriptor: DescriptorId,
}

impl<'a> Sample<'a> {
    /// Up to `count`, without repeats, in random order. Equal seeds draw equal items on every
    /// replica.
    pub fn draw(
        generation: &'a Generation,
        descriptor: DescriptorId,
        count: usize,
        seed: u64,
    ) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let holders = generation.list("").filter(|row| row.words(descriptor).is_some());
        let mut rows = random.choose_multiple(holders, count.min(generation.holders(descriptor)));
        random.shuffle(&mut rows);
        Self { rows, descriptor }
    }

    pub fn sort_by_id(&mut self) {
        self.rows.sort_unstable_by_key(|row| row.id());
    }

    pub fn words(&self, number: usize) -> &'a [u32] {
        self.rows[number].words(self.descriptor).expect("only holders are drawn")
    }

    pub fn precompute(&self, space: &dyn Space) -> Vec<Vec<f64>> {
        let numbers = (0..self.count()).into_par_iter();
        numbers.map(|number| space.precompute(self.words(number))).collect()
    }

    pub fn operands<'b>(&'b self, precomputed: &'b [Vec<f64>]) -> Vec<Operand<'b>> {
        let numbered = precomputed.iter().enumerate();
        numbered
            .map(|(number, precomputed)| Operand { words: self.words(number), precomputed })
            .collect()
    }

    /// A segment in memory with just the descriptors of some rows, which must be in id order.
    pub fn segment(&self, numbers: Range<usize>, index: &Index) -> Result<LiveSegment> {
        let bare = |number| Item {
            id: self.id(number).into(),
            descriptors: [(self.descriptor, self.words(number).into())].into_iter().collect(),
            ..Item::default()
        };
        let items: Vec<_> = numbers.map(bare).collect();
        let rows: Vec<_> = items.iter().map(Row::New).collect();
        self.with_builder(index, |builder| builder.build(&rows, &[], &[]))
    }

    pub fn merge(&self, segments: &[LiveSegment], index: &Index) -> Result<LiveSegment> {
        self.with_builder(index, |builder| builder.merge(segments))
    }

    fn with_builder<T>(&self, index: &Index, build: impl FnOnce(Builder) -> T) -> T {
        build(Builder {
            storage: Storage::Memory,
            cache: &Cache::new(0),
            descriptors: vec![self.descriptor],
            indexes: std::slice::from_ref(index),
        })
    }
}

impl Documents for Sample<'_> {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn id(&self, row: usize) -> &str {
        self.rows[row].id()
    }

    fn metadata(&self, row: usize) -> &str {
        self.rows[row].metadata()
    }
}
