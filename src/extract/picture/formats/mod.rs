//! One decoder a format. Each reads the header, waits for memory and hands its rows to a canvas.

mod bmp;
mod boxes;
mod decoder;
mod gif;
#[cfg(any(feature = "avif", feature = "heic"))]
mod heif;
mod image_crate;
mod jpeg;
#[cfg(feature = "jxl")]
mod jxl;
mod png;
mod raw;
mod tiff;
mod webp;
mod ycbcr;

use self::decoder::Decoder;
pub use self::raw::Kind as RawKind;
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
    Raw(RawKind),
}

impl Format {
    pub const ALL: [Self; 10] = [
        Self::Jpeg,
        Self::Png,
        Self::WebP,
        Self::Gif,
        Self::Tiff,
        Self::Bmp,
        Self::Heic,
        Self::Avif,
        Self::JpegXl,
        Self::Raw(RawKind::Other),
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
            Self::Raw(kind) => kind.name(),
        }
    }

    /// The name for programs.
    pub fn id(self) -> &'static str {
        match self {
            Self::Jpeg => "jpeg",
            Self::Png => "png",
            Self::WebP => "webp",
            Self::Gif => "gif",
            Self::Tiff => "tiff",
            Self::Bmp => "bmp",
            Self::Heic => "heic",
            Self::Avif => "avif",
            Self::JpegXl => "jxl",
            Self::Raw(kind) => kind.id(),
        }
    }

    /// Whether this build has the format's decoder.
    pub fn is_built(self) -> bool {
        self.decoder().is_ok()
    }

    pub fn decoder(self) -> Result<Decoder> {
        let decoder = match self {
            Self::Jpeg => Some(jpeg::DECODER),
            Self::Png => Some(png::DECODER),
            Self::WebP => Some(webp::DECODER),
            Self::Gif => Some(gif::DECODER),
            Self::Tiff => Some(tiff::DECODER),
            Self::Bmp => Some(bmp::DECODER),
            Self::Raw(_) => Some(raw::DECODER),
            #[cfg(feature = "heic")]
            Self::Heic => Some(heif::DECODER),
            #[cfg(feature = "avif")]
            Self::Avif => Some(heif::DECODER),
            #[cfg(feature = "jxl")]
            Self::JpegXl => Some(jxl::DECODER),
            #[cfg(not(all(feature = "heic", feature = "avif", feature = "jxl")))]
            _ => None,
        };
        decoder.ok_or_else(|| Error::unsupported("this build has no decoder for it"))
    }
}
