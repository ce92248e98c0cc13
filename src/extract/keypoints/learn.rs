//! Derives `projection.bin`: the directions in which keypoints differ most from each other, for how
//! little each differs from itself in a copy.
//!
//! The file is part of version 1 of the extractor and must not change. A later version may get its
//! own from `UPDATE_PROJECTION=1 cargo test --lib projection -- --ignored`.

use std::array::from_fn;
use std::path::Path;

use bytemuck::Zeroable;
use faer::{Mat, Side};

use super::patch::{directions, histograms};
use super::projection::{BITS, HALF, TABLES, Table, halves};
use super::scene::Scene;
use super::{STORED_AREA, factor_for, scaled};
use crate::extract::picture::{Picture, decode};
use crate::space::keypoints::{Form, Point, STORED_FEATURES};

/// In a copy, a keypoint is found up to this far off: in place and size as shares of its size, and
/// in turns.
const PLACE_JITTER: f32 = 0.35;
const SIZE_JITTER: f32 = 0.12;
const TURN_JITTER: f32 = 0.02;
/// Compression, blur and tone disturb every bin too, by about this share of what the jitter does.
const OTHER_NOISE: f64 = 1.0;

/// The halves of one keypoint's histograms, as found and as disturbed.
struct Sample {
    found: [[f32; HALF]; 2],
    disturbed: [[f32; HALF]; 2],
}

fn samples(picture: &Picture, rng: &mut fastrand::Rng) -> Vec<Sample> {
    let factor = factor_for(picture, STORED_AREA);
    let scene = Scene::new(picture, &scaled(picture, factor, factor));
    let mut jitter = |most: f32| most * (2.0 * rng.f32() - 1.0);
    let mut samples = vec![];
    for candidate in scene.candidates(Form::Stored).iter().take(STORED_FEATURES) {
        let plane = candidate.plane();
        let place = candidate.place();
        let sigma = candidate.keypoint.sigma;
        for peak in directions(plane, place, sigma) {
            let moved = place + Point { x: jitter(PLACE_JITTER), y: jitter(PLACE_JITTER) } * sigma;
            let resized = sigma * (1.0 + jitter(SIZE_JITTER));
            let turned = peak.turn + jitter(TURN_JITTER);
            samples.push(Sample {
                found: halves(&histograms(plane, place, sigma, peak.turn)),
                disturbed: halves(&histograms(plane, moved, resized, turned)),
            });
        }
    }
    samples
}

/// Linear discriminant analysis of one half.
fn discriminants(samples: &[Sample], half: usize) -> Table {
    let count = samples.len() as f64;
    // With every mirror image counted in, the odd half has the mean 0.
    let is_even = half == 0;
    let total = |at: usize| samples.iter().map(|s| f64::from(s.found[half][at])).sum::<f64>();
    let mean: [f64; HALF] = from_fn(|at| if is_even { total(at) / count } else { 0.0 });
    let covariance = |value: &dyn Fn(&Sample, usize) -> f64| {
        let values = Mat::from_fn(samples.len(), HALF, |row, at| value(&samples[row], at));
        values.transpose() * &values / count
    };
    let signal = covariance(&|sample, at| f64::from(sample.found[half][at]) - mean[at]);
    let jitter = covariance(&|s, at| f64::from(s.found[half][at] - s.disturbed[half][at]));
    let floor = OTHER_NOISE * jitter.diagonal().column_vector().sum() / HALF as f64;
    let noise = (jitter + Mat::<f64>::identity(HALF, HALF) * floor)
        .self_adjoint_eigen(Side::Lower)
        .unwrap();

    let whitening =
        Mat::from_fn(HALF, HALF, |at, axis| noise.U()[(at, axis)] / noise.S()[axis].sqrt());
    let spread =
        (whitening.transpose() * signal * &whitening).self_adjoint_eigen(Side::Lower).unwrap();
    let ascending = whitening * spread.U();
    let mut table = Table::zeroed();
    for bit in 0..BITS {
        let direction = ascending.col(HALF - 1 - bit);
        let sign = direction.sum().signum();
        for at in 0..HALF {
            table.factors[at][bit] = (sign * direction[at]) as f32;
            table.offsets[bit] -= (sign * direction[at] * mean[at]) as f32;
        }
    }
    table
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_projection_follows_from_public_photographs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let every_fifth = walkdir::WalkDir::new(root.join("../shared/data/wang"))
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
        .step_by(5);
    let pictures = every_fifth.map(|path| decode(&std::fs::read(path).unwrap(), 384).unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    let samples: Vec<_> = pictures.flat_map(|picture| samples(&picture, &mut rng)).collect();
    let tables: [Table; 2] = from_fn(|half| discriminants(&samples, half));

    if std::env::var_os("UPDATE_PROJECTION").is_some() {
        let path = root.join("src/extract/keypoints/projection.bin");
        return std::fs::write(path, bytemuck::bytes_of(&tables)).unwrap();
    }
    let learned: &[f32] = bytemuck::cast_slice(&tables);
    let built_in: &[f32] = bytemuck::cast_slice(&*TABLES);
    assert!(learned.iter().zip(built_in).all(|(a, b)| (a - b).abs() < 0.01));
}
