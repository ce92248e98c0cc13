//! Turns a row of floats into bytes and one scale.
//!
//! A few channels of a transformer are hundreds of times as large as the rest, and a scale that
//! fits them would round the rest away. So inputs and weights are both first rotated by a Hadamard
//! matrix, which spreads each channel evenly over 128 and leaves their products as they were.

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};

use super::ROUNDING_SHIFT;
use super::bytes::Quad;
use crate::extract::transformer::matrix::{LANES, STRIP_VECTORS, Span};

const BLOCK_SPANS: usize = 2;
const BLOCK_VECTORS: usize = BLOCK_SPANS * STRIP_VECTORS;
/// The rotation is not normalised: a product of two rotated rows is this many times too large.
pub const GAIN: f32 = (BLOCK_VECTORS * LANES) as f32;
/// The byte that stands for an input of zero.
pub const INPUT_ZERO: i32 = 128;
const LARGEST_INPUT: f32 = 127.0;
/// The 128 of a `WeightStep`, less what rounding four weights can add.
const LARGEST_WEIGHT_SUM: f32 = 126.0;

/// Rounds the inputs in `row`, which is spoilt, to unsigned bytes. Returns the size of their unit.
#[inline(always)]
pub fn round_inputs<S: Simd>(simd: S, row: &mut [Span], quads: &mut [[Quad; LANES]]) -> f32 {
    rotate(simd, row);
    let mut largest = [f32x16::splat(simd, 0.0); STRIP_VECTORS];
    for span in &*row {
        for (vector, largest) in largest.iter_mut().enumerate() {
            *largest = largest.max(span.load(simd, vector).abs());
        }
    }
    let [a, b, c, d] = largest;
    let unit = a.max(b).max(c.max(d)).reduce_max() / LARGEST_INPUT;
    round(simd, row, unit, INPUT_ZERO, quads);
    unit
}

/// The same for weights, to signed bytes that keep the promise of a `WeightStep`.
#[inline(always)]
pub fn round_weights<S: Simd>(simd: S, row: &mut [Span], quads: &mut [[Quad; LANES]]) -> f32 {
    rotate(simd, row);
    let zero = f32x16::splat(simd, 0.0);
    let mut largest = zero;
    for span in &*row {
        for vector in [0, 2] {
            let (even, odd) = span.load(simd, vector).deinterleave(span.load(simd, vector + 1));
            for pairs in [even.max(zero) + odd.max(zero), -even.min(zero) - odd.min(zero)] {
                largest = largest.max(pairs + pairs.slide_within_blocks::<2>(pairs));
            }
        }
    }
    let unit = largest.reduce_max() / LARGEST_WEIGHT_SUM;
    round(simd, row, unit, 0, quads);
    unit
}

#[inline(always)]
fn round<S: Simd>(simd: S, row: &[Span], unit: f32, zero: i32, quads: &mut [[Quad; LANES]]) {
    let shift = f32x16::splat(simd, ROUNDING_SHIFT + zero as f32);
    let units = f32x16::splat(simd, unit.max(f32::MIN_POSITIVE).recip());
    for (span, quads) in row.iter().zip(quads) {
        let mut whole = [i32x16::splat(simd, 0); STRIP_VECTORS];
        for (vector, whole) in whole.iter_mut().enumerate() {
            *whole = span.load(simd, vector).mul_add(units, shift).bitcast();
        }
        let [a, b, c, d] = whole;
        a.narrow(b).narrow(c.narrow(d)).bitcast::<u32x16<S>>().store_array(quads);
    }
}

/// The fast Walsh-Hadamard transform of each block, in an order of its own.
#[inline(always)]
fn rotate<S: Simd>(simd: S, row: &mut [Span]) {
    const HALF: usize = BLOCK_VECTORS / 2;
    for [low, high] in row.as_chunks_mut::<BLOCK_SPANS>().0 {
        let mut block = [f32x16::splat(simd, 0.0); BLOCK_VECTORS];
        for vector in 0..HALF {
            block[vector] = low.load(simd, vector);
            block[HALF + vector] = high.load(simd, vector);
        }
        for _ in 0..BLOCK_VECTORS.ilog2() {
            block = butterflies(block);
        }
        // Lanes are mixed by moving them, one bit of their number at a time, to other vectors.
        for _ in 0..LANES.ilog2() {
            for [first, second] in block.as_chunks_mut().0 {
                let (a, b) = first.interleave(*second);
                *first = a + b;
                *second = a - b;
            }
        }
        for vector in 0..HALF {
            low.store(vector, block[vector]);
            high.store(vector, block[HALF + vector]);
        }
    }
}

#[inline(always)]
fn butterflies<S: Simd>(block: [f32x16<S>; BLOCK_VECTORS]) -> [f32x16<S>; BLOCK_VECTORS] {
    let [a, b, c, d, e, f, g, h] = block;
    [a + e, a - e, b + f, b - f, c + g, c - g, d + h, d - h]
}
