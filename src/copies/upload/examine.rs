//! What is kept of a picture at upload, so that its copies can be told later.

use std::borrow::Cow;
use std::io::Cursor;

use bytes::Bytes;
use image_webp::WebPDecoder;
use png::{BitDepth, ColorType};

use super::detail::Detail;
use super::frames;
use super::history::History;
use super::lettering;
use super::print::{self, Print};
use super::provenance::{Findings, Provenance, Source};
use crate::copies::pixels::fingerprint::{DIMS, Fingerprint};
use crate::copies::pixels::jpeg;
use crate::copies::pixels::margins;
use crate::copies::pixels::plane::Plane;
use crate::error::Result;
use crate::extract::picture::{self, Header, Picture};
use crate::space::lp::{LpSettings, Power};
use crate::space::{Descriptor, SpaceSettings};

pub const THUMBNAIL_SIDE: usize = 192;
const ALWAYS_LOSSLESS: [&str; 4] = ["png", "gif", "bmp", "tiff"];
/// The top of a JPEG file is decoded again at full size, down to where its thumbnail has shown this
/// many pixels that differ by this much from the next, and no farther than this share.
const SAMPLED_EDGES: usize = 150;
const SAMPLED_CONTRAST: u8 = 12;
const MAX_SAMPLED: f32 = 0.6;
const CAMERA_PIXELS: usize = 2_000_000;

pub struct Examined {
    pub fingerprint: Fingerprint,
    pub thumbnail: Bytes,
    /// A finer view, for the pictures that need one.
    pub detail: Option<Bytes>,
    pub provenance: Provenance,
}

pub fn fingerprint_space() -> SpaceSettings {
    SpaceSettings::Lp(LpSettings { dims: DIMS, p: Power::Finite(2.0) })
}

/// The side at which to decode a picture for [`examine`].
pub fn side(header: &Header) -> usize {
    // These formats cost as much to decode small as large, and usually hold drawings.
    if ALWAYS_LOSSLESS.contains(&header.format) {
        Detail::side(header.size)
    } else {
        THUMBNAIL_SIDE
    }
}

pub fn examine(file: &[u8], header: &Header, picture: &Picture) -> Result<Examined> {
    let small = thumbnail_sized(picture);
    let luma = Plane::luma(&small);
    let print = Print::new(&luma);
    let is_full_size = [picture.width, picture.height] == header.size;
    let lossless = is_lossless(file, header.format);
    let has_print = print.is_certain() || lossless && is_full_size && print::is_drawn(&picture.rgb);
    let detail_side = Detail::side(header.size);
    let detail = if !has_print && !print.is_possible() && picture.alpha.is_none() {
        None
    } else if picture.width.max(picture.height) >= detail_side {
        Some(Detail::new(picture))
    } else {
        Some(Detail::new(&picture::decode(file, detail_side)?))
    };
    let contents = margins::possible_contents(&luma);
    let mut png = png::Decoder::new(Cursor::new(file));
    let png = (header.format == "png").then(|| png.read_header_info().ok()).flatten();
    let findings = Findings {
        lettering: detail.as_ref().and_then(|Detail { luma, .. }| {
            Some(lettering::height(luma)? as f32 / luma.width.max(luma.height) as f32)
        }),
        unsteady: contents.len() > 1,
        print: has_print,
        frames: frames::has_several(file, header.format),
        transparent: picture.alpha.is_some(),
        palette: header.format == "gif"
            || png.is_some_and(|it| it.color_type == ColorType::Indexed),
        deep: png.is_some_and(|it| it.bit_depth == BitDepth::Sixteen),
        lossless,
        history: history(file, header, picture, &luma, detail.as_ref()),
    };
    Ok(Examined {
        fingerprint: Fingerprint::new(&luma, contents[0]),
        thumbnail: small.thumbnail().into(),
        detail: detail.and_then(|detail| detail.encode()),
        provenance: Provenance {
            source: Some(Source::of_picture(file, header)),
            distinct: vec![],
            findings: Some(findings),
        },
    })
}

/// The fingerprint of an item whose file was never examined.
pub fn fingerprint_of_thumbnail(jpeg: &[u8]) -> Result<Descriptor> {
    let luma = Plane::luma(&picture::decode(jpeg, THUMBNAIL_SIDE)?);
    Ok(Fingerprint::new(&luma, margins::possible_contents(&luma)[0]).into())
}

pub fn thumbnail_sized(picture: &Picture) -> Cow<'_, Picture> {
    let longer = picture.width.max(picture.height);
    if longer <= THUMBNAIL_SIDE {
        return Cow::Borrowed(picture);
    }
    let fit = |length: usize| (length * THUMBNAIL_SIDE + longer / 2) / longer;
    Cow::Owned(picture.resized(fit(picture.width), fit(picture.height)))
}

fn is_lossless(file: &[u8], format: &str) -> bool {
    let is_lossless_webp =
        || WebPDecoder::new(Cursor::new(file)).is_ok_and(|mut decoder| !decoder.is_lossy());
    ALWAYS_LOSSLESS.contains(&format) || format == "webp" && is_lossless_webp()
}

/// Reads the history from pixels at full size, where those are at hand or cheap to have.
fn history(
    file: &[u8],
    header: &Header,
    picture: &Picture,
    thumbnail: &Plane,
    detail: Option<&Detail>,
) -> History {
    let is_jpeg = header.format == "jpeg";
    let steps = if is_jpeg { jpeg::luma_steps(file) } else { None };
    if let Some(detail) = detail.filter(|detail| detail.luma.size() == header.size) {
        return History::new(steps, Some(&detail.luma));
    }
    let sample = if [picture.width, picture.height] == header.size {
        Some(Plane::luma(picture))
    } else if is_jpeg && !is_from_camera(header.taken.is_some(), header.size) {
        let share = busy_top(thumbnail);
        jpeg::decode_top(file, |[_, height]| {
            ((share * height as f32) as usize).max(1).next_multiple_of(16)
        })
    } else {
        None
    };
    History::new(steps, sample.as_ref())
}

/// The share of a picture, from the top, that holds enough edges to judge by.
fn busy_top(thumbnail: &Plane) -> f32 {
    let mut edges = 0;
    let rows = (0..thumbnail.height).take_while(|&y| {
        let row = thumbnail.row(y);
        edges +=
            row.iter().zip(&row[1..]).filter(|&(a, &b)| a.abs_diff(b) >= SAMPLED_CONTRAST).count();
        edges < SAMPLED_EDGES
    });
    ((rows.count() + 1) as f32 / thumbnail.height as f32).min(MAX_SAMPLED)
}

/// A large file that knows when it was taken is presumed to be no enlargement.
fn is_from_camera(has_time: bool, [width, height]: [usize; 2]) -> bool {
    has_time && width * height >= CAMERA_PIXELS
}
