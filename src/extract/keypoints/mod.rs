//! Keypoints with short codes, by which a picture is found from a part of it.
//!
//! The detector is that of `sift`. No sum is reordered and no product fused, so every SIMD level
//! gives the same bits.

mod choice;
mod ground;
#[cfg(test)]
mod learn;
mod patch;
mod projection;
mod scene;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use self::scene::Scene;
use super::picture::{self, Picture};
use super::raster::luma;
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::keypoints::{
    Feature, Form, GREY_SIDE, Grey, Keypoints, KeypointsSettings, Point, QUERY_FEATURES,
    QUERY_PIXELS, STORED_FEATURES, STORED_PIXELS,
};
use crate::space::{Descriptor, SpaceSettings};

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| SpaceSettings::Keypoints(KeypointsSettings {}),
    duplicate_radius: 0.6,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(KeypointExtractor))),
};

/// A stored picture is searched for keypoints at this many pixels.
const STORED_AREA: f32 = 45_000.0;
/// A query is searched at its own size, if that is between these.
const LEAST_QUERY_AREA: f32 = 90_000.0;
const GREATEST_QUERY_AREA: f32 = 2_100_000.0;
/// Enlarging a picture further would show nothing new.
const GREATEST_ENLARGEMENT: f32 = 2.0;

/// A query has up to this many features, and one more for each so many pixels.
const BASE_FEATURES: usize = 500;
const PIXELS_PER_FEATURE: usize = 1000;

/// A collage may stretch its pictures further than keypoints bear. A query that is large enough to
/// be one is also searched with each side squeezed in turn, starting from at most `SQUEEZED_AREA`.
const LEAST_COLLAGE_AREA: f32 = 120_000.0;
const SQUEEZE: f32 = 0.55;
const SQUEEZED_AREA: f32 = 160_000.0;
const SQUEEZED_FEATURES: usize = 200;

struct KeypointExtractor;

impl PictureExtractor for KeypointExtractor {
    fn side(&self) -> usize {
        384
    }

    fn query_side(&self) -> usize {
        1000
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let factor = factor_for(picture, STORED_AREA).min(GREATEST_ENLARGEMENT);
        let features = Scene::new(picture, &scaled(picture, factor, factor))
            .features(Form::Stored, STORED_FEATURES);
        Ok(descriptor(picture, Form::Stored, &features))
    }

    fn describe_query(&self, picture: &Picture) -> Result<Descriptor> {
        let enlargement = factor_for(picture, LEAST_QUERY_AREA).clamp(1.0, GREATEST_ENLARGEMENT);
        let factor = enlargement.min(factor_for(picture, GREATEST_QUERY_AREA));
        let area = factor * factor * picture.rgb.len() as f32;
        let count = BASE_FEATURES + area as usize / PIXELS_PER_FEATURE;
        let mut features =
            Scene::new(picture, &scaled(picture, factor, factor)).features(Form::Query, count);

        if picture.rgb.len() as f32 >= LEAST_COLLAGE_AREA {
            let kept = factor_for(picture, SQUEEZED_AREA).min(1.0);
            let small = scaled(picture, kept, kept);
            for [across, down] in [[SQUEEZE, 1.0], [1.0, SQUEEZE]] {
                features.extend(
                    Scene::new(picture, &scaled(&small, across, down))
                        .features(Form::Query, SQUEEZED_FEATURES),
                );
            }
        }
        features.truncate(QUERY_FEATURES);
        Ok(descriptor(picture, Form::Query, &features))
    }
}

/// The factor that gives a picture this many pixels.
fn factor_for(picture: &Picture, area: f32) -> f32 {
    (area / picture.rgb.len() as f32).sqrt()
}

/// The width and height, in units of the longer side.
fn extent(picture: &Picture) -> Point {
    let longer = picture.width.max(picture.height) as f32;
    Point { x: picture.width as f32 / longer, y: picture.height as f32 / longer }
}

fn scaled(picture: &Picture, across: f32, down: f32) -> Cow<'_, Picture> {
    let width = (picture.width as f32 * across).round() as usize;
    let height = (picture.height as f32 * down).round() as usize;
    if [width, height] == [picture.width, picture.height] {
        Cow::Borrowed(picture)
    } else {
        Cow::Owned(picture.resized(width, height))
    }
}

fn descriptor(picture: &Picture, form: Form, features: &[Feature]) -> Descriptor {
    let most_pixels = if form == Form::Stored { STORED_PIXELS } else { QUERY_PIXELS };
    let grey = small_grey(picture, most_pixels);
    Descriptor::Keypoints(Keypoints::new(form, extent(picture), features, &grey))
}

fn small_grey(picture: &Picture, most_pixels: usize) -> Grey {
    let factor = factor_for(picture, most_pixels as f32).min(1.0);
    let scale = |length: usize| ((length as f32 * factor) as usize).clamp(1, GREY_SIDE);
    let width = scale(picture.width);
    let height = scale(picture.height).min(most_pixels / width);
    let small = picture.resized(width, height);
    let levels = small.rgb.iter().map(|&color| (luma(color) >> 8) as u8).collect();
    Grey { width, height, levels }
}
