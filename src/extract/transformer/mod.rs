//! Runs transformers on the CPU: DINOv2, and both towers of SigLIP.
//!
//! Nearly all of their work is in `linear` layers, which multiply bytes four times as fast as
//! floats. `kernels::rounding` says how that keeps its accuracy. Everything between them stays in
//! floats.

mod attention;
pub mod bicubic;
mod dinov2;
mod encoder;
mod kernels;
mod linear;
mod matrix;
mod norm;
mod patches;
mod positions;
mod siglip;
#[cfg(test)]
mod tests;
mod weights;

pub use self::dinov2::Dinov2;
pub use self::linear::Precision;
pub use self::patches::Grid;
pub use self::siglip::Siglip;
