//! How the signatures plug into collections.

use crate::error::Result;
use crate::extract::picture::{self, Picture};
use crate::extract::recipe::{Extractor, PictureExtractor, Recipe};
use crate::space::sqfd::{Similarity, SqfdSettings};
use crate::space::{Descriptor, SpaceSettings};

pub struct ColorTexture;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: super::DUPLICATE_RADIUS,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(ColorTexture))),
};

fn space() -> SpaceSettings {
    let alpha = super::ALPHA;
    let scales = super::SCALES.to_vec();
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
