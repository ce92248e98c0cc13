//! The product of vectors of small whole numbers, which the index and the spaces both rule items
//! out with.

use fearless_simd::{prelude::*, u8x64, u16x32};

/// a₀b₀ + a₁b₁ for each pair of bytes below 128. x86 has one instruction for it, which holds only
/// in that range, so the portable dot product cannot use it.
#[inline(always)]
pub fn pair_products<S: Simd>(simd: S, a: u8x64<S>, b: u8x64<S>) -> u16x32<S> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm256_maddubs_epi16, _mm512_maddubs_epi16};

        use fearless_simd::{u8x32, u16x16};

        fearless_simd::kernel!(
            #[inline(always)]
            fn wide(token: Avx512, a: [u8; 64], b: [u8; 64]) -> [u16; 32] {
                let (a, b) =
                    (u8x64::load_array(token, a).into(), u8x64::load_array(token, b).into());
                u16x32::simd_from(token, _mm512_maddubs_epi16(a, b)).to_array()
            }
        );
        fearless_simd::kernel!(
            #[inline(always)]
            fn narrow(token: Avx2, a: [u8; 32], b: [u8; 32]) -> [u16; 16] {
                let (a, b) =
                    (u8x32::load_array(token, a).into(), u8x32::load_array(token, b).into());
                u16x16::simd_from(token, _mm256_maddubs_epi16(a, b)).to_array()
            }
        );
        if let Some(token) = simd.level().as_avx512() {
            return u16x32::load_array(simd, wide(token, a.to_array(), b.to_array()));
        }
        if let Some(token) = simd.level().as_avx2() {
            let (a, b) = (a.split(), b.split());
            let low = u16x16::load_array(simd, narrow(token, a.0.to_array(), b.0.to_array()));
            return low
                .combine(u16x16::load_array(simd, narrow(token, a.1.to_array(), b.1.to_array())));
        }
    }
    let _ = simd;
    a.pairwise_dot_product(b)
}
