//! A blob's direction and its vector, both from Haar wavelets. Lengths are in units of its scale.

use std::array::from_fn;
use std::sync::LazyLock;

use super::hessian::Blob;
use super::integral::Integral;
use crate::extract::sift::feature::turns;

/// The direction comes from wavelets of side 4 within this radius, under a Gaussian of this σ.
const DIRECTION_RADIUS: i32 = 6;
const DIRECTION_SIGMA: f32 = 2.0;
/// A window of π/3 slides round in this many steps.
const SECTORS: usize = 72;
const WINDOW: usize = SECTORS / 6;
/// The vector comes from wavelets of side 2 in 4 × 4 cells of 5 × 5 samples, under a Gaussian.
const CELLS: usize = 4;
const CELL_SAMPLES: usize = 5;
const SAMPLES: usize = CELLS * CELL_SAMPLES;
const VECTOR_SIGMA: f32 = 3.3;

/// The Gaussians along one axis.
static DIRECTION_WEIGHTS: LazyLock<[f32; DIRECTION_RADIUS as usize + 1]> =
    LazyLock::new(|| from_fn(|distance| gaussian(distance as f32, DIRECTION_SIGMA)));
static VECTOR_WEIGHTS: LazyLock<[f32; SAMPLES]> =
    LazyLock::new(|| from_fn(|sample| gaussian(from_centre(sample), VECTOR_SIGMA)));

fn gaussian(distance: f32, sigma: f32) -> f32 {
    libm::expf(-distance * distance / (2.0 * sigma * sigma))
}

fn from_centre(sample: usize) -> f32 {
    sample as f32 - (SAMPLES - 1) as f32 / 2.0
}

/// The unit vector along the longest sum of the responses within a window.
pub fn direction(integral: &Integral, blob: &Blob) -> [f32; 2] {
    let half = (2.0 * blob.scale + 0.5) as usize;
    let weights = &*DIRECTION_WEIGHTS;
    let mut sectors = [[0.0; 2]; SECTORS];
    for down in -DIRECTION_RADIUS..=DIRECTION_RADIUS {
        let reach = (DIRECTION_RADIUS.pow(2) - down * down).isqrt();
        for right in -reach..=reach {
            let place = from_fn(|axis| blob.place[axis] + [right, down][axis] as f32 * blob.scale);
            let [x, y] = integral.haar(place, half);
            let weight =
                weights[right.unsigned_abs() as usize] * weights[down.unsigned_abs() as usize];
            let sector = &mut sectors[(turns(x, y) * SECTORS as f32) as usize % SECTORS];
            sector[0] += weight * x;
            sector[1] += weight * y;
        }
    }
    let mut sum: [f32; 2] = from_fn(|axis| sectors[..WINDOW].iter().map(|own| own[axis]).sum());
    let mut longest = [f32::MIN_POSITIVE.sqrt(), 0.0];
    for (first, leaving) in sectors.iter().enumerate() {
        if square(&sum) > square(&longest) {
            longest = sum;
        }
        sum = from_fn(|axis| sum[axis] - leaving[axis] + sectors[(first + WINDOW) % SECTORS][axis]);
    }
    normalised(longest)
}

/// For each cell, the sums of the responses along and across the direction, and of their sizes.
pub fn vector(integral: &Integral, blob: &Blob, [cos, sin]: [f32; 2]) -> [f32; 4 * CELLS * CELLS] {
    let half = (blob.scale + 0.5) as usize;
    let weights = &*VECTOR_WEIGHTS;
    let mut sums = [0.0; 4 * CELLS * CELLS];
    for row in 0..SAMPLES {
        let across = from_centre(row) * blob.scale;
        for column in 0..SAMPLES {
            let along = from_centre(column) * blob.scale;
            let place = [
                blob.place[0] + along * cos - across * sin,
                blob.place[1] + along * sin + across * cos,
            ];
            let [x, y] = integral.haar(place, half);
            let weight = weights[row] * weights[column];
            let responses = [weight * (x * cos + y * sin), weight * (y * cos - x * sin)];
            let cell = &mut sums[4 * (row / CELL_SAMPLES * CELLS + column / CELL_SAMPLES)..][..4];
            cell[0] += responses[0];
            cell[1] += responses[1];
            cell[2] += responses[0].abs();
            cell[3] += responses[1].abs();
        }
    }
    normalised(sums)
}

/// As in RootSIFT, so that the few large sums near the centre do not drown the others.
pub fn rooted<const N: usize>(vector: [f32; N]) -> [f32; N] {
    normalised(vector.map(|sum| sum.abs().sqrt().copysign(sum)))
}

fn square(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum()
}

fn normalised<const N: usize>(values: [f32; N]) -> [f32; N] {
    let length = square(&values).sqrt().max(f32::MIN_POSITIVE);
    values.map(|value| value / length)
}
