//! Products of matrices of bytes, which are exact and the same on every CPU.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i16x32, i32x16, prelude::*, u16x32, u32x16};

use super::{holds_tile, unrolled};
use crate::extract::transformer::matrix::{LANES, STRIP_VECTORS, TILE_ROWS};

/// The inputs that one step of the loop takes.
pub const STEP: usize = 8;
/// Four bytes in a row, which one lane multiplies and sums.
pub type Quad = u32;

/// A step's unsigned inputs, for each row of a tile.
pub type InputStep = [[Quad; 2]; TILE_ROWS];

/// A step's signed weights: the first quad of each column of a strip, then the second.
///
/// Among weights 0, 1, 4 and 5 of a column, and among 2, 3, 6 and 7, those of one sign sum to at
/// most 128. Their four products then fit 16 bits, which saves CPUs without VNNI a quarter of
/// their multiplications.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct WeightStep(pub [[[Quad; LANES]; STRIP_VECTORS]; 2]);

pub type Sums = [[[i32; LANES]; STRIP_VECTORS]; TILE_ROWS];

#[inline(always)]
pub fn product<S: Simd>(simd: S, inputs: &[InputStep], weights: &[WeightStep], sums: &mut Sums) {
    const HALF: usize = TILE_ROWS / 2;
    if holds_tile::<S>() {
        return part::<S, TILE_ROWS, STRIP_VECTORS>(simd, inputs, weights, sums, 0, 0);
    }
    for vector in 0..STRIP_VECTORS {
        part::<S, HALF, 1>(simd, inputs, weights, sums, 0, vector);
        part::<S, HALF, 1>(simd, inputs, weights, sums, HALF, vector);
    }
}

#[inline(always)]
fn part<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    inputs: &[InputStep],
    weights: &[WeightStep],
    sums: &mut Sums,
    first_row: usize,
    first_vector: usize,
) {
    let mut part = [[i32x16::splat(simd, 0); VECTORS]; ROWS];
    for (inputs, weights) in inputs.iter().zip(weights) {
        unrolled!(for vector in 0..VECTORS {
            let first = u32x16::load_array_ref(simd, &weights.0[0][first_vector + vector]);
            let second = u32x16::load_array_ref(simd, &weights.0[1][first_vector + vector]);
            unrolled!(for row in 0..ROWS {
                let [a, b] = inputs[first_row + row];
                let inputs = [u32x16::splat(simd, a), u32x16::splat(simd, b)];
                part[row][vector] = add_step(simd, part[row][vector], inputs, [first, second]);
            });
        });
    }
    unrolled!(for row in 0..ROWS {
        unrolled!(for vector in 0..VECTORS {
            part[row][vector].store_array(&mut sums[first_row + row][first_vector + vector]);
        });
    });
}

/// Adds the products of eight unsigned inputs and eight signed weights to each lane.
#[inline(always)]
fn add_step<S: Simd>(
    simd: S,
    sums: i32x16<S>,
    inputs: [u32x16<S>; 2],
    weights: [u32x16<S>; 2],
) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let sums = x86::add_quads(avx512, *sums, *inputs[0], *weights[0]);
        return i32x16::load_array(simd, x86::add_quads(avx512, sums, *inputs[1], *weights[1]));
    }
    let first = pair_products(simd, inputs[0], weights[0]);
    let second = pair_products(simd, inputs[1], weights[1]);
    sums + (first + second).pairwise_widening_add()
}

/// a₀b₀ + a₁b₁ for each pair of unsigned inputs and signed weights.
#[inline(always)]
fn pair_products<S: Simd>(simd: S, inputs: u32x16<S>, weights: u32x16<S>) -> i16x32<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return i16x32::load_array(simd, x86::pair_products(avx2, *inputs, *weights));
    }
    let _ = simd;
    let inputs: u16x32<S> = inputs.bitcast();
    let weights: i16x32<S> = weights.bitcast();
    (inputs & 0xff).cast_signed() * (weights << 8 >> 8)
        + (inputs >> 8).cast_signed() * (weights >> 8)
}

/// Not through `fearless_simd::kernel!`, which the tests' build leaves as a call: that makes a
/// picture take seconds.
#[cfg(target_arch = "x86_64")]
#[expect(clippy::missing_transmute_annotations, reason = "the signatures fix every type")]
mod x86 {
    use std::arch::x86_64::{__m256i, _mm256_maddubs_epi16, _mm512_dpbusd_epi32};
    use std::mem::transmute;

    use fearless_simd::{Avx2, Avx512};

    #[inline(always)]
    pub fn add_quads(_: Avx512, sums: [i32; 16], a: [u32; 16], b: [u32; 16]) -> [i32; 16] {
        // SAFETY: the token proves that the CPU has VNNI, and any bits are valid integers.
        unsafe { transmute(_mm512_dpbusd_epi32(transmute(sums), transmute(a), transmute(b))) }
    }

    #[inline(always)]
    pub fn pair_products(_: Avx2, a: [u32; 16], b: [u32; 16]) -> [i16; 32] {
        // SAFETY: the token proves that the CPU has AVX2, and any bits are valid integers.
        unsafe {
            let a: [__m256i; 2] = transmute(a);
            let b: [__m256i; 2] = transmute(b);
            transmute([_mm256_maddubs_epi16(a[0], b[0]), _mm256_maddubs_epi16(a[1], b[1])])
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::extract::transformer::kernels::rounding::round_weights;
    use crate::extract::transformer::matrix::Span;

    /// The largest inputs would overflow 16 bits if rounding let the weights break their promise.
    #[test]
    fn every_level_multiplies_rounded_weights_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for (level, case) in itertools::iproduct!(crate::space::simd::available(), 0..200) {
            let mut row: Vec<f32> = (0..128).map(|_| random.f32() - 0.5).collect();
            // The rotation turns one large weight into a row of equal ones.
            row[case % 128] = case as f32 - 100.0;
            let mut quads = [[0; LANES]; 2];
            dispatch!(level, simd => round_weights(simd, &mut Span::split(&row), &mut quads));
            let steps = quads.as_flattened().as_chunks::<2>().0.iter();
            let weights: Vec<_> = steps
                .map(|quads| WeightStep(quads.map(|quad| [[quad; LANES]; STRIP_VECTORS])))
                .collect();

            let signed: &[i8] = bytemuck::cast_slice(&quads);
            let rows: [Vec<u8>; TILE_ROWS] = std::array::from_fn(|row| {
                let input = |&weight: &i8| match row {
                    0 => u8::MAX * u8::from(weight > 0),
                    1 => u8::MAX * u8::from(weight < 0),
                    _ => random.u8(..),
                };
                signed.iter().map(input).collect()
            });
            let step = |at: usize| {
                rows.each_ref().map(|row| bytemuck::pod_read_unaligned(&row[at * STEP..][..STEP]))
            };
            let inputs: Vec<InputStep> = (0..weights.len()).map(step).collect();

            let mut sums = Sums::zeroed();
            dispatch!(level, simd => product(simd, &inputs, &weights, &mut sums));
            for (sums, row) in sums.iter().zip(&rows) {
                let exact = row.iter().zip(signed).map(|(&a, &b)| i32::from(a) * i32::from(b));
                assert_eq!(*sums, [[exact.sum::<i32>(); LANES]; STRIP_VECTORS]);
            }
        }
    }
}
