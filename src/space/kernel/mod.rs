//! SIMD kernels. Each is written once, and compiled for every level in `simd`.

pub mod real;
pub mod similarity;
