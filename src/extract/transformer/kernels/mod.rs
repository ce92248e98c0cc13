//! The inner loops, on vectors of 16 numbers whatever the CPU's registers hold.
//!
//! So every CPU adds in the same order, and those with fused multiply-add get the same bits.

pub mod bytes;
pub mod curves;
pub mod floats;
pub mod rounding;

use fearless_simd::Simd;

/// Adding this to a float leaves the nearest integer in the low bits of the sum.
const ROUNDING_SHIFT: f32 = (3 << 22) as f32;

/// Whether the registers hold a whole tile, as AVX-512's do.
#[inline(always)]
fn holds_tile<S: Simd>() -> bool {
    size_of::<S::f32s>() == 64
}
