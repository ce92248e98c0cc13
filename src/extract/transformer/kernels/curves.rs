//! The exponential and the activation functions.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

use fearless_simd::{f32x16, prelude::*};

use super::ROUNDING_SHIFT;

#[derive(Clone, Copy)]
pub enum Gelu {
    /// By the error function.
    Exact,
    /// By the usual approximation, for networks that were trained with it.
    Tanh,
}

impl Gelu {
    #[inline(always)]
    pub fn of<S: Simd>(self, simd: S, x: f32x16<S>) -> f32x16<S> {
        match self {
            Self::Exact => exact(simd, x),
            Self::Tanh => by_tanh(simd, x),
        }
    }
}

/// Formula 7.1.26 of Abramowitz and Stegun, for the complementary error function.
#[inline(always)]
fn exact<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    const P: f32 = 0.327_591_1;
    const COEFFICIENTS: [f32; 4] = [-1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    const HIGHEST: f32 = 1.061_405_4;
    let t = f32x16::splat(simd, 1.0) / x.abs().mul_add(P * FRAC_1_SQRT_2, 1.0);
    let mut series = f32x16::splat(simd, HIGHEST);
    for coefficient in COEFFICIENTS {
        series = series.mul_add(t, coefficient);
    }
    let erfc = series * t * exp2(simd, x * x * (-0.5 * LOG2_E));
    (x.abs() * -0.5).mul_add(erfc, x.max(0.0))
}

/// ½ x (1 + tanh u) is x ÷ (1 + exp(−2u)).
#[inline(always)]
fn by_tanh<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    const LINEAR: f32 = -2.0 * LOG2_E * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    const CUBIC: f32 = 0.044_715 * LINEAR;
    /// Keeps the power finite.
    const HIGHEST_EXPONENT: f32 = 60.0;
    let exponent = (x * x).mul_add(CUBIC, LINEAR) * x;
    x / (exp2(simd, exponent.min(HIGHEST_EXPONENT)) + 1.0)
}

/// 2ˣ to within 3 parts in 10⁷, for x below 127. The spaces have a rougher one, which may be tuned
/// at any time; stored vectors depend on this one.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    /// Keeps clear of slow subnormal numbers.
    const LOWEST_EXPONENT: f32 = -60.0;
    /// A least-squares fit on [−½, ½], highest power first.
    #[allow(clippy::approx_constant, reason = "the fit is better than ln 2 itself")]
    const COEFFICIENTS: [f32; 5] = [0.009671698, 0.05550893, 0.24022238, 0.6931469, 1.0];
    const HIGHEST: f32 = 0.0013218672;
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    let x = x.max(LOWEST_EXPONENT);
    let shifted = x + ROUNDING_SHIFT;
    let fraction = x - (shifted - ROUNDING_SHIFT);
    let mut power = f32x16::splat(simd, HIGHEST);
    for coefficient in COEFFICIENTS {
        power = power.mul_add(fraction, coefficient);
    }
    f32x16::from_bits(power.to_bits() + (shifted.to_bits() << FRACTION_BITS))
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn the_curves_follow_their_definitions() {
        for level in crate::space::simd::available() {
            for x in (-3000..3000).map(|step| step as f32 * 0.013) {
                let [power, exact, tanh] = dispatch!(level, simd => {
                    let x = f32x16::splat(simd, x);
                    [exp2(simd, x)[0], Gelu::Exact.of(simd, x)[0], Gelu::Tanh.of(simd, x)[0]]
                })
                .map(f64::from);
                let x = f64::from(x);
                let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3));
                assert!((power / x.exp2() - 1.0).abs() < 3e-7, "2^{x} gave {power}");
                assert!((exact - x / 2.0 * (1.0 + libm::erf(x / 2_f64.sqrt()))).abs() < 1e-6);
                assert!((tanh - x / 2.0 * (1.0 + inner.tanh())).abs() < 2e-6);
            }
        }
    }
}
