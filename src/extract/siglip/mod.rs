//! What a picture shows, or what a text says, as SigLIP sees it.

#[cfg(test)]
mod tests;

use super::models::{ChosenModel, Model};
use super::picture::{self, Picture};
use super::recipe::{Extractor, PictureExtractor, Recipe, WordReader};
use super::transformer::{Siglip, bicubic};
use crate::error::Result;
use crate::space::cosine::CosineSettings;
use crate::space::{Descriptor, SpaceSettings};

/// Halving a picture while decoding it blurs otherwise than the resizing that follows. With this
/// many pixels left each way, the network hardly notices.
const LEAST_LONGER_SIDE: usize = 4 * Siglip::SIDE;
const LEAST_SHORTER_SIDE: usize = 2 * Siglip::SIDE;
/// Bounds the memory that a very long strip takes.
const MOST_ASKED_SIDE: usize = 4096;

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
        LEAST_LONGER_SIDE
    }

    fn side_for(&self, file: &[u8]) -> usize {
        // The decoder will say what is wrong with a file whose header cannot be read.
        picture::header(file).map_or(LEAST_LONGER_SIDE, |header| longer_side(header.size))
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
        let network = self.model.network()?;
        let ids = network.siglip().token_ids(text)?;
        Ok(Descriptor::Vector(network.siglip().text_vector(ids)))
    }
}

/// A panorama is squeezed into a square too, so its shorter side must keep enough pixels.
fn longer_side([width, height]: [usize; 2]) -> usize {
    let side = LEAST_SHORTER_SIDE * width.max(height) / width.min(height).max(1);
    side.clamp(LEAST_LONGER_SIDE, MOST_ASKED_SIDE)
}
