//! SIMD kernels. Each is written once, and compiled for every level in `simd`.

pub mod cloud;
pub mod codes;
pub mod costs;
pub mod real;
pub mod rounded;
pub mod similarity;
pub mod vector;
pub mod warp;
