//! One decoder a format. Each reads the header, waits for memory and hands its rows to a canvas.

mod bmp;
mod gif;
#[cfg(any(feature = "avif", feature = "heic"))]
mod heif;
mod jpeg;
#[cfg(feature = "jxl")]
mod jxl;
mod png;
mod tiff;
mod webp;
mod ycbcr;

use std::fmt::Display;

use image::{Frames, ImageError};

use super::canvas::{Layout, Presentation, paint};
use super::{Picture, animation};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Jpeg,
    Png,
    WebP,
    Gif,
    Tiff,
    Bmp,
    Heic,
    Avif,
    JpegXl,
}

impl Format {
    pub const ALL: [Self; 9] = [
        Self::Jpeg,
        Self::Png,
        Self::WebP,
        Self::Gif,
        Self::Tiff,
        Self::Bmp,
        Self::Heic,
        Self::Avif,
        Self::JpegXl,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::WebP => "WebP",
            Self::Gif => "GIF",
            Self::Tiff => "TIFF",
            Self::Bmp => "BMP",
            Self::Heic => "HEIC",
            Self::Avif => "AVIF",
            Self::JpegXl => "JPEG XL",
        }
    }

    /// Whether this build has the format's decoder.
    pub fn is_built(self) -> bool {
        self.decoder().is_some()
    }

    pub fn decode(self, bytes: &[u8], side: usize) -> Result<Picture> {
        self.decoder().ok_or_else(|| Error::unsupported("this build has no decoder for it"))?(
            bytes, side,
        )
    }

    fn decoder(self) -> Option<Decode> {
        Some(match self {
            Self::Jpeg => jpeg::decode,
            Self::Png => png::decode,
            Self::WebP => webp::decode,
            Self::Gif => gif::decode,
            Self::Tiff => tiff::decode,
            Self::Bmp => bmp::decode,
            #[cfg(feature = "heic")]
            Self::Heic => heif::decode,
            #[cfg(feature = "avif")]
            Self::Avif => heif::decode,
            #[cfg(feature = "jxl")]
            Self::JpegXl => jxl::decode,
            #[cfg(not(all(feature = "heic", feature = "avif", feature = "jxl")))]
            _ => return None,
        })
    }
}

type Decode = fn(&[u8], usize) -> Result<Picture>;

pub fn damaged(cause: impl Display) -> Error {
    Error::invalid(
        "damaged_file",
        format!("it is damaged ({})", cause.to_string().trim().trim_end_matches('.')),
    )
}

fn cut_short() -> Error {
    damaged("it is truncated: the data ends before the picture does")
}

fn size_of_u32((width, height): (u32, u32)) -> [usize; 2] {
    [width as usize, height as usize]
}

fn image_error(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(error) => Error::unsupported(error.to_string()),
        ImageError::Limits(_) => damaged("a part of it is larger than its header allows"),
        // Reading from memory fails only at the end.
        ImageError::IoError(_) => cut_short(),
        other => damaged(other),
    }
}

/// What the `image` crate holds while it composes an animation: up to four RGBA frames.
const COMPOSING_BYTES_PER_PIXEL: usize = 16;

/// The picture that stands for an animation composed by the `image` crate.
fn pick_frame(
    frames: Frames,
    size: [usize; 2],
    side: usize,
    presentation: Presentation,
) -> Result<Picture> {
    let picture = |frame: image::Frame| {
        paint(frame.buffer(), size, Layout::of_channels(4), side, presentation)
    };
    animation::representative(size, frames.map(|frame| frame.map(picture).map_err(image_error)))
}
