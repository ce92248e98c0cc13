//! The index's SIMD kernels. Byte kernels give *squares*: squared distances in grid steps. They
//! saturate, which can only lower a bound. `SUM` picks the Euclidean norm over the maximum.

use fearless_simd::{dispatch, f32x16, f64x8, i8x64, prelude::*, u8x64, u16x32};

use super::blocks::{Front, Pair};
use super::grid::{COARSE, FINE};
use super::point::LANES;
use crate::space::bytes::pair_products;
use crate::space::simd;

/// A query's coarse code, two coordinates to an element.
pub type Pairs = [u16; COARSE / 2];

/// The squares from a query to each row of a block over the given pairs: without the last, and with
/// it.
#[inline(always)]
pub fn coarse_squares<S: Simd, const SUM: bool>(
    simd: S,
    query: &Pairs,
    tile: &[Pair],
) -> (u16x32<S>, u16x32<S>) {
    let (mut shared, mut all) = (u16x32::splat(simd, 0), u16x32::splat(simd, 0));
    for (&pair, values) in query.iter().zip(tile) {
        let gaps = i8x64::load_array_ref(simd, values)
            .saturating_sub(u16x32::splat(simd, pair).bitcast::<i8x64<S>>());
        shared = all;
        all = accumulate::<S, SUM>(simd, all, magnitudes(simd, gaps));
    }
    (shared, all)
}

/// The squares from a query to each of a tile of boxes.
#[inline(always)]
pub fn box_squares<S: Simd, const SUM: bool>(
    simd: S,
    query: &Pairs,
    [lower, upper]: &[Front; 2],
) -> u16x32<S> {
    let mut all = u16x32::splat(simd, 0);
    for ((&pair, lower), upper) in query.iter().zip(lower).zip(upper) {
        let pair: i8x64<S> = u16x32::splat(simd, pair).bitcast();
        let below = i8x64::load_array_ref(simd, lower).saturating_sub(pair);
        let above = pair.saturating_sub(i8x64::load_array_ref(simd, upper));
        all = accumulate::<S, SUM>(simd, all, below.max(above).max(0).bitcast());
    }
    all
}

#[inline(always)]
pub fn fine_square<S: Simd, const SUM: bool>(
    simd: S,
    query: &[i8; FINE],
    fine: &[i8; FINE],
) -> u32 {
    let gaps = magnitudes(
        simd,
        i8x64::load_array_ref(simd, fine).saturating_sub(i8x64::load_array_ref(simd, query)),
    );
    if SUM {
        pair_products(simd, gaps, gaps).pairwise_widening_add().reduce_sum()
    } else {
        u32::from(gaps.reduce_max()).pow(2)
    }
}

/// The distance between two points, with each coordinate's gap first lessened by its allowance.
#[inline(always)]
pub fn full_distance<S: Simd, const SUM: bool>(
    simd: S,
    query: &[f32],
    allowances: &[f32],
    full: &[f32],
) -> f32 {
    let mut all = f32x16::splat(simd, 0.0);
    let [query, allowances, full] =
        [query, allowances, full].map(|values| values.as_chunks::<LANES>().0);
    for ((query, allowances), full) in query.iter().zip(allowances).zip(full) {
        let gaps = (f32x16::load_array_ref(simd, query) - f32x16::load_array_ref(simd, full)).abs();
        let gaps = (gaps - f32x16::load_array_ref(simd, allowances)).max(0.0);
        all = if SUM { gaps.mul_add(gaps, all) } else { all.max(gaps) };
    }
    if SUM { all.reduce_sum().sqrt() } else { all.reduce_max() }
}

#[inline(always)]
fn magnitudes<S: Simd>(simd: S, gaps: i8x64<S>) -> u8x64<S> {
    gaps.unsigned_abs().min(u8x64::splat(simd, 127))
}

#[inline(always)]
fn accumulate<S: Simd, const SUM: bool>(simd: S, all: u16x32<S>, gaps: u8x64<S>) -> u16x32<S> {
    if SUM {
        return all.saturating_add(pair_products(simd, gaps, gaps));
    }
    let pairs: u16x32<S> = gaps.bitcast();
    let greater = (pairs & 0xff).max(pairs >> 8);
    all.max(greater * greater)
}

/// Rows given to `multiply` are padded to a multiple of this.
pub const DOT_STRIDE: usize = 16;

/// A matrix, row by row, times a vector.
pub fn multiply(matrix: &[f64], vector: &[f64]) -> Vec<f64> {
    let mut dots = Vec::with_capacity(matrix.len() / vector.len());
    dispatch!(simd::level(), simd => {
        for row in matrix.chunks_exact(vector.len()) {
            let mut sums = [f64x8::splat(simd, 0.0); 2];
            for (row, vector) in row.as_chunks::<DOT_STRIDE>().0.iter().zip(vector.as_chunks::<DOT_STRIDE>().0) {
                for (sum, half) in sums.iter_mut().zip([0..8, 8..16]) {
                    *sum = f64x8::from_slice(simd, &row[half.clone()]).mul_add(f64x8::from_slice(simd, &vector[half]), *sum);
                }
            }
            dots.push((sums[0] + sums[1]).reduce_sum());
        }
    });
    dots
}
