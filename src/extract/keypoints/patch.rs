//! The gradients around one keypoint, sampled in its own frame.
//!
//! `sift` takes the gradient of every pixel, and describes every keypoint. Here few are described,
//! so it is far quicker to sample a small patch for each, whose rows fill a SIMD register.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::sync::LazyLock;

use fearless_simd::dispatch;

use crate::extract::sift::feature::{
    BINS, CELLS, DIMS, DIRECTIONS, Peak, normalised, peaks, turns,
};
use crate::extract::sift::plane::Plane;
use crate::space::keypoints::Point;
use crate::space::simd;

/// Gradients along a side of a patch.
const SIDE: usize = 16;
/// The gap between samples, in units of the keypoint's blur.
const SPACING: f32 = 0.7;
const SPACING_FOR_DIRECTIONS: f32 = 0.6;
/// The spread of the Gaussian windows, in samples.
const SPREAD: f32 = 8.0;
const SPREAD_FOR_DIRECTIONS: f32 = 3.0;

type Row = [f32; SIDE];

fn window(spread: f32) -> Row {
    from_fn(|sample| {
        let offset = (sample as f32 - (SIDE - 1) as f32 / 2.0) / spread;
        libm::expf(-offset * offset / 2.0)
    })
}

static WINDOW_FOR_DIRECTIONS: LazyLock<Row> = LazyLock::new(|| window(SPREAD_FOR_DIRECTIONS));

/// What each sample along a side gives to each cell.
static SHARES: LazyLock<[[f32; CELLS]; SIDE]> = LazyLock::new(|| {
    let window = window(SPREAD);
    from_fn(|sample| {
        let place = (sample as f32 + 0.5) * CELLS as f32 / SIDE as f32 - 0.5;
        from_fn(|cell| window[sample] * (1.0 - (place - cell as f32).abs()).max(0.0))
    })
});

struct Patch {
    strengths: [Row; SIDE],
    /// In turns from the patch's own x axis.
    directions: [Row; SIDE],
}

impl Patch {
    /// `step` leads from one sample of a row to the next.
    #[inline(always)]
    fn sample(plane: &Plane, centre: Point, step: Point) -> Self {
        // Each gradient lies between four samples.
        const SAMPLES: usize = (SIDE + 1) * (SIDE + 1);
        static OFFSETS: LazyLock<[[f32; SAMPLES]; 2]> = LazyLock::new(|| {
            let centred = |index: usize| index as f32 - SIDE as f32 / 2.0;
            [from_fn(|at| centred(at % (SIDE + 1))), from_fn(|at| centred(at / (SIDE + 1)))]
        });
        let [across, down] = &*OFFSETS;
        let xs = from_fn(|at| centre.x + across[at] * step.x - down[at] * step.y);
        let ys = from_fn(|at| centre.y + across[at] * step.y + down[at] * step.x);
        let levels: [f32; SAMPLES] = interpolate(plane, xs, ys);

        let mut patch = Self { strengths: [[0.0; SIDE]; SIDE], directions: [[0.0; SIDE]; SIDE] };
        for y in 0..SIDE {
            let upper = &levels[y * (SIDE + 1)..][..SIDE + 1];
            let lower = &levels[(y + 1) * (SIDE + 1)..][..SIDE + 1];
            for x in 0..SIDE {
                let falling = lower[x + 1] - upper[x];
                let rising = upper[x + 1] - lower[x];
                let (dx, dy) = (falling + rising, falling - rising);
                patch.strengths[y][x] = (dx * dx + dy * dy).sqrt();
                patch.directions[y][x] = turns(dx, dy);
            }
        }
        patch
    }
}

/// Adding 2²³ leaves the nearest integer in the low bits. Unlike a cast, this vectorises.
const ROUNDER: f32 = 8_388_608.0;

#[inline(always)]
fn nearest_integer(value: f32) -> u32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits())
}

