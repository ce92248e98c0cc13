//! Does a keypoint lie on a plain ground, as lettering does?

use std::array::from_fn;

use crate::extract::picture::Picture;
use crate::extract::raster::luma;
use crate::space::keypoints::Point;

/// Samples along a side, and the gap between them in units of the keypoint's blur.
const SIDE: usize = 8;
const SPACING: f32 = 1.5;
/// A ground is plain if this share of the samples is about as light as the lightest, or as dark as
/// the darkest: within one in `TOLERANCE` of the way between those.
const PLAIN_SHARE: f32 = 0.45;
const TOLERANCE: u16 = 10;

/// It reads the picture before it was shrunk, which would blur small print into a texture.
pub struct Ground<'a> {
    pub picture: &'a Picture,
    /// The width and height, in the picture's pixels, of those that keypoints were found in.
    pub pixel: Point,
}

impl Ground<'_> {
    pub fn is_plain(&self, centre: Point, sigma: f32) -> bool {
        let Picture { width, height, rgb, .. } = self.picture;
        let lines = |middle: f32, pixel: f32, length: usize| -> [usize; SIDE] {
            from_fn(|sample| {
                let offset = (sample as f32 - (SIDE - 1) as f32 / 2.0) * SPACING * sigma;
                (((middle + offset + 0.5) * pixel) as u32 as usize).min(length - 1)
            })
        };
        let columns = lines(centre.x, self.pixel.x, *width);
        let rows = lines(centre.y, self.pixel.y, *height);
        let mut levels = [0; SIDE * SIDE];
        for (levels, y) in levels.chunks_exact_mut(SIDE).zip(rows) {
            for (level, x) in levels.iter_mut().zip(columns) {
                *level = luma(rgb[y * width + x]);
            }
        }

        let darkest = levels.into_iter().fold(u16::MAX, u16::min);
        let lightest = levels.into_iter().fold(0, u16::max);
        let tolerance = (lightest - darkest) / TOLERANCE;
        let near = |ground: u16| -> u16 {
            levels.iter().map(|level| u16::from(level.abs_diff(ground) <= tolerance)).sum()
        };
        f32::from(near(darkest).max(near(lightest))) >= PLAIN_SHARE * levels.len() as f32
    }
}
