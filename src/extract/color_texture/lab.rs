//! sRGB to CIE L*a*b*.

use super::powers::{exp, ln};

/// L, a and b divided by 100, under D65, for channels from 0 to 1.
#[inline(always)]
pub fn lab([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let green = linear(green);
    // Each row of the matrix, divided by the white point, sums to 1. In this form a grey has a = b
    // = 0 exactly.
    let red = linear(red) - green;
    let blue = linear(blue) - green;
    let x = compress(green + 0.433_950 * red + 0.189_840 * blue);
    let y = compress(green + 0.212_673 * red + 0.072_175 * blue);
    let z = compress(green + 0.017_757 * red + 0.872_776 * blue);
    [1.16 * y - 0.16, 5.0 * (x - y), 2.0 * (y - z)]
}

#[inline(always)]
pub fn linear(value: f32) -> f32 {
    if value > 0.040_45 { exp(2.4 * ln((value + 0.055) / 1.055)) } else { value / 12.92 }
}

#[inline(always)]
fn compress(value: f32) -> f32 {
    if value > 216.0 / 24_389.0 {
        exp(ln(value) / 3.0)
    } else {
        value * (841.0 / 108.0) + 4.0 / 29.0
    }
}