/// Bilinear. Places outside fall on the outermost pixels. Only the middle loop is not SIMD.
#[inline(always)]
fn interpolate<const N: usize>(plane: &Plane, mut xs: [f32; N], mut ys: [f32; N]) -> [f32; N] {
    let Plane { width, height, .. } = *plane;
    let (right, bottom) = (width as f32 - 1.001, height as f32 - 1.001);
    let mut starts = [0; N];
    for at in 0..N {
        let x = xs[at].max(0.0).min(right);
        let y = ys[at].max(0.0).min(bottom);
        starts[at] = nearest_integer(y.floor() * width as f32 + x.floor());
        xs[at] = x - x.floor();
        ys[at] = y - y.floor();
    }
    let mut upper = [[0.0; 2]; N];
    let mut lower = [[0.0; 2]; N];
    for at in 0..N {
        let pixels = &plane.values[starts[at] as usize..][..width + 2];
        upper[at].copy_from_slice(&pixels[..2]);
        lower[at].copy_from_slice(&pixels[width..]);
    }
    let between = |[from, to]: [f32; 2], share: f32| from + (to - from) * share;
    let mut levels = [0.0; N];
    for at in 0..N {
        levels[at] = between([between(upper[at], xs[at]), between(lower[at], xs[at])], ys[at]);
    }
    levels
}

/// The main directions of the gradients near a place.
pub fn directions(plane: &Plane, place: Point, sigma: f32) -> impl Iterator<Item = Peak> {
    let window = &*WINDOW_FOR_DIRECTIONS;
    let step = Point { x: SPACING_FOR_DIRECTIONS * sigma, y: 0.0 };
    // Neighbours mostly vote alike, and would wait for each other in one histogram.
    let mut votes = [[0.0; 4]; DIRECTIONS + 1];
    dispatch!(simd::level(), _ => {
        let patch = Patch::sample(plane, place, step);
        for y in 0..SIDE {
            let weights: Row = from_fn(|x| patch.strengths[y][x] * window[x] * window[y]);
            let bins = patch.directions[y].map(|turn| nearest_integer(turn * DIRECTIONS as f32));
            for x in 0..SIDE {
                votes[bins[x] as usize][x % 4] += weights[x];
            }
        }
    });
    let mut totals = from_fn(|bin| votes[bin].iter().sum());
    totals[0] += votes[DIRECTIONS].iter().sum::<f32>();
    peaks(totals)
}

/// The 4 × 4 histograms of 8 directions around a keypoint that faces `turn`: by row of cells, then
/// direction, then column.
pub fn histograms(plane: &Plane, place: Point, sigma: f32, turn: f32) -> [f32; DIMS] {
    let (y, x) = libm::sincosf(turn * TAU);
    let step = Point { x, y } * (SPACING * sigma);
    let shares = &*SHARES;
    dispatch!(simd::level(), _ => {
        let patch = Patch::sample(plane, place, step);
        let mut cells = [[[0.0; CELLS]; BINS]; CELLS];
        for bin in 0..BINS {
            let mut columns = [[0.0; SIDE]; CELLS];
            for (y, row_shares) in shares.iter().enumerate() {
                let mut parts = patch.strengths[y];
                for (part, direction) in parts.iter_mut().zip(&patch.directions[y]) {
                    let gap = (direction * BINS as f32 - bin as f32).abs();
                    *part *= (1.0 - gap).max(gap - (BINS - 1) as f32).max(0.0);
                }
                for (sums, share) in columns.iter_mut().zip(row_shares) {
                    for x in 0..SIDE {
                        sums[x] += share * parts[x];
                    }
                }
            }
            for (row, columns) in cells.iter_mut().zip(&columns) {
                for (column, shares) in columns.iter().zip(shares) {
                    for cell in 0..CELLS {
                        row[bin][cell] += column * shares[cell];
                    }
                }
            }
        }
        normalised(bytemuck::cast(cells))
    })
}
