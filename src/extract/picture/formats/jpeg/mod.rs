//! JPEG, reduced by up to eight while it is decoded.

mod block_means;
mod segments;

use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;

pub use self::segments::Frame;
use super::ycbcr::Matrix;
use super::{cut_short, damaged};
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Layout, Presentation, paint, reduction};
use crate::extract::picture::color::Model;
use crate::extract::picture::{Picture, limits};

pub fn decode(original: &[u8], side: usize) -> Result<Picture> {
    let frame = Frame::find(original)?;
    limits::check(frame.size)?;
    // Some writers leave off the end marker. Only in a progressive file can that hide missing data.
    let end = [0xff, segments::END];
    let ended =
        (!frame.progressive && !original.ends_with(&end)).then(|| [original, &end].concat());
    let bytes = ended.as_deref().unwrap_or(original);
    // Cameras leave stray bytes between headers, so those are read leniently.
    let options = DecoderOptions::default()
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .set_strict_mode(false);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(error)?;
    let stored = decoder.input_colorspace().unwrap_or(ColorSpace::Unknown);
    let (model, output) = match stored {
        ColorSpace::Luma => (Model::Grey, stored),
        ColorSpace::YCbCr | ColorSpace::RGB => (Model::Rgb, ColorSpace::RGB),
        ColorSpace::CMYK | ColorSpace::YCCK => (Model::Cmyk, stored),
        _ => {
            return Err(Error::unsupported(format!(
                "{} colour channels are not supported",
                frame.components.len()
            )));
        }
    };

    let reduction = reduction(frame.size, side);
    let size = frame.size.map(|length| length.div_ceil(reduction.min(8)));
    // From 16 on, block means are fine enough even for chroma that is stored at half size.
    let means_suffice = frame.progressive && reduction >= 16;
    let keeps_coefficients = !means_suffice && decoder.buffers_all_coefficients() == Some(true);
    let coefficients = if keeps_coefficients { 2 * 64 * frame.blocks() } else { 0 };
    // Each channel is held in 16 bits, then in 8, and padded to whole blocks.
    let planes = 3 * model.channels() * (size[0] + 32) * (size[1] + 32);
    let _held = limits::admit(frame.size, side, |_| coefficients + planes + bytes.len())?;

    let mut pixels = if means_suffice {
        block_means::decode(bytes, &frame)?
    } else {
        let scale = match reduction {
            1 => None,
            2 => Some(JpegScale::Half),
            4 => Some(JpegScale::Quarter),
            _ => Some(JpegScale::Eighth),
        };
        // Lenient decoding would fill a missing tail with grey.
        decoder.set_options(
            options.set_strict_mode(true).jpeg_set_scale(scale).jpeg_set_out_colorspace(output),
        );
        decoder
            .decode()
            .map_err(|cause| if segments::has_end(original) { error(cause) } else { cut_short() })?
    };
    // Adobe's convention, which every writer follows, stores inks inverted. YCCK inverts all but
    // black once more.
    match stored {
        ColorSpace::YCbCr if means_suffice => Matrix::JPEG.convert(&mut pixels),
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
    Ok(paint(&pixels, size, Layout::opaque(model), side, presentation))
}

fn error(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => cut_short(),
        other => damaged(other.to_string().trim().trim_matches('"')),
    }
}
