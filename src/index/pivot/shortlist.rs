//! The rows that no level of a table has ruled out, which are compared in order of their bounds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use crate::index::refiner::Refiner;

/// A row's words are fetched this many comparisons early, and their place twice as early.
const AHEAD: usize = 2;

/// A lower bound, in the basis's unit, with a slot or a row. It sorts by the bound.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LowerBound(u64);

impl LowerBound {
    #[inline(always)]
    pub fn new(bound: f32, index: usize) -> Self {
        // The comparison also turns NaN into 0. The bits of a float that is not negative sort as it
        // does.
        Self(u64::from(if bound > 0.0 { bound.to_bits() } else { 0 }) << 32 | index as u64)
    }

    #[inline(always)]
    pub fn bound(self) -> f64 {
        f32::from_bits((self.0 >> 32) as u32).into()
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

#[derive(Default)]
pub struct Shortlist {
    waiting: BinaryHeap<Reverse<LowerBound>>,
    /// The rows that have had their turn, in order.
    taken: Vec<LowerBound>,
}

impl Shortlist {
    #[inline(always)]
    pub fn push(&mut self, lower_bound: LowerBound) {
        self.waiting.push(Reverse(lower_bound));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn taken(&self) -> impl Iterator<Item = usize> {
        self.taken.iter().map(|lower_bound| lower_bound.index())
    }

    /// Compares the query with up to `count` rows, lowest lower bound first, while their lower
    /// bounds are at most `until`. `scaled` turns a limit into the lower bounds' unit.
    pub fn refine(
        &mut self,
        refiner: &mut Refiner,
        count: usize,
        until: f64,
        scaled: impl Fn(f64) -> f64,
    ) {
        let first = self.taken.len();
        let mut fetched = first;
        for next in first.. {
            let limit = scaled(refiner.collector.limit());
            if self.waiting.peek().is_some_and(|lowest| lowest.0.bound() > limit) {
                self.waiting.clear();
            }
            while self.taken.len() < first.saturating_add(count).min(next + 2 * AHEAD)
                && let Some(lowest) =
                    self.waiting.peek_mut().filter(|lowest| lowest.0.bound() <= until.min(limit))
            {
                let Reverse(lower_bound) = PeekMut::pop(lowest);
                refiner.column.prefetch_start(lower_bound.index());
                self.taken.push(lower_bound);
            }
            let Some(&lower_bound) =
                self.taken.get(next).filter(|lower_bound| lower_bound.bound() <= limit)
            else {
                return;
            };
            while fetched < self.taken.len().min(next + AHEAD + 1) {
                refiner.column.prefetch(self.taken[fetched].index());
                fetched += 1;
            }
            refiner.refine(lower_bound.index(), |limit| lower_bound.bound() > scaled(limit));
        }
    }
}
