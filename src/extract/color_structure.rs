//! After MPEG-7's Color Structure: for each of 256 HMMD colours, how often a moving 8 × 8 element
//! holds it.

use super::picture::{self, Picture};
use super::raster::{Hexcone, fitted};
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::lp::{LpSettings, Power};
use crate::space::{Descriptor, SpaceSettings};

const SIDE: usize = 192;
const ELEMENT: usize = 8;
const BINS: usize = 256;

/// One bit for each bin.
type Colors = [u64; BINS / 64];

pub struct ColorStructure;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 2.2,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(ColorStructure))),
};

fn space() -> SpaceSettings {
    SpaceSettings::Lp(LpSettings { dims: BINS, p: Power::Finite(1.0) })
}

impl PictureExtractor for ColorStructure {
    fn side(&self) -> usize {
        SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let mut picture = fitted(picture, SIDE);
        if picture.width.min(picture.height) < ELEMENT {
            picture = picture.resized(picture.width.max(ELEMENT), picture.height.max(ELEMENT));
        }
        let bins: Vec<_> = picture.rgb.iter().map(|&color| bin(color)).collect();
        // The power ¾, by roots, which round alike everywhere.
        Ok(Descriptor::Vector(
            shares(&bins, picture.width).map(|share| (share * share.sqrt()).sqrt()).to_vec(),
        ))
    }
}

/// The greyer a colour, the fewer hues and the more levels of lightness are told apart.
fn bin(color: [u8; 3]) -> u8 {
    let Hexcone { hue, max, min } = Hexcone::new(color);
    let (first, hues, levels) = match max - min {
        0..6 => (0, 1, 32),
        6..20 => (32, 4, 8),
        20..60 => (64, 16, 4),
        60..110 => (128, 16, 4),
        _ => (192, 16, 4),
    };
    (first + hue * hues / 16 * levels + (max + min) * levels / 512) as u8
}

/// For each bin, the share of the element's positions at which it holds a pixel of that bin.
fn shares(bins: &[u8], width: usize) -> [f32; BINS] {
    // Neighbouring positions hold nearly the same colours, so only the starts and ends of runs are
    // counted.
    let (mut counts, mut held, mut position) = ([0i32; BINS], Colors::default(), 0);
    let mut step = |colors: Colors| {
        for (word, (now, before)) in colors.into_iter().zip(held).enumerate() {
            let mut changed = now ^ before;
            while changed != 0 {
                let bit = changed.trailing_zeros() as usize;
                counts[64 * word + bit] += if now >> bit & 1 == 1 { -position } else { position };
                changed &= changed - 1;
            }
        }
        (held, position) = (colors, position + 1);
    };
    let mut columns = vec![Colors::default(); width];
    for band in bins.windows(ELEMENT * width).step_by(width) {
        columns.fill(Colors::default());
        for row in band.chunks_exact(width) {
            for (column, &bin) in columns.iter_mut().zip(row) {
                column[usize::from(bin / 64)] |= 1 << (bin % 64);
            }
        }
        for element in columns.windows(ELEMENT) {
            step(std::array::from_fn(|word| {
                element.iter().fold(0, |colors, column| colors | column[word])
            }));
        }
    }
    step(Colors::default());
    counts.map(|count| count as f32 / (position - 1) as f32)
}
