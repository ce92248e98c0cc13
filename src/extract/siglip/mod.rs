//! What a picture shows, or what a text says, as SigLIP sees it.

use super::models::{ChosenModel, Model};
use super::picture::{self, Picture};
use super::recipe::{Extractor, PictureExtractor, Recipe, WordReader};
use super::transformer::{Siglip, bicubic};
use crate::error::Result;
use crate::space::cosine::CosineSettings;
use crate::space::{Descriptor, SpaceSettings};

/// The picture is squeezed into a square, so its shorter side too must keep enough pixels.
const DECODED_SIDE: usize = 2 * Siglip::SIDE;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| SpaceSettings::Cosine(CosineSettings { dims: Siglip::WIDTH }),
    duplicate_radius: 0.05,
    recognises: picture::recognises,
    build: |choices| {
        let model = ChosenModel::new(choices.models, Model::Siglip, choices.weights)?;
        Ok(Extractor::Pictures(Box::new(SiglipExtractor { model })))
    },
};

struct SiglipExtractor {
    model: ChosenModel,
}

impl PictureExtractor for SiglipExtractor {
    fn side(&self) -> usize {
        DECODED_SIDE
    }

    fn prepare(&self) -> Result<()> {
        self.model.network().map(drop)
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let pixels = bicubic::resized(picture, Siglip::SIDE, Siglip::SIDE);
        Ok(Descriptor::Vector(self.model.network()?.siglip().picture_vector(&pixels)))
    }

    fn word_reader(&self) -> Option<&dyn WordReader> {
        Some(self)
    }
}

impl WordReader for SiglipExtractor {
    fn describe_words(&self, text: &str) -> Result<Descriptor> {
        self.model.network()?.siglip().text_vector(text).map(Descriptor::Vector)
    }
}
