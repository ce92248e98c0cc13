//! What differs between the 32-bit arithmetic that rules items out and the 64-bit arithmetic that
//! decides.

use fearless_simd::prelude::*;

pub trait Real: SimdFloatElement + From<f32> + Into<f64> + 'static {
    /// Whether results must have the same bits on every CPU.
    const REPRODUCIBLE: bool;
    const MANTISSA_BITS: u32;
    /// `exp2` gives 2 to this power for anything lower, which keeps clear of slow subnormal
    /// numbers.
    const LOWEST_EXPONENT: f64;
    /// A Chebyshev fit of 2ˣ on [−½, ½], of even degree, highest power first.
    const EXP2: &'static [Self];

    fn nearest(value: f64) -> Self;
}

/// The relative error of the 32-bit `exp2`, rounding included.
pub const ROUGH_EXP2_ERROR: f64 = 4.2e-6;

impl Real for f32 {
    const REPRODUCIBLE: bool = false;
    const MANTISSA_BITS: u32 = 23;
    const LOWEST_EXPONENT: f64 = -60.0;
    #[allow(clippy::approx_constant, reason = "the fit is better than ln 2 itself")]
    const EXP2: &'static [f32] = &[0.009666368, 0.055921976, 0.2402235, 0.693121, 1.0];

    #[inline(always)]
    fn nearest(value: f64) -> f32 {
        value as f32
    }
}

impl Real for f64 {
    const REPRODUCIBLE: bool = true;
    const MANTISSA_BITS: u32 = 52;
    const LOWEST_EXPONENT: f64 = -700.0;
    #[allow(clippy::approx_constant, reason = "the fit is better than ln 2 itself")]
    const EXP2: &'static [f64] = &[
        7.072585949269223e-9,
        1.0208690299958306e-7,
        1.321544258792169e-6,
        1.5252657260200837e-5,
        0.0001540353044173605,
        0.0013333558230164974,
        0.009618129107606888,
        0.05550410866444772,
        0.24022650695910097,
        0.69314718055995,
        1.0,
    ];

    #[inline(always)]
    fn nearest(value: f64) -> f64 {
        value
    }
}

/// `a × b + c`, fused even on CPUs that must emulate it when the result has to be reproducible.
#[inline(always)]
pub fn mul_add<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(a: V, b: V, c: V) -> V {
    if T::REPRODUCIBLE { a.mul_add_precise(b, c) } else { a.mul_add(b, c) }
}

/// 2ˣ for exponents that are at most slightly above zero.
#[inline(always)]
pub fn exp2<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(simd: S, x: V) -> V {
    let x = x.max(V::splat(simd, T::nearest(T::LOWEST_EXPONENT)));
    let fraction = x - x.round_ties_even();
    // Even and odd powers go in two chains, so that the CPU has twice as much to overlap.
    let square = fraction * fraction;
    let (mut even, mut odd) = (V::splat(simd, T::EXP2[0]), V::splat(simd, T::EXP2[1]));
    for (at, &coefficient) in T::EXP2.iter().enumerate().skip(2) {
        let chain = if at % 2 == 0 { &mut even } else { &mut odd };
        *chain = mul_add(*chain, square, V::splat(simd, coefficient));
    }
    // Adding this leaves the nearest integer in the low bits of the mantissa.
    let shifted = x + T::nearest(1.5 * (1u64 << T::MANTISSA_BITS) as f64);
    V::from_bits(mul_add(odd, fraction, even).to_bits() + (shifted.to_bits() << T::MANTISSA_BITS))
}

#[cfg(test)]
mod tests {
    use fearless_simd::{dispatch, f32x4, f64x2};

    use super::*;

    #[test]
    fn exp2_keeps_within_its_stated_error() {
        for level in crate::space::simd::available() {
            for step in 0..50_000 {
                let x = step as f32 * -0.001_13;
                let (rough, precise) = dispatch!(level, simd => {
                    (exp2(simd, f32x4::splat(simd, x))[0], exp2(simd, f64x2::splat(simd, x.into()))[0])
                });
                let truth = f64::from(x).exp2();
                assert!(
                    (f64::from(rough) / truth - 1.0).abs() < ROUGH_EXP2_ERROR,
                    "2^{x} gave {rough}"
                );
                assert!((precise / truth - 1.0).abs() < 1e-15, "2^{x} gave {precise}");
            }
        }
    }
}
