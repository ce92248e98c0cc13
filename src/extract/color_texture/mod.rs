//! The default extractor: weighted centroids over L, a, b, x, y, contrast and coarseness.
//!
//! This is version 1. Collections keep no originals, so any change to its output needs a new
//! version. It uses only arithmetic that IEEE 754 defines exactly, in a fixed order, and so gives
//! the same bits on every CPU.

mod aspect;
mod bars;
mod cluster;
mod extractor;
mod lab;
mod palette;
mod plane;
mod powers;
mod samples;
#[cfg(test)]
mod tests;
mod texture;

use fearless_simd::{Level, dispatch};

pub use self::aspect::Aspect;
pub(super) use self::extractor::RECIPE;
use self::palette::Shade;
use super::picture::Picture;
use crate::space::{Signature, simd};
use samples::Square;

/// The size to ask of [`decode`](super::picture::decode).
pub const SIDE: usize = 192;
/// The SQFD scales that suit these signatures.
pub const SCALES: [f64; 7] = [1.0, 2.4, 1.7, 0.6, 1.7, 2.0, 4.0];
/// The α of the Gaussian similarity that suits these signatures.
pub const ALPHA: f64 = 0.9;
/// Under [`SCALES`] and [`ALPHA`], resized and recompressed copies of a picture lie within this
/// distance.
pub const DUPLICATE_RADIUS: f64 = 0.05;

/// Describes a picture, less any bars around it. Colour is L*a*b* ÷ 100, and x and y run from 0 to
/// 1 from the top left.
pub fn signature(picture: &Picture) -> Signature {
    let extents = bars::content(picture);
    let [columns, rows] = [&extents[0].lines, &extents[1].lines];
    let mut signature = if (columns.len(), rows.len()) == (picture.width, picture.height) {
        summarise(simd::level(), &Square::new(picture, false))
    } else {
        let x = |x| x as f64 / picture.width as f64;
        let y = |y| y as f64 / picture.height as f64;
        let content =
            picture.cropped([x(columns.start), y(rows.start), x(columns.end), y(rows.end)]);
        summarise(simd::level(), &Square::new(&content, false))
    };
    for centroid in &mut signature.centroids {
        for (position, extent) in centroid[3..].iter_mut().zip(&extents) {
            *position = extent.place(*position);
        }
    }
    signature
}

/// Describes the painted parts of a picture, placed on its whole canvas. Search with the texture
/// scales at 0.
///
/// A picture that is opaque, or has nothing painted, gives its [`signature`].
pub fn sketch(picture: &Picture) -> Signature {
    let canvas = picture.alpha.is_some().then(|| Square::new(picture, true));
    let painted = canvas.filter(|canvas| canvas.alpha.iter().flatten().any(|&alpha| alpha > 0));
    painted.map_or_else(|| signature(picture), |canvas| summarise(simd::level(), &canvas))
}

/// Centroids for sRGB colours with positive weights. Search with only the scales of L, a and b.
pub fn palette(colors: &[([u8; 3], f32)]) -> Signature {
    let centroids = |&(color, weight): &([u8; 3], f32)| {
        palette::shades(color).into_iter().map(move |Shade { lab: [lightness, a, b], share }| {
            (weight * share, [lightness, a, b, 0.5, 0.5, 0.0, 0.5])
        })
    };
    normalised(colors.iter().flat_map(centroids))
}

fn summarise(level: Level, square: &Square) -> Signature {
    let clusters = dispatch!(level, simd => cluster::cluster(simd, &samples::take(square)));
    normalised(clusters.iter().map(|cluster| (cluster.weight(), cluster.centroid())))
}

fn normalised(parts: impl Iterator<Item = (f32, [f32; samples::AXES])> + Clone) -> Signature {
    let total: f64 = parts.clone().map(|(weight, _)| f64::from(weight)).sum();
    let (weights, centroids) = parts
        .map(|(weight, centroid)| ((f64::from(weight) / total) as f32, centroid.to_vec()))
        .unzip();
    Signature { weights, centroids }
}
