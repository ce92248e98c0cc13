//! WebP: lossy, lossless and animated.

use std::io::Cursor;

use image_webp::{DecodingError, WebPDecoder};

use super::decoder::Decoder;
use super::image_crate::{COMPOSING_BYTES_PER_PIXEL, size_of_u32};
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Layout, Presentation, paint};
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::Description;
use crate::extract::picture::{Picture, animation, limits};

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let mut decoder = open(bytes)?;
    let exif = decoder.exif_metadata().ok().flatten();
    Ok(Description::new(size_of_u32(decoder.dimensions()), exif.as_deref()))
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let mut decoder = open(bytes)?;
    let size = size_of_u32(decoder.dimensions());
    let channels = if decoder.has_alpha() { 4 } else { 3 };
    let working_bytes = match (decoder.is_animated(), decoder.is_lossy(), decoder.has_alpha()) {
        (true, ..) => COMPOSING_BYTES_PER_PIXEL,
        (false, true, true) => 7,
        (false, true, false) => 2,
        (false, false, true) => 1,
        (false, false, false) => 5,
    };
    let _held =
        limits::admit(size, sides, |pixels| pixels * (channels + working_bytes) + bytes.len())?;

    let icc = decoder.icc_profile().ok().flatten();
    let exif = decoder.exif_metadata().ok().flatten();
    let presentation = Presentation::new(icc.as_deref(), exif.as_deref());
    let pictures =
        |pixels: &[u8]| paint(pixels, size, Layout::of_channels(channels), sides, presentation);
    let mut pixels = vec![0; size[0] * size[1] * channels];
    if !decoder.is_animated() {
        decoder.read_image(&mut pixels).map_err(error)?;
        return Ok(pictures(&pixels));
    }
    let frames = (0..decoder.num_frames()).map(|_| {
        decoder.read_frame(&mut pixels).map_err(error)?;
        Ok(pictures(&pixels))
    });
    animation::representative(size, frames)
}

fn open(bytes: &[u8]) -> Result<WebPDecoder<Cursor<&[u8]>>> {
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(error)?;
    // Bounds the metadata chunks, whose stated lengths are otherwise trusted.
    decoder.set_memory_limit(bytes.len());
    Ok(decoder)
}

fn error(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(_) => cut_short(),
        DecodingError::UnsupportedFeature(feature) => Error::unsupported(feature),
        other => damaged(other),
    }
}
