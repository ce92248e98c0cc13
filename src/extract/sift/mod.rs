//! Lowe's SIFT features, clustered into a signature.
//!
//! No sum is reordered and no product fused, so every SIMD level gives the same bits.

mod cluster;
mod feature;
mod keypoints;
mod plane;
mod signature;

use self::feature::{DIMS, Gradients};
use self::plane::Plane;
use self::signature::{ALPHA, Feature};
use super::picture::{self, Picture};
use super::raster::{fitted, luma};
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::sqfd::{Similarity, SqfdSettings};
use crate::space::{Descriptor, SpaceSettings};

const SIDE: usize = 384;
/// Levels of an octave in which keypoints are sought.
const LEVELS: usize = 3;
/// The blur of an octave's first level, in its own pixels.
const SIGMA: f32 = 1.6;
/// The blur that a picture is taken to have already.
const CAMERA_SIGMA: f32 = 0.5;
const SMALLEST_OCTAVE: usize = 12;

pub struct Sift;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 1.2,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(Sift))),
};

fn space() -> SpaceSettings {
    let (similarity, scales) = (Similarity::Gaussian, vec![1.0; DIMS]);
    SpaceSettings::Sqfd(SqfdSettings {
        dims: DIMS,
        similarity,
        alpha: ALPHA.into(),
        scales,
        normalize: false,
    })
}

impl PictureExtractor for Sift {
    fn side(&self) -> usize {
        SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        Ok(Descriptor::Signature(signature::summarise(features(&fitted(picture, SIDE)))))
    }
}

fn features(picture: &Picture) -> Vec<Feature> {
    let values =
        picture.rgb.iter().map(|&color| f32::from(luma(color)) / (255.0 * 256.0)).collect();
    let mut base =
        Plane { width: picture.width, height: picture.height, values }.blurred(CAMERA_SIGMA, SIGMA);
    let (mut features, mut pixel) = (vec![], 1.0);
    while base.width.min(base.height) >= SMALLEST_OCTAVE {
        let mut levels = vec![base];
        for level in 0..LEVELS + 2 {
            levels.push(levels[level].blurred(sigma(level as f32), sigma(level as f32 + 1.0)));
        }
        let keypoints = keypoints::find(&levels);
        for (level, plane) in levels.iter().enumerate().skip(1).take(LEVELS) {
            let gradients = Gradients::new(plane);
            for keypoint in keypoints.iter().filter(|keypoint| keypoint.level == level) {
                let sigma = sigma(level as f32 + keypoint.rise);
                let (place, size, contrast) = (keypoint.place, sigma * pixel, keypoint.contrast);
                let feature =
                    |turn| Feature { size, contrast, bins: gradients.feature(place, sigma, turn) };
                features.extend(gradients.directions(place, sigma).map(feature));
            }
        }
        (base, pixel) = (levels[LEVELS].halved(), 2.0 * pixel);
    }
    features
}

fn sigma(level: f32) -> f32 {
    SIGMA * libm::exp2f(level / LEVELS as f32)
}
