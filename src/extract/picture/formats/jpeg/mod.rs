//! JPEG, reduced by up to eight while it is decoded.

mod block_means;
mod segments;

use std::collections::BTreeMap;

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

pub use self::segments::Frame;
use super::decoder::Decoder;
use super::ycbcr::Matrix;
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Layout, Presentation, distinct, paint, reduction};
use crate::extract::picture::color::Model;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::Description;
use crate::extract::picture::{Orientation, Picture, limits};

pub const DECODER: Decoder = Decoder { describe, decode };

/// From this reduction on, block means are fine enough even for chroma that is stored at half size.
const BLOCK_MEANS_REDUCTION: usize = 16;
const BLOCK_SIDE: usize = 8;

/// One way through the coded data.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// The whole file, reduced by 1, 2, 4 or 8.
    Scaled(usize),
    BlockMeans,
}

impl Pass {
    fn for_side(frame: &Frame, side: usize) -> Self {
        match reduction(frame.size, side) {
            BLOCK_MEANS_REDUCTION.. if frame.progressive => Self::BlockMeans,
            reduction => Self::Scaled(reduction.min(BLOCK_SIDE)),
        }
    }

    fn reduction(self) -> usize {
        match self {
            Self::Scaled(reduction) => reduction,
            Self::BlockMeans => BLOCK_SIDE,
        }
    }
}

fn describe(bytes: &[u8]) -> Result<Description> {
    let frame = Frame::find(bytes)?;
    Ok(Description::new(frame.size, open(bytes)?.exif().map(Vec::as_slice)))
}

pub fn orientation(bytes: &[u8]) -> Result<Orientation> {
    Ok(Orientation::from_exif(open(bytes)?.exif().map(Vec::as_slice)))
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let frame = Frame::find(bytes)?;
    limits::check(frame.size)?;
    let passes: Vec<_> = sides.iter().map(|&side| Pass::for_side(&frame, side)).collect();
    let mut pictures = BTreeMap::new();
    for pass in distinct(&passes) {
        let places: Vec<_> = (0..sides.len()).filter(|&place| passes[place] == pass).collect();
        let served: Vec<_> = places.iter().map(|&place| sides[place]).collect();
        pictures.extend(places.into_iter().zip(decode_pass(bytes, &frame, pass, &served)?));
    }
    Ok(pictures.into_values().collect())
}

fn decode_pass(
    original: &[u8],
    frame: &Frame,
    pass: Pass,
    sides: &[usize],
) -> Result<Vec<Picture>> {
    // Some writers leave off the end marker. Only in a progressive file can that hide missing data.
    let end = [0xff, segments::END];
    let ended =
        (!frame.progressive && !original.ends_with(&end)).then(|| [original, &end].concat());
    let bytes = ended.as_deref().unwrap_or(original);
    let mut decoder = open(bytes)?;
    let stored = decoder.input_colorspace().unwrap_or(ColorSpace::Unknown);
    let model = match stored {
        ColorSpace::Luma => Model::Grey,
        ColorSpace::YCbCr | ColorSpace::RGB => Model::Rgb,
        ColorSpace::CMYK | ColorSpace::YCCK => Model::Cmyk,
        _ => {
            let count = frame.components.len();
            return Err(Error::unsupported(format!("{count} colour channels are not supported")));
        }
    };

    let size = frame.size.map(|length| length.div_ceil(pass.reduction()));
    let keeps_coefficients =
        pass != Pass::BlockMeans && decoder.buffers_all_coefficients() == Some(true);
    let coefficients = if keeps_coefficients { size_of::<[i16; 64]>() * frame.blocks() } else { 0 };
    // Each channel is held in 16 bits, then in 8, and padded to whole blocks.
    let planes = 3 * model.channels() * (size[0] + 32) * (size[1] + 32);
    let _held = limits::admit(frame.size, sides, |_| coefficients + planes + bytes.len())?;

    let mut pixels = match pass {
        Pass::BlockMeans => block_means::decode(bytes, frame)?,
        Pass::Scaled(reduction) => {
            let output = if model == Model::Rgb { ColorSpace::RGB } else { stored };
            // Lenient decoding would fill a missing tail with grey.
            let strict = options().set_strict_mode(true);
            decoder.set_options(
                strict.jpeg_set_scale(scale(reduction)).jpeg_set_out_colorspace(output),
            );
            let explain =
                |cause| if segments::has_end(original) { error(cause) } else { cut_short() };
            decoder.decode().map_err(explain)?
        }
    };
    // Adobe's convention, which every writer follows, stores inks inverted. YCCK inverts all but
    // black once more.
    match stored {
        ColorSpace::YCbCr if pass == Pass::BlockMeans => Matrix::JPEG.convert(&mut pixels),
        ColorSpace::CMYK => pixels.iter_mut().for_each(|ink| *ink = !*ink),
        ColorSpace::YCCK => {
            for pixel in pixels.as_chunks_mut().0 {
                let [y, cb, cr, black] = *pixel;
                let [cyan, magenta, yellow] = Matrix::JPEG.to_rgb([y, cb, cr]);
                *pixel = [cyan, magenta, yellow, !black];
            }
        }
        _ => {}
    }
    let icc = decoder.icc_profile();
    let presentation = Presentation::new(icc.as_deref(), decoder.exif().map(Vec::as_slice));
    Ok(paint(&pixels, size, Layout::opaque(model), sides, presentation))
}

/// Reads up to the first scan.
fn open(bytes: &[u8]) -> Result<JpegDecoder<ZCursor<&[u8]>>> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options());
    decoder.decode_headers().map_err(error)?;
    Ok(decoder)
}

/// Cameras leave stray bytes between headers, so those are read leniently.
fn options() -> DecoderOptions {
    DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .set_strict_mode(false)
}

fn scale(reduction: usize) -> Option<JpegScale> {
    match reduction {
        1 => None,
        2 => Some(JpegScale::Half),
        4 => Some(JpegScale::Quarter),
        _ => Some(JpegScale::Eighth),
    }
}

fn error(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => cut_short(),
        other => damaged(other.to_string().trim().trim_matches('"')),
    }
}
