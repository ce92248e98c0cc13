//! BMP.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::bmp::BmpDecoder;

use super::decoder::Decoder;
use super::image_crate::{image_error, size_of_u32};
use crate::error::Result;
use crate::extract::picture::canvas::{Layout, Presentation, paint};
use crate::extract::picture::header::Description;
use crate::extract::picture::{Picture, limits};

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(image_error)?;
    Ok(Description::new(size_of_u32(decoder.dimensions()), None))
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let decoder = BmpDecoder::new(Cursor::new(bytes)).map_err(image_error)?;
    let size = size_of_u32(decoder.dimensions());
    let channels = decoder.color_type().channel_count().into();
    let _held = limits::admit(size, sides, |pixels| pixels * channels)?;
    let mut pixels = vec![0; size[0] * size[1] * channels];
    decoder.read_image(&mut pixels).map_err(image_error)?;
    // Many writers declare an alpha channel and leave it zero. Viewers show those pictures as
    // opaque.
    if channels == 4 && pixels.iter().skip(3).step_by(4).all(|&alpha| alpha == 0) {
        pixels.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
    }
    let presentation = Presentation::new(embedded_profile(bytes), None);
    Ok(paint(&pixels, size, Layout::of_channels(channels), sides, presentation))
}

/// A version 5 header, which starts at byte 14, may point at an ICC profile.
fn embedded_profile(bytes: &[u8]) -> Option<&[u8]> {
    let header = bytes.get(14..)?;
    let field =
        |offset: usize| Some(u32::from_le_bytes(*header.get(offset..)?.first_chunk()?) as usize);
    if field(0)? < 124 || header.get(56..60)? != b"DEBM" {
        return None;
    }
    header.get(field(112)?..)?.get(..field(116)?)
}
