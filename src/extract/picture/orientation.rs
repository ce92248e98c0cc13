//! The eight ways to flip and turn a picture.

use serde::Serialize;
use utoipa::ToSchema;

/// A flip or quarter turn. Turns are clockwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Orientation {
    #[default]
    Identity,
    /// Left and right swapped.
    Mirror,
    Rotate180,
    /// Top and bottom swapped.
    Flip,
    /// Mirrored in the diagonal from the top left.
    Transpose,
    Rotate90,
    /// Mirrored in the diagonal from the top right.
    Transverse,
    Rotate270,
}

impl Orientation {
    /// In the order of EXIF's values 1 to 8.
    pub const ALL: [Self; 8] = [
        Self::Identity,
        Self::Mirror,
        Self::Rotate180,
        Self::Flip,
        Self::Transpose,
        Self::Rotate90,
        Self::Transverse,
        Self::Rotate270,
    ];

    /// Cameras also write 0 and other undefined values, which viewers ignore.
    pub(super) fn from_tag(value: usize) -> Self {
        Self::ALL.get(value.wrapping_sub(1)).copied().unwrap_or_default()
    }

    pub(super) fn from_exif(exif: Option<&[u8]>) -> Self {
        let tiff = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
        let tag = tiff.and_then(image::metadata::Orientation::from_exif_chunk);
        tag.map_or(Self::Identity, |tag| Self::from_tag(tag.to_exif().into()))
    }

    /// The size of a picture after this change.
    pub(super) fn size(self, [width, height]: [usize; 2]) -> [usize; 2] {
        match self {
            Self::Identity | Self::Mirror | Self::Rotate180 | Self::Flip => [width, height],
            Self::Transpose | Self::Rotate90 | Self::Transverse | Self::Rotate270 => {
                [height, width]
            }
        }
    }

    /// Where in a picture of the given size the pixel that ends at (x, y) comes from.
    pub(super) fn source(self, [x, y]: [usize; 2], [width, height]: [usize; 2]) -> [usize; 2] {
        let right = width - 1;
        let bottom = height - 1;
        match self {
            Self::Identity => [x, y],
            Self::Mirror => [right - x, y],
            Self::Rotate180 => [right - x, bottom - y],
            Self::Flip => [x, bottom - y],
            Self::Transpose => [y, x],
            Self::Rotate90 => [y, bottom - x],
            Self::Transverse => [right - y, bottom - x],
            Self::Rotate270 => [right - y, x],
        }
    }
}
