//! Planes to and from JPEG, without the conversions of colour that a viewer needs.

use std::panic::catch_unwind;

use jpeg_encoder::{ColorType, Encoder};
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::JpegDecoder;

use super::plane::Plane;

/// No plane that is stored has more pixels, and none that claims more is read.
pub const MAX_PIXELS: usize = 4_200_000;
const QUANTIZATION_TABLES: u8 = 0xdb;
const BASELINE_FRAME: u8 = 0xc0;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const SCAN: u8 = 0xda;

/// `None` for a plane with a side that JPEG cannot hold.
pub fn encode(plane: &Plane, quality: u8) -> Option<Vec<u8>> {
    let width = plane.width.try_into().ok()?;
    let height = plane.height.try_into().ok()?;
    let mut jpeg = vec![];
    Encoder::new(&mut jpeg, quality).encode(&plane.values, width, height, ColorType::Luma).ok()?;
    Some(jpeg)
}

pub fn decode_luma(jpeg: &[u8]) -> Option<Plane> {
    decode(jpeg, ColorSpace::Luma).map(|[luma]| luma)
}

/// Luma and the two planes of chroma.
pub fn decode_color(jpeg: &[u8]) -> Option<[Plane; 3]> {
    decode(jpeg, ColorSpace::YCbCr)
}

fn decode<const CHANNELS: usize>(jpeg: &[u8], space: ColorSpace) -> Option<[Plane; CHANNELS]> {
    let planes = || {
        let options = DecoderOptions::default()
            .set_max_width(usize::MAX)
            .set_max_height(usize::MAX)
            .set_strict_mode(false)
            .jpeg_set_out_colorspace(space);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(jpeg), options);
        decoder.decode_headers().ok()?;
        let (width, height) = decoder.dimensions()?;
        if !(1..=MAX_PIXELS).contains(&(width * height)) {
            return None;
        }
        let samples = decoder.decode().ok()?;
        let (pixels, _) = samples.as_chunks::<CHANNELS>();
        let plane = |channel: usize| Plane {
            width,
            height,
            values: pixels.iter().map(|pixel| pixel[channel]).collect(),
        };
        (pixels.len() == width * height).then(|| std::array::from_fn(plane))
    };
    catch_unwind(planes).ok()?
}

struct Segment<'a> {
    marker: u8,
    /// Where the body starts in the file.
    offset: usize,
    body: &'a [u8],
}

/// The segments before the first scan.
fn segments(jpeg: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    let mut at = 2;
    std::iter::from_fn(move || {
        let &[0xff, marker, high, low] = jpeg.get(at..)?.first_chunk()? else { return None };
        let offset = at + 4;
        at += 2 + usize::from(u16::from_be_bytes([high, low]));
        (marker != SCAN).then_some(Segment { marker, offset, body: jpeg.get(offset..at)? })
    })
}

/// The quantisation steps of luma, in zigzag order.
pub fn luma_steps(jpeg: &[u8]) -> Option<&[u8; 64]> {
    let tables = segments(jpeg).find(|segment| segment.marker == QUANTIZATION_TABLES)?;
    tables.body.strip_prefix(&[0])?.first_chunk()
}

/// The luma of the top of a picture at full size. `rows` says how much, given the stored size.
///
/// The decoder stops where the header says that the picture ends, so this costs only its share.
pub fn decode_top(jpeg: &[u8], rows: impl Fn([usize; 2]) -> usize) -> Option<Plane> {
    let frame = segments(jpeg)
        .find(|segment| (BASELINE_FRAME..=PROGRESSIVE_FRAME).contains(&segment.marker))?;
    let &[_, h0, h1, w0, w1] = frame.body.first_chunk()?;
    let size = [[w0, w1], [h0, h1]].map(|length| usize::from(u16::from_be_bytes(length)));
    let height = rows(size).min(size[1]) as u16;
    let mut shortened = jpeg.to_vec();
    shortened[frame.offset + 1..][..2].copy_from_slice(&height.to_be_bytes());
    decode_luma(&shortened)
}
