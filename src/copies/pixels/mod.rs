//! Planes of pixels: sampling, aligning and summarising them.

pub mod blemish;
pub mod fingerprint;
pub mod fit;
pub mod jitter;
pub mod jpeg;
pub mod margins;
pub mod overlay;
pub mod plane;
pub mod sample;
pub mod vectors;
pub mod windows;
