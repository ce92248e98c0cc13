//! What a picture shows, as DINOv2 sees it: the class token, joined with a mean of the patch
//! tokens.

use std::f32::consts::PI;

use image::imageops::{FilterType, resize};
use image::{ImageBuffer, Rgb};

use super::models::{ChosenModel, Model};
use super::picture::{self, Picture};
use super::recipe::{Extractor, PictureExtractor, Recipe};
use super::transformer::{Dinov2, Grid, bicubic};
use crate::error::Result;
use crate::space::cosine::CosineSettings;
use crate::space::{Descriptor, SpaceSettings};

const DECODED_SIDE: usize = 320;

/// Version 1 resizes a picture of any shape to about this many patches.
const FIRST_PATCHES: f64 = 140.0;
/// It squeezes a longer picture, so that enough patches are left across it.
const LONGEST_RATIO: f64 = 4.0;

/// Version 2 squeezes every picture into a square, which retrieves better than keeping its shape.
const SQUARE: Grid = Grid { across: 14, down: 14 };

pub const RECIPE: Recipe = Recipe {
    newest_version: 2,
    space: |_| SpaceSettings::Cosine(CosineSettings { dims: 2 * Dinov2::WIDTH }),
    duplicate_radius: 0.05,
    recognises: picture::recognises,
    build: |choices| {
        let version = choices.version;
        let model = ChosenModel::new(choices.models, model(version), choices.weights)?;
        Ok(Extractor::Pictures(Box::new(Semantic { model, version })))
    },
};

pub fn model(version: u32) -> Model {
    if version == 1 { Model::Dinov2Floats } else { Model::Dinov2 }
}

struct Semantic {
    model: ChosenModel,
    version: u32,
}

impl Semantic {
    fn first_version(&self, picture: &Picture) -> Result<Vec<f32>> {
        let ratio = picture.width as f64 / picture.height as f64;
        let ratio = ratio.clamp(LONGEST_RATIO.recip(), LONGEST_RATIO);
        let grid = Grid {
            across: (FIRST_PATCHES * ratio).sqrt().round() as usize,
            down: (FIRST_PATCHES / ratio).sqrt().round() as usize,
        };
        let tokens = self.model.network()?.dinov2().tokens(&resized_at_first(picture, grid), grid);
        let mean = weighted_mean(&tokens.patches, |_| 1.0);
        Ok([tokens.class, mean].concat())
    }

    /// Patches count for more towards the middle, where a picture's subject tends to be.
    fn second_version(&self, picture: &Picture) -> Result<Vec<f32>> {
        let side = SQUARE.across * Dinov2::PATCH;
        let pixels = bicubic::resized(picture, side, side);
        let tokens = self.model.network()?.dinov2().tokens(&pixels, SQUARE);
        let mean = weighted_mean(&tokens.patches, |patch| {
            hann(patch % SQUARE.across, SQUARE.across) * hann(patch / SQUARE.across, SQUARE.down)
        });
        Ok([unit(tokens.class), unit(mean)].concat())
    }
}

impl PictureExtractor for Semantic {
    fn side(&self) -> usize {
        DECODED_SIDE
    }

    fn prepare(&self) -> Result<()> {
        self.model.network().map(drop)
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let vector = match self.version {
            1 => self.first_version(picture),
            _ => self.second_version(picture),
        };
        vector.map(Descriptor::Vector)
    }
}

/// Bicubic too, but rounded otherwise than in `bicubic`. Version 1's vectors depend on it.
fn resized_at_first(picture: &Picture, grid: Grid) -> Vec<[u8; 3]> {
    let [width, height] = [grid.across, grid.down].map(|patches| (patches * Dinov2::PATCH) as u32);
    let pixels = ImageBuffer::<Rgb<u8>, _>::from_raw(
        picture.width as u32,
        picture.height as u32,
        picture.rgb.as_flattened(),
    );
    let pixels = pixels.expect("a picture fills its size");
    resize(&pixels, width, height, FilterType::CatmullRom).as_chunks().0.to_vec()
}

fn weighted_mean(tokens: &[Vec<f32>], weight_of: impl Fn(usize) -> f32) -> Vec<f32> {
    let mut sums = vec![0.0; Dinov2::WIDTH];
    let mut total = 0.0;
    for (at, token) in tokens.iter().enumerate() {
        let weight = weight_of(at);
        total += weight;
        sums.iter_mut().zip(token).for_each(|(sum, number)| *sum += weight * number);
    }
    sums.into_iter().map(|sum| sum / total).collect()
}

/// The Hann window, in the middle of place `at` of `count`.
fn hann(at: usize, count: usize) -> f32 {
    libm::sinf(PI * (at as f32 + 0.5) / count as f32).powi(2)
}

fn unit(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|number| number * number).sum::<f32>().sqrt();
    vector.into_iter().map(|number| number / length).collect()
}
