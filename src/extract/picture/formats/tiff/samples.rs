//! From the samples that a TIFF stores to channels of eight bits.

use tiff::ColorType;
use tiff::decoder::DecodingResult;

use crate::error::{Error, Result};
use crate::extract::picture::canvas::Layout;
use crate::extract::picture::color::Model;
use crate::extract::picture::errors::damaged;
use crate::extract::picture::ifd::{Directory, tag};
use crate::extract::picture::resample::Alpha;

const PREMULTIPLIED_ALPHA: usize = 1;
const STRAIGHT_ALPHA: usize = 2;

#[derive(Clone, Copy)]
pub struct Samples {
    /// The samples that are kept. Any that follow them are dropped.
    pub layout: Layout,
    pub per_pixel: usize,
    pub bits: usize,
}

impl Samples {
    pub fn new(page: Directory, color: ColorType) -> Result<Self> {
        let extra = page.number(tag::EXTRA_SAMPLES);
        let alpha =
            if extra == Some(PREMULTIPLIED_ALPHA) { Alpha::Premultiplied } else { Alpha::Straight };
        let has_alpha = matches!(extra, Some(PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA));
        let layout = match color {
            ColorType::Multiband { num_samples: 2.., .. } if has_alpha => {
                Layout { model: Model::Grey, alpha }
            }
            ColorType::Gray(_) | ColorType::Multiband { .. } => Layout::opaque(Model::Grey),
            ColorType::RGB(_) | ColorType::YCbCr(8) => Layout::opaque(Model::Rgb),
            ColorType::RGBA(_) => Layout { model: Model::Rgb, alpha },
            ColorType::CMYK(_) | ColorType::CMYKA(_) => Layout::opaque(Model::Cmyk),
            other => {
                return Err(Error::unsupported(format!(
                    "the colour type {other:?} is not supported"
                )));
            }
        };
        let bits = usize::from(color.bit_depth());
        if !bits.is_power_of_two() {
            return Err(Error::unsupported(format!("samples of {bits} bits are not supported")));
        }
        Ok(Self { layout, per_pixel: color.num_samples().into(), bits })
    }
}

/// The colour for each index, once that has been stretched to eight bits like any grey.
pub struct Palette([[u8; 3]; 256]);

impl Palette {
    pub fn new(page: Directory, bits: usize) -> Result<Self> {
        if bits > 8 {
            return Err(Error::unsupported("palettes of more than 256 colours are not supported"));
        }
        // The map lists all its reds, then greens, then blues.
        let map: Vec<_> = page.numbers(tag::COLOR_MAP).take(3 * 256).collect();
        if map.is_empty() {
            return Err(damaged("its palette is missing"));
        }
        // Some writers put values of eight bits where sixteen belong.
        let shift = if map.iter().all(|&value| value < 256) { 0 } else { 8 };
        let value = |index: usize, channel: usize| {
            let entry = map.get(channel * map.len() / 3 + (index >> (8 - bits)));
            entry.map_or(0, |value| (value >> shift) as u8)
        };
        Ok(Self(std::array::from_fn(|index| [0, 1, 2].map(|channel| value(index, channel)))))
    }

    /// Replaces the index of each pixel with its colour, and keeps any alpha.
    pub fn look_up(&self, row: &[u8], channels: usize) -> Vec<u8> {
        let pixels = row.chunks_exact(channels);
        pixels
            .flat_map(|pixel| self.0[usize::from(pixel[0])].iter().chain(&pixel[1..]))
            .copied()
            .collect()
    }
}

pub fn eight_bit(samples: DecodingResult, bits: usize, row_samples: usize) -> Result<Vec<u8>> {
    let unit = |value: f64| (value * 255.0 + 0.5) as u8;
    Ok(match samples {
        DecodingResult::U8(packed) if bits < 8 => {
            let max = (1 << bits) - 1;
            let sample = |row: &[u8], i: usize| {
                (row[i * bits / 8] >> (8 - bits - i * bits % 8) & max) * (255 / max)
            };
            let mut samples = Vec::with_capacity(packed.len() * 8 / bits);
            for row in packed.chunks_exact((row_samples * bits).div_ceil(8)) {
                samples.extend((0..row_samples).map(|i| sample(row, i)));
            }
            samples
        }
        DecodingResult::U8(samples) => samples,
        DecodingResult::U16(samples) => samples.iter().map(|value| (value >> 8) as u8).collect(),
        DecodingResult::U32(samples) => samples.iter().map(|value| (value >> 24) as u8).collect(),
        DecodingResult::F16(samples) => samples.iter().map(|value| unit(value.to_f64())).collect(),
        DecodingResult::F32(samples) => samples.iter().map(|&value| unit(value.into())).collect(),
        DecodingResult::F64(samples) => samples.iter().map(|&value| unit(value)).collect(),
        _ => return Err(Error::unsupported("signed and 64-bit integer samples are not supported")),
    })
}
