//! From a decoder's rows to a [`Picture`].

use super::color::{self, Model, Profile};
use super::resample::{Alpha, Shrinker};
use super::{Orientation, Picture, transparency};

/// The channels of a pixel, eight bits each, with alpha last.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub model: Model,
    pub alpha: Alpha,
}

impl Layout {
    pub const fn opaque(model: Model) -> Self {
        Self { model, alpha: Alpha::None }
    }

    /// Grey, grey with alpha, RGB or RGBA.
    pub fn of_channels(channels: usize) -> Self {
        let model = if channels < 3 { Model::Grey } else { Model::Rgb };
        Self {
            model,
            alpha: if channels > model.channels() { Alpha::Straight } else { Alpha::None },
        }
    }

    pub fn channels(self) -> usize {
        self.model.channels() + usize::from(self.alpha != Alpha::None)
    }
}

/// The largest power of two that leaves the longer side at least `side`.
///
/// Every format follows JPEG's scaled decoding in this, so one picture comes out at one size
/// however it was saved.
pub fn reduction(size: [usize; 2], side: usize) -> usize {
    let mut factor = 1;
    while size[0].max(size[1]).div_ceil(2 * factor) >= side.max(2) {
        factor *= 2;
    }
    factor
}

pub fn reduced_size(size: [usize; 2], side: usize) -> [usize; 2] {
    size.map(|length| length.div_ceil(reduction(size, side)))
}

/// How a file asks to be shown.
#[derive(Clone, Copy, Default)]
pub struct Presentation<'a> {
    pub profile: Profile<'a>,
    pub orientation: Orientation,
}

impl<'a> Presentation<'a> {
    pub fn new(icc: Option<&'a [u8]>, exif: Option<&[u8]>) -> Self {
        Self { profile: icc.into(), orientation: Orientation::from_exif(exif) }
    }
}

/// Takes a picture's rows from top to bottom and keeps only their reduction.
pub struct Canvas {
    layout: Layout,
    row_bytes: usize,
    reduced: [usize; 2],
    shrinker: Shrinker,
}

impl Canvas {
    pub fn new(size: [usize; 2], layout: Layout, side: usize) -> Self {
        let (reduced, channels) = (reduced_size(size, side), layout.channels());
        let shrinker = Shrinker::new(channels, layout.alpha, size, reduced);
        Self { layout, row_bytes: size[0] * channels, reduced, shrinker }
    }

    /// Adds one or more whole rows.
    pub fn push(&mut self, rows: &[u8]) {
        rows.chunks_exact(self.row_bytes).for_each(|row| self.shrinker.push(row));
    }

    pub fn finish(self, presentation: Presentation) -> Picture {
        present(&self.shrinker.finish(), self.reduced, self.layout, presentation)
    }
}

/// The picture of pixels that are all at hand.
pub fn paint(
    pixels: &[u8],
    size: [usize; 2],
    layout: Layout,
    side: usize,
    presentation: Presentation,
) -> Picture {
    if reduction(size, side) == 1 && layout.alpha == Alpha::None {
        return present(pixels, size, layout, presentation);
    }
    let mut canvas = Canvas::new(size, layout, side);
    canvas.push(pixels);
    canvas.finish(presentation)
}

fn present(pixels: &[u8], size: [usize; 2], layout: Layout, presentation: Presentation) -> Picture {
    assert_eq!(
        pixels.len(),
        size[0] * size[1] * layout.channels(),
        "a decoder gave the wrong number of rows"
    );
    let Presentation { profile, orientation } = presentation;
    let picture = if layout.alpha == Alpha::None {
        Picture::new(size, color::to_srgb(pixels, layout.model, profile), None)
    } else {
        let (pixels, colors) = (pixels.chunks_exact(layout.channels()), layout.model.channels());
        let alpha: Vec<u8> = pixels.clone().map(|pixel| pixel[colors]).collect();
        let color: Vec<u8> = pixels.flat_map(|pixel| &pixel[..colors]).copied().collect();
        let mut rgb = color::to_srgb(&color, layout.model, profile);
        transparency::flatten(&mut rgb, &alpha);
        Picture::new(size, rgb, Some(alpha))
    };
    if orientation == Orientation::Identity { picture } else { picture.oriented(orientation) }
}
