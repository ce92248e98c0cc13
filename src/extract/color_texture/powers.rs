//! Logarithms and powers from sums and products alone. Unlike the system's, they give the same bits
//! everywhere, and loops over them vectorise. They are good to a few parts in a million.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The natural logarithm of a positive, normal number.
#[inline(always)]
pub fn ln(value: f32) -> f32 {
    let exponent = (value.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
    // The series of 2 artanh t, where |t| < 0.18.
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let square = t * t;
    exponent as f32 * LN_2
        + t * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0))))
}

/// e to a power between −80 and 80.
#[inline(always)]
pub fn exp(power: f32) -> f32 {
    // Adding 1.5 × 2²³ leaves the nearest integer in the low bits.
    const SHIFT: f32 = 12_582_912.0;
    let shifted = power * LOG2_E + SHIFT;
    let r = power - (shifted - SHIFT) * LN_2;
    let series = 1.0
        + r * (1.0
            + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r / 720.0)))));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_standard_library() {
        for step in -2000..2000 {
            let power = step as f32 / 100.0;
            assert!((exp(power) / power.exp() - 1.0).abs() < 3e-6, "exp({power})");
            assert!((ln(power.exp()) - power).abs() < 3e-6, "ln(exp({power}))");
        }
    }
}
