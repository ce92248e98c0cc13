//! After MPEG-7's Scalable Color: the Haar transform of a histogram of 16 hues, 4 saturations and 4
//! values.

use std::f32::consts::FRAC_1_SQRT_2;

use super::picture::{self, Picture};
use super::raster::Hexcone;
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::lp::{LpSettings, Power};
use crate::space::{Descriptor, SpaceSettings};

const BINS: usize = 256;

pub struct ScalableColor;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 1.6,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(ScalableColor))),
};

fn space() -> SpaceSettings {
    SpaceSettings::Lp(LpSettings { dims: BINS, p: Power::Finite(1.0) })
}

impl PictureExtractor for ScalableColor {
    fn side(&self) -> usize {
        192
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let mut counts = [0u32; BINS];
        for bin in picture.rgb.iter().map(|&color| bin(color)).collect::<Vec<_>>() {
            counts[usize::from(bin)] += 1;
        }
        // The root keeps one large area from outweighing all the small ones.
        let amplitudes = counts.map(|count| (count as f32 / picture.rgb.len() as f32).sqrt());
        Ok(Descriptor::Vector(haar(amplitudes).to_vec()))
    }
}

/// The transform joins bins from the lowest bit up: close saturations, close values, all hues, then
/// the rest.
fn bin(color: [u8; 3]) -> u8 {
    let Hexcone { hue, max, min } = Hexcone::new(color);
    let saturation: u32 =
        (1..4).map(|quarters| u32::from(4 * (max - min) >= quarters * max.max(1))).sum();
    let value = max / 64;
    ((saturation % 2) | (value % 2) << 1 | hue << 2 | (saturation / 2) << 6 | (value / 2) << 7)
        as u8
}

/// Orthonormal, with the coarsest coefficients first.
fn haar(mut values: [f32; BINS]) -> [f32; BINS] {
    for half in (0..BINS.ilog2()).rev().map(|level| 1 << level) {
        let finer = values;
        for (index, [a, b]) in finer.as_chunks().0[..half].iter().enumerate() {
            values[index] = (a + b) * FRAC_1_SQRT_2;
            values[half + index] = (a - b) * FRAC_1_SQRT_2;
        }
    }
    values
}
