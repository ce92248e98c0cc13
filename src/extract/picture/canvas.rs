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

/// Takes a picture's rows from top to bottom and keeps only their reductions.
pub struct Canvas {
    layout: Layout,
    row_bytes: usize,
    /// The size that each side leads to.
    wanted: Vec<[usize; 2]>,
    /// One for each distinct size.
    shrinkers: Vec<Shrinker>,
}

impl Canvas {
    pub fn new(size: [usize; 2], layout: Layout, sides: &[usize]) -> Self {
        let wanted = reduced_sizes(size, sides);
        let shrinker = |reduced| Shrinker::new(layout.channels(), layout.alpha, size, reduced);
        let shrinkers = distinct(&wanted).map(shrinker).collect();
        Self { layout, row_bytes: size[0] * layout.channels(), wanted, shrinkers }
    }

    /// Adds one or more whole rows.
    pub fn push(&mut self, rows: &[u8]) {
        for row in rows.chunks_exact(self.row_bytes) {
            self.shrinkers.iter_mut().for_each(|shrinker| shrinker.push(row));
        }
    }

    /// A picture for each side.
    pub fn finish(self, presentation: Presentation) -> Vec<Picture> {
        let mut shrinkers = self.shrinkers.into_iter();
        once_each(&self.wanted, |reduced| {
            let shrinker = shrinkers.next().expect("each distinct size has a shrinker");
            present(&shrinker.finish(), reduced, self.layout, presentation)
        })
    }
}

/// A picture for each side, from pixels that are all at hand.
pub fn paint(
    pixels: &[u8],
    size: [usize; 2],
    layout: Layout,
    sides: &[usize],
    presentation: Presentation,
) -> Vec<Picture> {
    once_each(&reduced_sizes(size, sides), |reduced| {
        if reduced == size && layout.alpha == Alpha::None {
            return present(pixels, size, layout, presentation);
        }
        let mut shrinker = Shrinker::new(layout.channels(), layout.alpha, size, reduced);
        pixels.chunks_exact(size[0] * layout.channels()).for_each(|row| shrinker.push(row));
        present(&shrinker.finish(), reduced, layout, presentation)
    })
}

fn reduced_sizes(size: [usize; 2], sides: &[usize]) -> Vec<[usize; 2]> {
    sides.iter().map(|&side| reduced_size(size, side)).collect()
}

/// The values in the order in which they first occur.
pub fn distinct<T: Copy + PartialEq>(values: &[T]) -> impl Iterator<Item = T> {
    let is_first = |&index: &usize| !values[..index].contains(&values[index]);
    (0..values.len()).filter(is_first).map(|index| values[index])
}

/// A picture for each size. A size that occurs again gets a copy.
fn once_each(sizes: &[[usize; 2]], mut make: impl FnMut([usize; 2]) -> Picture) -> Vec<Picture> {
    let mut pictures: Vec<Picture> = Vec::with_capacity(sizes.len());
    for (index, size) in sizes.iter().enumerate() {
        let earlier = sizes[..index].iter().position(|earlier| earlier == size);
        pictures.push(earlier.map_or_else(|| make(*size), |earlier| pictures[earlier].clone()));
    }
    pictures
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
        let pixels = pixels.chunks_exact(layout.channels());
        let colors = layout.model.channels();
        let alpha: Vec<u8> = pixels.clone().map(|pixel| pixel[colors]).collect();
        let color: Vec<u8> = pixels.flat_map(|pixel| &pixel[..colors]).copied().collect();
        let mut rgb = color::to_srgb(&color, layout.model, profile);
        transparency::flatten(&mut rgb, &alpha);
        Picture::new(size, rgb, Some(alpha))
    };
    if orientation == Orientation::Identity { picture } else { picture.oriented(orientation) }
}
