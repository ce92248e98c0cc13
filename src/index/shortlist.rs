//! The rows that no level of a table has ruled out, which are compared in order of their bounds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::search::Refiner;
use crate::memory::prefetch;

/// A row's words are fetched this many comparisons early, and their place twice as early.
const AHEAD: usize = 2;

/// A lower bound, in the basis's unit, with a slot or a row. It sorts by the bound.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Floor(u64);

impl Floor {
    #[inline(always)]
    pub fn new(bound: f32, index: usize) -> Self {
        // The comparison also turns NaN into 0. The bits of a float that is not negative sort as it does.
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
    waiting: BinaryHeap<Reverse<Floor>>,
    /// The rows that have had their turn, in order.
    taken: Vec<Floor>,
}

impl Shortlist {
    #[inline(always)]
    pub fn push(&mut self, floor: Floor) {
        self.waiting.push(Reverse(floor));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn taken(&self) -> impl Iterator<Item = usize> {
        self.taken.iter().map(|floor| floor.index())
    }

    /// Compares the query with up to `count` rows, lowest floor first, while their floors are at most `until`.
    /// `scaled` turns a limit into the floors' unit.
    pub fn refine(&mut self, refiner: &mut Refiner, count: usize, until: f64, scaled: impl Fn(f64) -> f64) {
        let first = self.taken.len();
        let mut fetched = first;
        for next in first.. {
            let limit = scaled(refiner.collector.limit());
            if self.waiting.peek().is_some_and(|lowest| lowest.0.bound() > limit) {
                self.waiting.clear();
            }
            while self.taken.len() < first.saturating_add(count).min(next + 2 * AHEAD)
                && let Some(lowest) = self.waiting.peek_mut().filter(|lowest| lowest.0.bound() <= until.min(limit))
            {
                let Reverse(floor) = PeekMut::pop(lowest);
                prefetch(&refiner.words.starts[floor.index()..][..2]);
                self.taken.push(floor);
            }
            let Some(&floor) = self.taken.get(next).filter(|floor| floor.bound() <= limit) else { return };
            while fetched < self.taken.len().min(next + AHEAD + 1) {
                refiner.prefetch(self.taken[fetched].index());
                fetched += 1;
            }
            refiner.refine(floor.index(), |limit| floor.bound() > scaled(limit));
        }
    }
}
