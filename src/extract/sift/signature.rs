//! A signature in two parts, which lie so far apart that their squared distances add.
//!
//! Clusters tell what kind of picture it is, but averaging loses what tells a copy from a picture
//! of the same kind. Landmarks, the clearest features as they are, keep that. The clusters are
//! shrunk towards the origin, so one narrow Gaussian compares them loosely and the landmarks
//! strictly.

use super::cluster::{Weighted, cluster};
use crate::space::sqfd::{Similarity, SqfdSettings};
use crate::space::{Signature, SpaceSettings};

const ALPHA: f32 = 32.0;
const LANDMARKS: usize = 32;
/// A feature of the usual contrast has this length when it is clustered, and a clearer one is
/// longer.
const SHRUNK_LENGTH: f32 = 0.25;
const USUAL_CONTRAST: f32 = 0.02;

pub struct Feature<const DIMS: usize> {
    /// The keypoint's blur, in pixels of the picture.
    pub size: f32,
    pub contrast: f32,
    pub bins: [f32; DIMS],
}

pub fn space(dims: usize) -> SpaceSettings {
    SpaceSettings::Sqfd(SqfdSettings {
        dims,
        similarity: Similarity::Gaussian,
        alpha: ALPHA.into(),
        scales: vec![1.0; dims],
        normalize: false,
    })
}

/// A picture without keypoints gets one centroid at the origin.
pub fn summarise<const DIMS: usize>(mut features: Vec<Feature<DIMS>>) -> Signature {
    if features.is_empty() {
        return Signature { weights: vec![1.0], centroids: vec![vec![0.0; DIMS]] };
    }
    features.sort_by(|a, b| b.contrast.total_cmp(&a.contrast));
    let parts = clusters(&features)
        .into_iter()
        .chain(landmarks(&features[..features.len().min(LANDMARKS)]));
    let (weights, centroids) = parts.map(|(weight, centroid)| (weight, centroid.to_vec())).unzip();
    Signature { weights, centroids }
}

/// Their weights sum to 1.
fn clusters<const DIMS: usize>(features: &[Feature<DIMS>]) -> Vec<Weighted<DIMS>> {
    let total: f32 = features.iter().map(|feature| feature.size.sqrt()).sum();
    let shrunk = |feature: &Feature<DIMS>| {
        let length = SHRUNK_LENGTH * (feature.contrast / USUAL_CONTRAST).sqrt().sqrt();
        (feature.size.sqrt() / total, feature.bins.map(|bin| bin * length))
    };
    cluster(features.iter().map(shrunk).collect())
}

/// Their product with themselves is 1, so that pictures which share none are all equally far apart
/// in this part.
fn landmarks<const DIMS: usize>(
    features: &[Feature<DIMS>],
) -> impl Iterator<Item = Weighted<DIMS>> {
    let mut product = features.len() as f32;
    for (index, a) in features.iter().enumerate() {
        for b in &features[..index] {
            let square: f32 = a.bins.iter().zip(&b.bins).map(|(a, b)| (a - b) * (a - b)).sum();
            product += 2.0 * libm::expf(-ALPHA * square);
        }
    }
    features.iter().map(move |feature| (1.0 / product.sqrt(), feature.bins))
}
