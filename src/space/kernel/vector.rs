//! Sums over the coordinates of two vectors. The order of additions is fixed, so the bits are the
//! same on every CPU.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

/// A number that widens to 64 bits without rounding.
pub trait Coordinate: Copy + Into<f64> {}

impl Coordinate for f32 {}
impl Coordinate for f64 {}

pub fn dot(level: Level, a: &[f64], b: &[impl Coordinate]) -> f64 {
    total(dispatch!(level, simd => fold(simd, a, b, #[inline(always)] |sum, a, b| sum + a * b)))
}

/// Σ (a − b)²
pub fn squares(level: Level, a: &[f64], b: &[impl Coordinate]) -> f64 {
    total(
        dispatch!(level, simd => fold(simd, a, b, #[inline(always)] |sum, a, b| sum + (a - b) * (a - b))),
    )
}

/// Σ |a − b|
pub fn gaps(level: Level, a: &[f64], b: &[f32]) -> f64 {
    total(
        dispatch!(level, simd => fold(simd, a, b, #[inline(always)] |sum, a, b| sum + (a - b).abs())),
    )
}

/// Σ |a − b|ᵖ
pub fn powers(level: Level, a: &[f64], b: &[f32], p: u32) -> f64 {
    total(dispatch!(level, simd => fold(simd, a, b, #[inline(always)] |sum, a, b| {
        let gap = (a - b).abs();
        let mut power = gap;
        for _ in 1..p {
            power *= gap;
        }
        sum + power
    })))
}

/// max |a − b|
pub fn widest_gap(level: Level, a: &[f64], b: &[f32]) -> f64 {
    let lanes = dispatch!(level, simd => fold(simd, a, b, #[inline(always)] |most, a, b| most.max((a - b).abs())));
    lanes.into_iter().fold(0.0, f64::max)
}

/// The number of places at which two runs of words differ, up to the end of the shorter.
pub fn differences(level: Level, a: &[u32], b: &[u32]) -> u32 {
    dispatch!(level, _simd => a.iter().zip(b).map(|(a, b)| u32::from(a != b)).sum())
}

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f64; 8]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[inline(always)]
fn fold<S: Simd, T: Coordinate>(
    simd: S,
    a: &[f64],
    b: &[T],
    step: impl Fn(f64x8<S>, f64x8<S>, f64x8<S>) -> f64x8<S>,
) -> [f64; 8] {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = f64x8::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        lanes = step(
            lanes,
            f64x8::load_array_ref(simd, a),
            f64x8::from_fn(simd, |lane| b[lane].into()),
        );
    }
    if !a_rest.is_empty() {
        lanes = step(lanes, padded(simd, a_rest), padded(simd, b_rest));
    }
    *lanes
}

#[inline(always)]
fn padded<S: Simd>(simd: S, rest: &[impl Coordinate]) -> f64x8<S> {
    f64x8::from_fn(simd, |lane| rest.get(lane).map_or(0.0, |&value| value.into()))
}
