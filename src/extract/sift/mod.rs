//! Lowe's SIFT features, clustered into a signature.
//!
//! No sum is reordered and no product fused, so every SIMD level gives the same bits.

mod cluster;
pub(super) mod feature;
pub(super) mod keypoints;
pub(super) mod octave;
pub(super) mod plane;
pub(super) mod quadratic;
pub(super) mod signature;

use self::feature::{DIMS, Gradients};
use self::keypoints::{Detector, Keypoint, LEVELS};
use self::octave::{CAMERA_SIGMA, octaves};
use self::plane::Plane;
use self::signature::Feature;
use super::picture::{self, Picture};
use super::raster::fitted;
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::Descriptor;

const SIDE: usize = 384;
const DETECTOR: Detector = Detector { first_sigma: 1.6, least_contrast: 0.004, edge_ratio: 10.0 };

pub struct Sift;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| signature::space(DIMS),
    duplicate_radius: 1.2,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(Sift))),
};

impl PictureExtractor for Sift {
    fn side(&self) -> usize {
        SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        Ok(Descriptor::Signature(signature::summarise(features(&fitted(picture, SIDE)))))
    }
}

fn features(picture: &Picture) -> Vec<Feature<DIMS>> {
    let mut features = vec![];
    for octave in octaves(DETECTOR, &Plane::grey(picture), CAMERA_SIGMA) {
        for level in 1..=LEVELS {
            let gradients = Gradients::new(&octave.levels[level]);
            for keypoint in octave.keypoints.iter().filter(|keypoint| keypoint.level == level) {
                let Keypoint { place, sigma, contrast, .. } = *keypoint;
                let size = sigma * octave.pixel;
                let feature =
                    |turn| Feature { size, contrast, bins: gradients.feature(place, sigma, turn) };
                features.extend(gradients.directions(place, sigma).map(feature));
            }
        }
    }
    features
}
