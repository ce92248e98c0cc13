//! The first page of a TIFF, read one strip or one row of tiles at a time.

use std::io::Cursor;

use tiff::decoder::{ChunkType, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::decoder::Decoder;
use super::image_crate::size_of_u32;
use super::jpeg;
use super::ycbcr::Matrix;
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Canvas, Layout, Presentation};
use crate::extract::picture::color::Model;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::{Description, time_taken};
use crate::extract::picture::ifd::{Directory, tag};
use crate::extract::picture::resample::Alpha;
use crate::extract::picture::{Orientation, Picture, limits};

type Reader<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

const JPEG: usize = 7;
const GREY: u8 = 1;
const PALETTE: u8 = 3;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let mut decoder = Reader::new(Cursor::new(bytes)).map_err(error)?;
    let size = size_of_u32(decoder.dimensions().map_err(error)?);
    let orientation = Orientation::from_tag(number(&mut decoder, Tag::Orientation).unwrap_or(1));
    Ok(Description { size: orientation.size(size), taken: time_taken(bytes) })
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let relabelled = palette_as_grey(bytes);
    let mut decoder =
        Reader::new(Cursor::new(relabelled.as_deref().unwrap_or(bytes))).map_err(error)?;
    let size = size_of_u32(decoder.dimensions().map_err(error)?);
    limits::check(size)?;
    let color = decoder.colortype().map_err(error)?;
    let palette = relabelled
        .is_some()
        .then(|| decoder.get_tag_u16_vec(Tag::ColorMap))
        .transpose()
        .map_err(error)?;
    let (layout, samples) = layout(&mut decoder, color)?;
    let icc = decoder.get_tag_u8_vec(Tag::IccProfile).ok();
    let orientation = Orientation::from_tag(number(&mut decoder, Tag::Orientation).unwrap_or(1));

    let chunk = size_of_u32(decoder.chunk_dimensions());
    let planes =
        if number(&mut decoder, Tag::PlanarConfiguration) == Some(2) { samples } else { 1 };
    let bits = usize::from(color.bit_depth());
    if number(&mut decoder, Tag::Compression) == Some(JPEG) {
        check_jpeg_chunks(&mut decoder, bytes, chunk)?;
    }
    // A strip may be declared taller than the picture.
    let chunk_pixels = limits::check([chunk[0], chunk[1].min(size[1])])?;
    let (across, down) = (size[0].div_ceil(chunk[0]), size[1].div_ceil(chunk[1]));
    let stored = number(&mut decoder, Tag::SamplesPerPixel).unwrap_or(1).max(samples);
    let need = chunk_pixels * stored * (across + bits.div_ceil(8)) + bytes.len();
    let _held = limits::admit(size, sides, |_| need)?;
    let mut allowed = Limits::default();
    (allowed.decoding_buffer_size, allowed.intermediate_buffer_size) = (need, need);
    let mut decoder = decoder.with_limits(allowed);

    let channels = layout.channels();
    let mut canvas = Canvas::new(
        size,
        if palette.is_some() { Layout::opaque(Model::Rgb) } else { layout },
        sides,
    );
    let mut row = vec![0; size[0] * channels];
    for band in 0..down {
        let mut chunks = Vec::new();
        for (plane, column) in
            (0..planes).flat_map(|plane| (0..across).map(move |column| (plane, column)))
        {
            let index = ((plane * down + band) * across + column) as u32;
            let width = chunk[0].min(size[0] - column * chunk[0]);
            let data = eight_bit(
                decoder.read_chunk(index).map_err(error)?,
                bits,
                width * samples / planes,
            )?;
            chunks.push((plane, column * chunk[0], width, data));
        }
        for y in 0..chunk[1].min(size[1] - band * chunk[1]) {
            for (plane, left, width, data) in &chunks {
                let (step, target) =
                    (samples / planes, &mut row[left * channels..][..width * channels]);
                let source = &data[y * width * step..][..width * step];
                if step == channels {
                    target.copy_from_slice(source);
                    continue;
                }
                for (pixel, source) in
                    target.chunks_exact_mut(channels).zip(source.chunks_exact(step))
                {
                    pixel
                        .iter_mut()
                        .skip(*plane)
                        .zip(source)
                        .for_each(|(value, source)| *value = *source);
                }
            }
            if matches!(color, ColorType::YCbCr(_)) {
                Matrix::JPEG.convert(&mut row);
            }
            match &palette {
                Some(palette) => canvas.push(&look_up(&row, palette, bits)),
                None => canvas.push(&row),
            }
        }
    }
    Ok(canvas.finish(Presentation { profile: icc.as_deref().into(), orientation }))
}

