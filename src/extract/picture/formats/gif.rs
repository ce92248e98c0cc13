//! GIF, still or animated.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder, Limits};

use super::decoder::Decoder;
use super::image_crate::{COMPOSING_BYTES_PER_PIXEL, image_error, pick_frame, size_of_u32};
use crate::error::Result;
use crate::extract::picture::canvas::Presentation;
use crate::extract::picture::header::Description;
use crate::extract::picture::{Picture, limits};

/// Frames may stick out of the picture, so a tiny header is no bound on them.
const OVERHANG_BYTES: usize = 4 << 20;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let decoder = GifDecoder::new(Cursor::new(bytes)).map_err(image_error)?;
    Ok(Description::new(size_of_u32(decoder.dimensions()), None))
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let mut decoder = GifDecoder::new(Cursor::new(bytes)).map_err(image_error)?;
    let size = size_of_u32(decoder.dimensions());
    let need = limits::check(size)? * COMPOSING_BYTES_PER_PIXEL + OVERHANG_BYTES;
    let _held = limits::admit(size, sides, |_| need)?;
    let mut allowed = Limits::no_limits();
    allowed.max_alloc = Some(need as u64);
    decoder.set_limits(allowed).map_err(image_error)?;
    let icc = decoder.icc_profile().map_err(image_error)?;
    pick_frame(decoder.into_frames(), size, sides, Presentation::new(icc.as_deref(), None))
}
