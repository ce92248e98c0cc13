//! Is a picture a symbol? An arrow that is turned or mirrored is another arrow, and no copy.

use crate::copies::pixels::plane::{Extremes, Plane, Rect};

/// The longer side of the view in which a symbol's edges are crisp, and lettering is gone.
const SIDE: f32 = 64.0;
const BLUR: f32 = 0.3;
/// Smaller changes from pixel to pixel are noise.
const NOISE: u8 = 3;
/// A drawing has this share of its ink in so many tones, each this share of its range wide.
const FLAT_SHARE: f32 = 0.55;
const FLAT_TONES: usize = 3;
const TONES_IN_RANGE: usize = 32;
/// Tones within this part of its range from the ground are no ink.
const NEAR_GROUND: usize = 4;
/// It has at most this many gentle changes for each one of more than this part of its range.
const MAX_GENTLE: f32 = 1.0;
const STEEP_SHARE: u8 = 10;
/// Its outlines are this many times as long at full size as in the view, at most.
const MAX_HIDDEN_OUTLINE: f32 = 1.3;
/// Outlines that are at most this many times as long as the picture are simple in any case.
const SHORT_OUTLINE: f32 = 4.0;

/// Whether the `content` of a picture is a few flat tones, or a cut-out, without fine detail.
pub fn is_symbol(luma: &Plane, content: Rect, is_transparent: bool) -> bool {
    let pixels = [0, 1].map(|axis| content[axis].length() * luma.size()[axis] as f32);
    let view = |scale: f32| {
        let size = pixels.map(|pixels| ((pixels * scale.min(1.0)) as usize).max(1));
        luma.sample(content, size, BLUR).rounded()
    };
    let small = view(SIDE / pixels[0].max(pixels[1]));
    let full = view(1.0);
    let is_tiny = luma.width.max(luma.height) <= SIDE as usize;
    let is_simple = is_tiny || outline(&small) <= SHORT_OUTLINE && is_crisp(&full);
    let has_fine_detail =
        outline(&full) > (MAX_HIDDEN_OUTLINE * outline(&small)).max(SHORT_OUTLINE);
    (is_transparent || is_simple || is_flat(&full)) && !has_fine_detail
}

/// Whether a few tones that stand out from the ground make up most of the rest.
fn is_flat(view: &Plane) -> bool {
    let mut histogram = [0; 256];
    view.values.iter().for_each(|&value| histogram[usize::from(value)] += 1);
    let range = usize::from(Extremes::of(&view.values).range());
    let width = 1 + range / TONES_IN_RANGE;
    let take_commonest = |histogram: &mut [usize; 256]| {
        let sums = histogram.windows(width).map(|tone| tone.iter().sum::<usize>());
        let (count, start) = sums.zip(0..).max().unwrap_or_default();
        histogram[start..][..width].fill(0);
        (count, start)
    };
    let (ground_pixels, ground) = take_commonest(&mut histogram);
    let near = range / NEAR_GROUND;
    histogram[ground.saturating_sub(near)..(ground + near).min(256)].fill(0);
    let flat: usize = (0..FLAT_TONES).map(|_| take_commonest(&mut histogram).0).sum();
    flat as f32 >= FLAT_SHARE * (view.values.len() - ground_pixels) as f32
}

/// Whether tones meet in edges, and not in the gentle shading of a photograph.
fn is_crisp(view: &Plane) -> bool {
    let steep = (Extremes::of(&view.values).range() / STEEP_SHARE).max(2 * NOISE);
    let changes = view.values.iter().zip(&view.values[1..]).map(|(a, &b)| a.abs_diff(b));
    let changes = changes.filter(|&change| change >= NOISE);
    let (steep, gentle): (Vec<u8>, Vec<u8>) = changes.partition(|&change| change > steep);
    gentle.len() as f32 <= MAX_GENTLE * steep.len() as f32
}

/// The length of all edges, weighted by contrast, in lengths of the view's longer side.
fn outline(view: &Plane) -> f32 {
    let changes = |lag: usize| {
        let pairs = view.values.iter().zip(view.values.iter().skip(lag));
        pairs.map(|(a, &b)| u64::from(a.abs_diff(b).saturating_sub(NOISE))).sum::<u64>()
    };
    let range = usize::from(Extremes::of(&view.values).range().max(1));
    (changes(1) + changes(view.width)) as f32 / (range * view.width.max(view.height)) as f32
}
