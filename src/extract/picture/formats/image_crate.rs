//! What the formats that the `image` crate reads have in common.

use image::{Frames, ImageError};

use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Layout, Presentation, paint};
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::{Picture, animation};

/// What is held while an animation is composed: up to four RGBA frames.
pub const COMPOSING_BYTES_PER_PIXEL: usize = 16;

pub fn size_of_u32((width, height): (u32, u32)) -> [usize; 2] {
    [width as usize, height as usize]
}

pub fn image_error(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(error) => Error::unsupported(error.to_string()),
        ImageError::Limits(_) => damaged("a part of it is larger than its header allows"),
        // Reading from memory fails only at the end.
        ImageError::IoError(_) => cut_short(),
        other => damaged(other),
    }
}

/// The picture that stands for an animation, for each side.
pub fn pick_frame(
    frames: Frames,
    size: [usize; 2],
    sides: &[usize],
    presentation: Presentation,
) -> Result<Vec<Picture>> {
    let pictures = |frame: image::Frame| {
        paint(frame.buffer(), size, Layout::of_channels(4), sides, presentation)
    };
    animation::representative(size, frames.map(|frame| frame.map(pictures).map_err(image_error)))
}
