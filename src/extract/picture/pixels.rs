//! A decoded picture and what can be made from it.

use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, Encoder, SamplingFactor};
use serde::{Deserialize, Serialize};

use super::Orientation;
use super::resample::resize;

const THUMBNAIL_SIDE: usize = 192;
const THUMBNAIL_QUALITY: u8 = 75;

/// Upright sRGB pixels, row by row. At least 1×1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// What the picture looks like: transparent parts are already flattened on a background.
    pub rgb: Vec<[u8; 3]>,
    /// Each pixel's opacity, kept only if some pixel is not opaque.
    pub alpha: Option<Vec<u8>>,
}

impl Picture {
    /// Averages over areas along an axis that shrinks, and interpolates along one that grows.
    pub fn resized(&self, width: usize, height: usize) -> Picture {
        let from = [self.width, self.height];
        let to = [width.max(1), height.max(1)];
        if from == to {
            return self.clone();
        }
        let rgb = resize(self.rgb.as_flattened(), 3, from, to).as_chunks().0.to_vec();
        Self::new(to, rgb, self.alpha.as_ref().map(|alpha| resize(alpha, 1, from, to)))
    }

    /// The part between edges given as fractions of the width and height, at least one pixel.
    pub fn cropped(&self, [left, top, right, bottom]: [f64; 4]) -> Picture {
        let span = |from: f64, to: f64, length: usize| {
            let pixel = |fraction: f64| (fraction * length as f64).round() as usize;
            let start = pixel(from).min(length - 1);
            start..pixel(to).clamp(start + 1, length)
        };
        let columns = span(left, right, self.width);
        let rows = span(top, bottom, self.height);
        self.gathered([columns.len(), rows.len()], |x, y| [columns.start + x, rows.start + y])
    }

    pub fn oriented(&self, orientation: Orientation) -> Picture {
        let size = [self.width, self.height];
        self.gathered(orientation.size(size), |x, y| orientation.source([x, y], size))
    }

    /// A JPEG whose longer side is at most 192 pixels.
    pub fn thumbnail(&self) -> Vec<u8> {
        let longer = self.width.max(self.height);
        let fit = |length: usize| (length * longer.min(THUMBNAIL_SIDE) + longer / 2) / longer;
        let small = self.resized(fit(self.width), fit(self.height));
        let mut jpeg = Vec::with_capacity(8 << 10);
        let mut encoder = Encoder::new(&mut jpeg, THUMBNAIL_QUALITY);
        encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
        // Taking one pixel of four would change the colour of a dithered picture.
        encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
        encoder
            .encode(
                small.rgb.as_flattened(),
                small.width as u16,
                small.height as u16,
                ColorType::Rgb,
            )
            .expect("a small picture always encodes to memory");
        jpeg
    }

    pub(super) fn new(
        [width, height]: [usize; 2],
        rgb: Vec<[u8; 3]>,
        alpha: Option<Vec<u8>>,
    ) -> Self {
        Self { width, height, rgb, alpha: alpha.filter(|alpha| alpha.iter().any(|&a| a < u8::MAX)) }
    }

    /// A picture whose pixel at (x, y) is this one's at `source(x, y)`.
    fn gathered(&self, size: [usize; 2], source: impl Fn(usize, usize) -> [usize; 2]) -> Picture {
        fn gather<T: Copy>(
            plane: &[T],
            [width, height]: [usize; 2],
            index: impl Fn(usize, usize) -> usize,
        ) -> Vec<T> {
            let mut gathered = Vec::with_capacity(width * height);
            for y in 0..height {
                gathered.extend((0..width).map(|x| plane[index(x, y)]));
            }
            gathered
        }
        let index = |x, y| {
            let [x, y] = source(x, y);
            y * self.width + x
        };
        Self::new(
            size,
            gather(&self.rgb, size, index),
            self.alpha.as_ref().map(|alpha| gather(alpha, size, index)),
        )
    }
}
