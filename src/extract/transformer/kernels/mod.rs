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

/// `for index in 0..count`, written out, for a constant count of at most 6. Sums then stay in
/// registers in the tests' build too, where the compiler unrolls nothing.
macro_rules! unrolled {
    (for $index:ident in 0..$count:ident $body:block) => {
        unrolled!(@each $index $count $body 0 1 2 3 4 5)
    };
    (@each $index:ident $count:ident $body:block $($value:literal)*) => {{
        const { assert!($count <= 6) };
        $(if const { $value < $count } {
            let $index: usize = std::convert::identity($value);
            $body
        })*
    }};
}
use unrolled;
