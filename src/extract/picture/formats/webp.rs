//! WebP: lossy, lossless and animated.

use std::io::Cursor;

use image_webp::{DecodingError, WebPDecoder};

use super::{COMPOSING_BYTES_PER_PIXEL, cut_short, damaged, size_of_u32};
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Layout, Presentation, paint};
use crate::extract::picture::{Picture, animation, limits};

pub fn decode(bytes: &[u8], side: usize) -> Result<Picture> {
    let mut decoder = WebPDecoder::new(Cursor::new(bytes)).map_err(error)?;
    // Bounds the metadata chunks, whose stated lengths are otherwise trusted.
    decoder.set_memory_limit(bytes.len());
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
        limits::admit(size, side, |pixels| pixels * (channels + working_bytes) + bytes.len())?;

    let (icc, exif) =
        (decoder.icc_profile().ok().flatten(), decoder.exif_metadata().ok().flatten());
    let presentation = Presentation::new(icc.as_deref(), exif.as_deref());
    let picture =
        |pixels: &[u8]| paint(pixels, size, Layout::of_channels(channels), side, presentation);
    let mut pixels = vec![0; size[0] * size[1] * channels];
    if !decoder.is_animated() {
        decoder.read_image(&mut pixels).map_err(error)?;
        return Ok(picture(&pixels));
    }
    let frames = (0..decoder.num_frames()).map(|_| {
        decoder.read_frame(&mut pixels).map_err(error)?;
        Ok(picture(&pixels))
    });
    animation::representative(size, frames)
}

fn error(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(_) => cut_short(),
        DecodingError::UnsupportedFeature(feature) => Error::unsupported(feature),
        other => damaged(other),
    }
}
