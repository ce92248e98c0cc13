//! One weighted seven-axis sample for each cell of a picture.

use super::lab::lab;
use super::plane::{CELLS, Grid, PIXELS, SAMPLES};
use super::powers::{exp, ln};
use super::texture;
use crate::extract::picture::Picture;

pub const AXES: usize = 7;

/// A sample's weight is its surrounding detail to this power,
const DETAIL_POWER: f32 = 0.75;
/// times a bell over its distance from the centre,
const CENTRE_PULL: f32 = 3.7;
/// times a bell over its luma, which plays down backdrops, shadows and lettering.
const MID_TONE_PULL: f32 = 3.2;
const MID_TONE: f32 = 0.57;

const SPAN: usize = PIXELS / CELLS;

/// A picture stretched to `PIXELS` a side.
pub struct Square {
    rgb: Vec<[u8; 3]>,
    /// If present, each pixel counts only as far as it is painted.
    pub alpha: Option<Vec<u8>>,
    /// The logarithm of the factor by which its pixels were spread out.
    enlargement: f32,
}

impl Square {
    pub fn new(picture: &Picture, painted_only: bool) -> Self {
        let Picture { rgb, alpha, .. } = picture.resized(PIXELS, PIXELS);
        let own_pixels = picture.width.min(PIXELS) * picture.height.min(PIXELS);
        let enlargement = ln((PIXELS * PIXELS) as f32 / own_pixels as f32);
        Self { rgb, alpha: alpha.filter(|_| painted_only), enlargement }
    }
}

pub struct Samples {
    pub axes: [Grid; AXES],
    pub weights: Grid,
}

#[inline(always)]
pub fn take(Square { rgb, alpha, enlargement }: &Square) -> Samples {
    let mut lumas = vec![0.0; PIXELS * PIXELS];
    for (out, &[red, green, blue]) in lumas.iter_mut().zip(rgb) {
        *out = luma([red.into(), green.into(), blue.into()]) * (1.0 / 255.0);
    }
    let texture = texture::measure(&lumas, *enlargement);
    let [red, green, blue, cover] = match alpha {
        Some(alpha) => painted_colors(rgb, alpha),
        None => colors(rgb),
    };

    let mut samples = Samples { axes: [[0.0; SAMPLES]; AXES], weights: [0.0; SAMPLES] };
    for cell in 0..SAMPLES {
        let color = [red[cell], green[cell], blue[cell]];
        let [lightness, a, b] = lab(color);
        let middle = |index: usize| (index as i32 as f32 + 0.5) / CELLS as f32;
        let x = middle(cell % CELLS);
        let y = middle(cell / CELLS);
        let point = [lightness, a, b, x, y, texture.contrast[cell], texture.coarseness[cell]];
        for (axis, value) in samples.axes.iter_mut().zip(point) {
            axis[cell] = value;
        }
        let x = x - 0.5;
        let y = y - 0.5;
        let tone = luma(color) - MID_TONE;
        let interest = DETAIL_POWER * texture.detail[cell]
            - CENTRE_PULL * (x * x + y * y)
            - MID_TONE_PULL * tone * tone;
        samples.weights[cell] = cover[cell] * exp(interest);
    }
    samples
}

/// BT.601, as JPEG and most conversions to grey have it.
#[inline(always)]
fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

/// Each cell's mean red, green and blue, and its cover, which is whole.
#[inline(always)]
fn colors(rgb: &[[u8; 3]]) -> [Grid; 4] {
    let mut grids = [[1.0; SAMPLES]; 4];
    for (band, rows) in rgb.as_flattened().chunks_exact(SPAN * PIXELS * 3).enumerate() {
        let mut columns = [0_u16; PIXELS * 3];
        for row in rows.chunks_exact(PIXELS * 3) {
            for (sum, &value) in columns.iter_mut().zip(row) {
                *sum += u16::from(value);
            }
        }
        for (channel, grid) in grids[..3].iter_mut().enumerate() {
            for (mean, sums) in
                grid[band * CELLS..].iter_mut().zip(columns.as_chunks::<{ SPAN * 3 }>().0)
            {
                let sum: u16 = (0..SPAN).map(|x| sums[x * 3 + channel]).sum();
                *mean = f32::from(sum) / (255 * SPAN * SPAN) as f32;
            }
        }
    }
    grids
}

/// The same for a sketch. Half-painted pixels are tinted by the backdrop, so they count far less
/// than half.
fn painted_colors(rgb: &[[u8; 3]], alpha: &[u8]) -> [Grid; 4] {
    let mut sums = vec![[0_u64; 4]; SAMPLES];
    for (index, (&[red, green, blue], &alpha)) in rgb.iter().zip(alpha).enumerate() {
        let cell = &mut sums[index / PIXELS / SPAN * CELLS + index % PIXELS / SPAN];
        for (sum, value) in cell.iter_mut().zip([red, green, blue, u8::MAX]) {
            *sum += u64::from(alpha).pow(4) * u64::from(value);
        }
    }
    let whole = 255_u64.pow(5) * (SPAN * SPAN) as u64;
    std::array::from_fn(|channel| {
        std::array::from_fn(|cell| {
            let total = if channel == 3 { whole } else { sums[cell][3].max(1) };
            sums[cell][channel] as f32 / total as f32
        })
    })
}
