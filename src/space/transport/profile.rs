//! A summary of a signature from which a transportation distance is bounded in a few dozen
//! operations.
//!
//! Along one axis, the least work is the mean gap between the two quantile functions, which is at
//! least the mean gap between the means of slices of equal weight. By Jensen's inequality, the
//! length of the vector of these works is at most the work in the whole space.

use crate::space::ROUNDING;
use crate::space::kernel::cloud::Points;

const HEADER: usize = 3;

fn slices(dims: usize) -> usize {
    (64 / dims).clamp(1, 8)
}

pub fn len(dims: usize) -> usize {
    HEADER + dims * slices(dims)
}

pub fn write(weights: &[f32], points: Points, precomputed: &mut [f64]) {
    let total: f64 = weights.iter().copied().map(f64::from).sum();
    let slices = slices(points.scales.len());
    let (mut diagonal, mut reach) = (0.0, 0.0);
    let mut sorted = Vec::with_capacity(weights.len());
    for (axis, moments) in precomputed[HEADER..].chunks_exact_mut(slices).enumerate() {
        let [low, high] = points.extent(axis);
        diagonal += (high - low) * (high - low);
        reach += (low * low).max(high * high);
        sorted.clear();
        sorted
            .extend(points.axis(axis).zip(weights.iter().map(|&weight| f64::from(weight) / total)));
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        moments.fill(0.0);
        let (mut slice, mut room) = (0, 1.0 / slices as f64);
        for &(value, mut share) in &sorted {
            while share > room && slice + 1 < slices {
                moments[slice] += room * value;
                share -= room;
                (slice, room) = (slice + 1, 1.0 / slices as f64);
            }
            moments[slice] += share * value;
            room -= share;
        }
    }
    precomputed[..HEADER].copy_from_slice(&[total, f64::sqrt(diagonal), f64::sqrt(reach)]);
}

/// The total weight, the diagonal of the bounding box, its reach from the origin, and each slice's
/// share of the mean.
#[derive(Clone, Copy)]
pub struct Profile<'a>(pub &'a [f64]);

impl Profile<'_> {
    pub fn total(self) -> f64 {
        self.0[0]
    }

    pub fn bound(self, other: Profile, dims: usize, proportional: bool) -> f64 {
        let axes = self.0[HEADER..]
            .chunks_exact(slices(dims))
            .zip(other.0[HEADER..].chunks_exact(slices(dims)));
        let works = axes.map(|(a, b)| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>());
        let balanced = works.map(|work| work * work).sum::<f64>().sqrt();
        // The part of the heavier signature that moves differs from the whole in at most the
        // surplus share of its weight, which need not go farther than across the box.
        let (heavy, light) =
            if self.total() > other.total() { (self.0, other.0) } else { (other.0, self.0) };
        let surplus = if proportional { 0.0 } else { (1.0 - light[0] / heavy[0]) * heavy[1] };
        (balanced - surplus - ROUNDING * (heavy[2] + light[2])).max(0.0)
    }
}
