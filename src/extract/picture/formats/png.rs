//! PNG, read a row at a time, and animated PNG.

use std::io::Cursor;

use image::AnimationDecoder;
use image::codecs::png::PngDecoder;
use png::{BitDepth, DecodingError, Info, Reader, Transformations};

use super::decoder::Decoder;
use super::image_crate::{COMPOSING_BYTES_PER_PIXEL, image_error, pick_frame, size_of_u32};
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Canvas, Layout, Presentation};
use crate::extract::picture::color::Profile;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::Description;
use crate::extract::picture::{Picture, limits};

/// Bounds a compressed colour profile, which is unpacked before the picture's size is admitted.
const METADATA_BYTES: usize = 16 << 20;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let reader = open(bytes)?;
    let info = reader.info();
    Ok(Description::new(size_of_u32(info.size()), info.exif_metadata.as_deref()))
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let mut reader = open(bytes)?;
    let info = reader.info();
    let size = size_of_u32(info.size());
    let pixels = size[0] * size[1];

    // The `image` crate composes only 8-bit frames. Deeper animations are read as their still
    // picture.
    if info.animation_control.is_some() && info.bit_depth != BitDepth::Sixteen {
        let _held = limits::admit(size, sides, |pixels| pixels * COMPOSING_BYTES_PER_PIXEL)?;
        let mut allowed = image::Limits::no_limits();
        allowed.max_alloc = Some((pixels * COMPOSING_BYTES_PER_PIXEL + METADATA_BYTES) as u64);
        let decoder =
            PngDecoder::with_limits(Cursor::new(bytes), allowed).and_then(PngDecoder::apng);
        let frames = decoder.map_err(image_error)?.into_frames();
        return pick_frame(frames, size, sides, presentation(info));
    }

    let channels = reader.output_color_type().0.samples();
    let whole = if info.interlaced { pixels * channels } else { 0 };
    let _held = limits::admit(size, sides, |_| whole)?;
    let mut canvas = Canvas::new(size, Layout::of_channels(channels), sides);
    if info.interlaced {
        let mut rows = vec![0; whole];
        reader.next_frame(&mut rows).map_err(error)?;
        canvas.push(&rows);
    } else {
        while let Some(row) = reader.next_row().map_err(error)? {
            canvas.push(row.data());
        }
    }
    Ok(canvas.finish(presentation(reader.info())))
}

/// Reads up to the pixels.
fn open(bytes: &[u8]) -> Result<Reader<Cursor<&[u8]>>> {
    let allowed = png::Limits { bytes: METADATA_BYTES };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), allowed);
    decoder.set_ignore_text_chunk(true);
    decoder.set_transformations(Transformations::normalize_to_color8());
    limits::check(size_of_u32(decoder.read_header_info().map_err(error)?.size()))?;
    decoder.read_info().map_err(error)
}

fn presentation<'a>(info: &'a Info) -> Presentation<'a> {
    let mut presentation =
        Presentation::new(info.icc_profile.as_deref(), info.exif_metadata.as_deref());
    if let Some(cicp) = info.coding_independent_code_points {
        presentation.profile =
            Profile::Cicp { primaries: cicp.color_primaries, transfer: cicp.transfer_function };
    }
    presentation
}

fn error(error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(_) => cut_short(),
        DecodingError::LimitsExceeded => Error::too_large(format!(
            "its metadata is past the limit of {} MiB",
            METADATA_BYTES >> 20
        )),
        other => damaged(other),
    }
}
