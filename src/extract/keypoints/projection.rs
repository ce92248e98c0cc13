//! From a keypoint's histograms to its code.
//!
//! A mirror only permutes the bins. The sum of each bin and its mirror image is therefore *even*,
//! which means that a mirror leaves it alone, and their difference is *odd*. Each half is projected
//! on 32 built-in directions, which `learn.rs` derives.

use std::array::from_fn;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::extract::sift::feature::{BINS, CELLS, DIMS};
use crate::extract::sift::plane::LANES;
use crate::space::keypoints::{Code, Weights};
use crate::space::simd;

pub const HALF: usize = DIMS / 2;
pub const BITS: usize = 32;

/// The projections of one half, in units of their usual difference between a picture and its copy.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Table {
    pub factors: [[f32; BITS]; HALF],
    pub offsets: [f32; BITS],
}

pub static TABLES: LazyLock<[Table; 2]> =
    LazyLock::new(|| bytemuck::pod_read_unaligned(include_bytes!("projection.bin")));

/// The even and the odd half.
pub fn halves(histograms: &[f32; DIMS]) -> [[f32; HALF]; 2] {
    let mirrored: [f32; HALF] = from_fn(|index| {
        let row = CELLS - 1 - index / (BINS * CELLS);
        let bin = (BINS - index / CELLS % BINS) % BINS;
        histograms[(row * BINS + bin) * CELLS + index % CELLS]
    });
    [from_fn(|at| histograms[at] + mirrored[at]), from_fn(|at| histograms[at] - mirrored[at])]
}

pub struct Projections([[f32; BITS]; 2]);

impl Projections {
    pub fn of(histograms: &[f32; DIMS]) -> Self {
        let halves = halves(histograms);
        let tables = &*TABLES;
        let mut projections = [[0.0; BITS]; 2];
        dispatch!(simd::level(), simd => for half in 0..2 {
            let Table { factors, offsets } = &tables[half];
            for first in (0..BITS).step_by(LANES) {
                let mut sums = f32x16::from_slice(simd, &offsets[first..][..LANES]);
                for (factors, value) in factors.iter().zip(halves[half]) {
                    sums += f32x16::from_slice(simd, &factors[first..][..LANES]) * value;
                }
                sums.store_slice(&mut projections[half][first..][..LANES]);
            }
        });
        Self(projections)
    }

    pub fn code(&self) -> Code {
        self.bits(|value| value > 0.0)
    }

    /// The quarter of the projections that are nearest to zero weigh 0, the next quarter 1, and so
    /// on.
    pub fn weights(&self) -> Weights {
        let values: [f32; 2 * BITS] = bytemuck::cast(self.0);
        let mut sizes = values.map(|value| value.abs().to_bits());
        sizes.sort_unstable();
        let [first, second, third] = [1, 2, 3].map(|at| f32::from_bits(sizes[at * BITS / 2]));
        Weights {
            ones: self
                .bits(|value| (first..second).contains(&value.abs()) | (value.abs() >= third)),
            twos: self.bits(|value| value.abs() >= second),
        }
    }

    /// The first projection gives the highest bit.
    fn bits(&self, is_set: impl Fn(f32) -> bool) -> Code {
        let [even, odd] = self.0.map(|values| {
            values.iter().fold(0, |bits, &value| bits << 1 | u32::from(is_set(value)))
        });
        Code { even, odd }
    }
}
