//! What a keypoint looks like, in 64 bits, and how far two such codes are apart.

use bytemuck::{Pod, Zeroable};

/// The signs of 64 projections of a gradient histogram, the steadiest in the highest bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Code {
    /// The projections that a mirror leaves as they are.
    pub even: u32,
    /// The projections that a mirror negates.
    pub odd: u32,
}

impl Code {
    pub fn mirrored(self) -> Self {
        Self { even: self.even, odd: !self.odd }
    }
}

/// A weight from 0 to 3 for each bit of a query's code. A projection near zero may have either sign
/// in a copy, so its bit counts for little.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Weights {
    pub ones: Code,
    pub twos: Code,
}

impl Weights {
    /// For a stored item, which keeps only signs. Unrelated codes come near as seldom under these
    /// weights as under a query's own.
    pub const EQUAL: Self =
        Self { ones: Code { even: u32::MAX, odd: u32::MAX }, twos: Code { even: 0, odd: 0 } };

    /// Gives the other bits no weight.
    #[inline(always)]
    pub fn only(self, bits: Code) -> Self {
        let keep = |code: Code| Code { even: code.even & bits.even, odd: code.odd & bits.odd };
        Self { ones: keep(self.ones), twos: keep(self.twos) }
    }

    /// The total weight of the bits in which two codes differ.
    #[inline(always)]
    pub fn distance(self, a: Code, b: Code) -> u32 {
        weigh(a.even ^ b.even, self.ones.even, self.twos.even)
            + weigh(a.odd ^ b.odd, self.ones.odd, self.twos.odd)
    }
}

#[inline(always)]
pub(super) fn weigh(bits: u32, ones: u32, twos: u32) -> u32 {
    (bits & ones).count_ones() + 2 * (bits & twos).count_ones()
}
