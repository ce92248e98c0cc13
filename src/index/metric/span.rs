//! Distances as the metric methods know them: as spans that are sure to hold the true value.

use bytemuck::{Pod, Zeroable};

use crate::index::pivots::{ABSOLUTE_ERROR, RELATIVE_ERROR};
use crate::space::{Interval, Space};

/// Holds one distance, or each of many. Only this type knows of rounding.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub low: f32,
    pub high: f32,
}

impl Span {
    /// Holds no distance, and so is farther than any limit from every span.
    pub const EMPTY: Self = Self { low: f32::MAX, high: f32::MIN };
    /// Holds every distance, and so rules nothing out.
    pub const UNKNOWN: Self = Self { low: 0.0, high: f32::INFINITY };

    /// Widens an estimate in a space whose distances are mostly about `typical`. The margin also
    /// covers the 32-bit subtractions below.
    #[inline]
    pub fn new(space: &dyn Space, Interval { low, high }: Interval, typical: f64) -> Self {
        let high = space.metric(high);
        let margin = ABSOLUTE_ERROR + RELATIVE_ERROR * (high + typical);
        let low = ((space.metric(low) - margin) as f32).next_down().min(f32::MAX);
        Self { low: low.max(0.0), high: ((high + margin) as f32).next_up() }
    }

    /// Holds every distance up to `self`'s.
    pub fn ball(self) -> Self {
        Self { low: 0.0, ..self }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn middle(self) -> f32 {
        self.low.midpoint(self.high)
    }

    /// The triangle inequality: two objects at these distances from a third are at least this far
    /// apart. It may be negative.
    #[inline]
    pub fn gap(self, other: Self) -> f32 {
        greater(self.low - other.high, other.low - self.high)
    }
}

/// The best bound from several pivots.
#[inline]
pub fn widest_gap(a: &[Span], b: &[Span]) -> f32 {
    const LANES: usize = 8;
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b.as_chunks::<LANES>();
    // A maximum for each lane lets the compiler use vector instructions.
    let mut widest = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        widest = std::array::from_fn(|lane| greater(widest[lane], a[lane].gap(b[lane])));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a.gap(*b));
    widest.into_iter().chain(rest).fold(0.0, greater)
}

/// No gap is NaN, since every `low` is finite, so this can be quicker than `f32::max`.
#[inline]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
