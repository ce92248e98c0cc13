//! One precomputed number that sums up a text, a set or a tree: 52 bits in its mantissa and a size
//! in its exponent.
//!
//! In a sketch of a multiset, elements fall into classes, and a bit says "at least one" or "at
//! least two" of a class. A bit that only one side has set stands for an element that the other
//! side lacks.

use fearless_simd::dispatch;

use super::simd;

pub const BITS: u32 = 52;
/// Greater sizes are stored as this.
pub const MAX_SIZE: i32 = 2000;
const MANTISSA: u64 = (1 << BITS) - 1;

#[derive(Clone, Copy)]
pub struct Sketch(pub f64);

impl Sketch {
    pub fn new(bits: u64, size: usize) -> Self {
        Self(f64::from_bits(bits & MANTISSA | (size.min(MAX_SIZE as usize) as u64 + 1) << BITS))
    }

    /// Counts to two in each of 26 classes, which keeps the letters a to z apart.
    pub fn of_multiset(elements: &[u32]) -> Self {
        let add = |bits: u64, once: u64| bits | once | (bits & once) << (BITS / 2);
        Self::new(
            elements.iter().map(|element| 1 << (element % (BITS / 2))).fold(0, add),
            elements.len(),
        )
    }

    pub fn of_set(elements: &[u32]) -> Self {
        Self::new(
            elements.iter().fold(0, |bits, element| bits | 1 << (element % BITS)),
            elements.len(),
        )
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0.to_bits() & MANTISSA
    }

    #[inline(always)]
    pub fn size(self) -> i32 {
        (self.0.to_bits() >> BITS) as i32 - 1
    }

    /// The most elements that two multisets can share, if neither size was cut.
    #[inline(always)]
    pub fn most_shared(self, other: Self) -> i32 {
        let left = |a: Self, b: Self| a.size() - (a.bits() & !b.bits()).count_ones() as i32;
        left(self, other).min(left(other, self))
    }

    /// The fewest insertions, deletions and replacements that could turn one multiset into the
    /// other. It depends only on the difference in size, which cutting can only lessen.
    #[inline(always)]
    pub fn fewest_edits(self, other: Self) -> f32 {
        (self.size().max(other.size()) - self.most_shared(other)) as f32
    }

    /// Writes `bound` between this sketch and each of `precomputed_rows`.
    #[inline(always)]
    pub fn bound_each(
        self,
        precomputed_rows: &[f64],
        lower_bounds: &mut [f32],
        bound: impl Fn(Self, Self) -> f32,
    ) -> bool {
        dispatch!(simd::level(), _simd => {
            lower_bounds.iter_mut().zip(precomputed_rows).for_each(|(lower_bound, &precomputed)| *lower_bound = bound(self, Self(precomputed)));
        });
        true
    }
}
