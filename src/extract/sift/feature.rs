//! The gradients around a keypoint: which ways it faces, and its 4 × 4 histograms of 8 directions.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::sync::LazyLock;

use fearless_simd::dispatch;

use super::plane::Plane;
use crate::space::simd;

pub const DIMS: usize = CELLS * CELLS * BINS;
pub const CELLS: usize = 4;
pub const BINS: usize = 8;
/// A cell's side, in units of the keypoint's blur.
const CELL_SIDE: f32 = 3.0;
/// Samples along a side of the patch: four to a cell, over the cells and the half cell around that
/// fades into them.
const SAMPLES: usize = 4 * (CELLS + 1);
pub const DIRECTIONS: usize = 36;
/// A keypoint faces every way whose peak is at least this share of the highest.
const PEAK_SHARE: f32 = 0.8;
/// No bin counts for more than this share of the feature's length, since strong gradients change
/// most with the light.
const CLIP: f32 = 0.2;

/// Along one axis: each sample's offset in cells, and what it gives to each cell under a Gaussian
/// window.
static GRID: LazyLock<[(f32, [f32; CELLS]); SAMPLES]> = LazyLock::new(|| {
    from_fn(|sample| {
        let offset = (sample as f32 - (SAMPLES - 1) as f32 / 2.0) / 4.0;
        let nearness =
            |cell: usize| (1.0 - (offset - cell as f32 + (CELLS - 1) as f32 / 2.0).abs()).max(0.0);
        (offset, from_fn(|cell| nearness(cell) * libm::expf(-offset * offset / 8.0)))
    })
});

/// Each pixel's gradient as a strength and a direction, in turns from 0 to 1. The outermost pixels
/// have none.
pub struct Gradients {
    width: usize,
    height: usize,
    polar: Vec<[f32; 2]>,
}

impl Gradients {
    pub fn new(plane: &Plane) -> Self {
        let Plane { width, height, .. } = *plane;
        let mut polar = vec![[0.0; 2]; width * height];
        dispatch!(simd::level(), _ => for y in 1..height - 1 {
            let run = |x: usize, y: usize| &plane.row(y)[x..][..width - 2];
            let (left, right, above, below) = (run(0, y), run(2, y), run(1, y - 1), run(1, y + 1));
            let row = &mut polar[y * width + 1..][..width - 2];
            for x in 0..width - 2 {
                let (dx, dy) = (right[x] - left[x], below[x] - above[x]);
                row[x] = [(dx * dx + dy * dy).sqrt(), turns(dx, dy)];
            }
        });
        Self { width, height, polar }
    }

    /// The main directions of the gradients near a place, in turns.
    pub fn directions(&self, [x, y]: [f32; 2], sigma: f32) -> impl Iterator<Item = f32> {
        let spread = 1.5 * sigma;
        let window = |centre: f32, length: usize| {
            let pixels = (centre - 2.5 * spread + 1.0) as usize
                ..length.min((centre + 2.5 * spread + 1.0) as usize);
            pixels
                .map(move |at| (at, (at as f32 - centre) / spread))
                .map(|(at, z)| (at, libm::expf(-z * z / 2.0)))
        };
        let columns: Vec<_> = window(x, self.width).collect();
        let mut votes = [0.0; DIRECTIONS];
        for (y, down) in window(y, self.height) {
            for &(x, across) in &columns {
                let [strength, turn] = self.polar[y * self.width + x];
                votes[(turn * DIRECTIONS as f32 + 0.5) as u32 as usize % DIRECTIONS] +=
                    strength * down * across;
            }
        }
        peaks(votes).map(|peak| peak.turn)
    }

    /// The feature of a keypoint that faces `turn`. It has length 1.
    pub fn feature(&self, [x, y]: [f32; 2], sigma: f32, turn: f32) -> [f32; DIMS] {
        let (sin, cos) = libm::sincosf(turn * TAU);
        let (sin, cos, grid) = (sin * CELL_SIDE * sigma, cos * CELL_SIDE * sigma, &*GRID);
        let mut cells = [[[0.0; CELLS]; BINS]; CELLS];
        dispatch!(simd::level(), _ => for (down, row_shares) in grid {
            let mut row = [[0.0; CELLS]; BINS];
            for (across, shares) in grid {
                // Places outside fall on the outermost pixels.
                let x = ((x + 0.5 + across * cos - down * sin) as u32 as usize).min(self.width - 1);
                let y = ((y + 0.5 + across * sin + down * cos) as u32 as usize).min(self.height - 1);
                let [strength, direction] = self.polar[y * self.width + x];
                let bin = (direction - turn + 2.0) * BINS as f32;
                let upper = strength * (bin - bin as u32 as f32);
                for (bin, part) in [(bin as u32, strength - upper), (bin as u32 + 1, upper)] {
                    let sums = &mut row[bin as usize % BINS];
                    *sums = from_fn(|cell| sums[cell] + part * shares[cell]);
                }
            }
            for (sums, share) in cells.iter_mut().zip(row_shares) {
                for (sum, part) in sums.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
                    *sum += share * part;
                }
            }
        });
        normalised(from_fn(|index| {
            cells[index / (CELLS * BINS)][index % BINS][index / BINS % CELLS]
        }))
    }
}

/// A way that a keypoint faces.
pub struct Peak {
    pub turn: f32,
    pub height: f32,
}

/// The highest peaks in a histogram of directions.
pub fn peaks(mut votes: [f32; DIRECTIONS]) -> impl Iterator<Item = Peak> {
    let around = |votes: &[f32; DIRECTIONS], bin| {
        [DIRECTIONS - 1, 0, 1].map(|step| votes[(bin + step) % DIRECTIONS])
    };
    for _ in 0..3 {
        votes =
            from_fn(|bin| around(&votes, bin)).map(|[before, at, after]| before + 2.0 * at + after);
    }
    let least = PEAK_SHARE * votes.into_iter().fold(0.0, f32::max);
    (0..DIRECTIONS).filter_map(move |bin| {
        let [before, at, after] = around(&votes, bin);
        let summit = || {
            (bin as f32 + (before - after) / (2.0 * (before + after - 2.0 * at)))
                / DIRECTIONS as f32
        };
        (at >= least && at > before && at >= after).then(|| Peak { turn: summit(), height: at })
    })
}

/// Clips, then takes the roots of the shares (RootSIFT), so that Euclidean distance is Hellinger's.
#[inline(always)]
pub fn normalised(bins: [f32; DIMS]) -> [f32; DIMS] {
    let most = CLIP * bins.iter().map(|bin| bin * bin).sum::<f32>().sqrt();
    let clipped = bins.map(|bin| bin.min(most));
    let total = clipped.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    clipped.map(|bin| (bin / total).sqrt())
}

/// The direction of a vector, to a quarter of a degree, without branches or calls.
#[inline(always)]
pub fn turns(x: f32, y: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (short, long) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let ratio = short / (long + f32::MIN_POSITIVE);
    let eighth = ratio * (0.125 + 0.0435 * (1.0 - ratio));
    let quarter = if steep { 0.25 - eighth } else { eighth };
    let half = if x < 0.0 { 0.5 - quarter } else { quarter };
    if y < 0.0 { 1.0 - half } else { half }
}