fn number(decoder: &mut Reader, tag: Tag) -> Option<usize> {
    decoder.get_tag_u32_vec(tag).ok()?.first().map(|&value| value as usize)
}

/// The `tiff` crate decodes embedded JPEG leniently, and at whatever size it declares.
fn check_jpeg_chunks(decoder: &mut Reader, bytes: &[u8], size: [usize; 2]) -> Result<()> {
    let (offsets, lengths) = match decoder.get_chunk_type() {
        ChunkType::Strip => (Tag::StripOffsets, Tag::StripByteCounts),
        ChunkType::Tile => (Tag::TileOffsets, Tag::TileByteCounts),
    };
    let [offsets, lengths] =
        [offsets, lengths].map(|tag| decoder.get_tag_u64_vec(tag).map_err(error));
    for (offset, length) in offsets?.into_iter().zip(lengths?) {
        let chunk = bytes
            .get(offset as usize..offset.saturating_add(length) as usize)
            .ok_or_else(cut_short)?;
        let declared = jpeg::Frame::find(chunk)?.size;
        if declared[0] > size[0] + 16 || declared[1] > size[1] + 16 {
            return Err(damaged("its JPEG data is for a larger picture than its header states"));
        }
    }
    Ok(())
}

/// The channels to keep, and how many samples a pixel has. Any that follow the kept ones are
/// dropped.
fn layout(decoder: &mut Reader, color: ColorType) -> Result<(Layout, usize)> {
    let extra = number(decoder, Tag::ExtraSamples);
    let alpha = if extra == Some(1) { Alpha::Premultiplied } else { Alpha::Straight };
    Ok(match color {
        ColorType::Gray(_) => (Layout::opaque(Model::Grey), 1),
        ColorType::Multiband { num_samples, .. } => {
            let alpha = if matches!(extra, Some(1 | 2)) { alpha } else { Alpha::None };
            (Layout { model: Model::Grey, alpha }, num_samples.into())
        }
        ColorType::RGB(_) | ColorType::YCbCr(8) => (Layout::opaque(Model::Rgb), 3),
        ColorType::RGBA(_) => (Layout { model: Model::Rgb, alpha }, 4),
        ColorType::CMYK(_) => (Layout::opaque(Model::Cmyk), 4),
        ColorType::CMYKA(_) => (Layout::opaque(Model::Cmyk), 5),
        other => {
            return Err(Error::unsupported(format!("the colour type {other:?} is not supported")));
        }
    })
}

fn eight_bit(samples: DecodingResult, bits: usize, row_samples: usize) -> Result<Vec<u8>> {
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

/// The `tiff` crate refuses palette pictures, but reads their indices from a copy that is labelled
/// grey.
fn palette_as_grey(bytes: &[u8]) -> Option<Vec<u8>> {
    let directory = Directory::first(bytes)?;
    let field = directory.field(tag::PHOTOMETRIC)?;
    (directory.number(tag::PHOTOMETRIC)? == usize::from(PALETTE)).then(|| {
        let lowest_byte = if directory.source.big_endian { field.width - 1 } else { 0 };
        let mut copy = bytes.to_vec();
        copy[field.offset + lowest_byte] = GREY;
        copy
    })
}

/// A palette lists all its reds, then greens, then blues. The indices were stretched to eight bits
/// like any grey.
fn look_up(indices: &[u8], palette: &[u16], bits: usize) -> Vec<u8> {
    let value = |index: u8, channel: usize| {
        let entry = palette
            .get(channel * palette.len() / 3 + usize::from(index >> 8usize.saturating_sub(bits)));
        entry.map_or(0, |value| (value >> 8) as u8)
    };
    indices.iter().flat_map(|&index| [0, 1, 2].map(|channel| value(index, channel))).collect()
}

fn error(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(error) => Error::unsupported(error.to_string()),
        TiffError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            cut_short()
        }
        TiffError::LimitsExceeded => damaged("a part of it is larger than its header allows"),
        other => damaged(other),
    }
}
