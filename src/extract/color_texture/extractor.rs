//! How the signatures plug into collections.

use crate::error::Result;
use crate::extract::PictureExtractor;
use crate::extract::picture::Picture;
use crate::space::sqfd::{Similarity, SqfdSettings};
use crate::space::{Descriptor, SpaceSettings};

pub struct ColorTexture;

pub fn space() -> SpaceSettings {
    let (alpha, scales) = (super::ALPHA, super::SCALES.to_vec());
    SpaceSettings::Sqfd(SqfdSettings {
        dims: 7,
        similarity: Similarity::Gaussian,
        alpha,
        scales,
        normalize: true,
    })
}

impl PictureExtractor for ColorTexture {
    fn side(&self) -> usize {
        super::SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        Ok(Descriptor::Signature(super::signature(picture)))
    }

    fn describe_sketch(&self, picture: &Picture) -> Result<Descriptor> {
        Ok(Descriptor::Signature(super::sketch(picture)))
    }

    fn describe_palette(&self, colors: &[([u8; 3], f32)]) -> Option<Descriptor> {
        Some(Descriptor::Signature(super::palette(colors)))
    }
}
