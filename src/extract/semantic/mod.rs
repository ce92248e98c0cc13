//! What a picture shows, as DINOv2 sees it: the class token, joined with the mean of the patch
//! tokens.

mod layers;
pub(super) mod network;
mod positions;

use std::sync::Arc;

use image::imageops::{FilterType, resize};
use image::{ImageBuffer, Rgb};
use rten_tensor::prelude::*;

use self::network::{PATCH, WIDTH};
use super::models::{Loaded, Model, Models};
use super::picture::{self, Picture};
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::{Error, Kind, Result};
use crate::space::cosine::CosineSettings;
use crate::space::{Descriptor, SpaceSettings};

/// A picture of any shape is resized to about this many patches.
const PATCHES: f64 = 140.0;
/// A longer picture is squeezed, so that enough patches are left across it.
const LONGEST_RATIO: f64 = 4.0;

pub struct Semantic {
    models: Models,
    /// The hash of the weights that the collection's vectors come from.
    weights: String,
}

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 0.05,
    recognises: picture::recognises,
    build: |choices| {
        let semantic = Semantic::new(choices.weights, choices.models)?;
        Ok(Extractor::Pictures(Box::new(semantic)))
    },
};

fn space() -> SpaceSettings {
    SpaceSettings::Cosine(CosineSettings { dims: 2 * WIDTH })
}

impl Semantic {
    /// Loads the model only to fill in `weights`, so a server without it still opens the
    /// collections that it has.
    pub fn new(weights: &mut Option<String>, models: &Models) -> Result<Self> {
        let hash = weights.clone().map_or_else(
            || models.loaded(Model::Dinov2Floats).map(|model| model.hash.clone()),
            Ok,
        )?;
        Ok(Self { models: models.clone(), weights: weights.insert(hash).clone() })
    }

    fn network(&self) -> Result<Arc<Loaded>> {
        let model = self.models.loaded(Model::Dinov2Floats)?;
        if model.hash != self.weights {
            let message = format!(
                "the collection's vectors come from the weights {}, and this server has {}; \
                 start it with a --model-dir that holds the collection's",
                self.weights, model.hash
            );
            return Err(Error::new(Kind::Conflict, "other_model", message).at("extractor.weights"));
        }
        Ok(model)
    }
}

impl PictureExtractor for Semantic {
    fn side(&self) -> usize {
        320
    }

    fn prepare(&self) -> Result<()> {
        self.network().map(drop)
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let ratio = (picture.width as f64 / picture.height as f64)
            .clamp(LONGEST_RATIO.recip(), LONGEST_RATIO);
        let grid = [PATCHES * ratio, PATCHES / ratio].map(|square| square.sqrt().round() as usize);
        let tokens = self.network()?.network.tokens(resized(picture, grid).as_chunks().0, grid);
        let patches = tokens.slice(1..);
        let mean = patches.lanes(0).map(|lane| lane.sum::<f32>() / patches.size(0) as f32);
        Ok(Descriptor::Vector(tokens.slice(0).iter().copied().chain(mean).collect()))
    }
}

/// Bicubic, as in training. Averages over areas blur more, and retrieve worse.
fn resized(picture: &Picture, grid: [usize; 2]) -> Vec<u8> {
    let [width, height] = grid.map(|patches| (patches * PATCH) as u32);
    let pixels = ImageBuffer::<Rgb<u8>, _>::from_raw(
        picture.width as u32,
        picture.height as u32,
        picture.rgb.as_flattened(),
    );
    resize(&pixels.expect("a picture fills its size"), width, height, FilterType::CatmullRom)
        .into_raw()
}
