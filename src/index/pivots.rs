//! Stored items that serve as fixed points to measure from.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::space::{Operand, Space};

/// Rounded distances obey the triangle inequality only to within their own error.
pub const ABSOLUTE_ERROR: f64 = 2e-6;
pub const RELATIVE_ERROR: f64 = 1e-5;
/// Pivots are picked among this many items.
const CANDIDATES: usize = 256;
const SHARE: usize = 32;

/// A copy of an item, so that deleting the item leaves an index whole.
#[derive(Serialize, Deserialize)]
pub struct Pivot {
    words: Vec<u32>,
    precomputed: Vec<f64>,
    /// Of its distances to a sample, in the metric.
    pub mean_distance: f64,
    pub variance: f64,
}

impl Pivot {
    pub fn copy_of(Operand { words, precomputed }: Operand) -> Self {
        Self {
            words: words.into(),
            precomputed: precomputed.into(),
            mean_distance: 0.0,
            variance: 0.0,
        }
    }

    pub fn operand(&self) -> Operand<'_> {
        Operand { words: &self.words, precomputed: &self.precomputed }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.words) + size_of_val(&*self.precomputed)
    }
}

/// Draws each pivot with odds that grow with its distance from those before it, which spreads them
/// out without chasing outliers. There are fewer than `count` when the sample has no more that
/// differ.
pub fn choose(space: &dyn Space, count: usize, sample: &[Operand]) -> Vec<Pivot> {
    let sample = &sample[..sample.len().min(CANDIDATES.max(2 * count))];
    let mut random = fastrand::Rng::with_seed(0);
    let mut odds = vec![f64::MAX.sqrt(); sample.len()];
    let mut pivots = vec![];
    while pivots.len() < count {
        let mut draw = random.f64() * odds.iter().sum::<f64>();
        let drawn = odds.iter().position(|odds| {
            draw -= odds;
            draw < 0.0
        });
        let Some(pivot) = drawn.map(|number| sample[number]) else { break };
        let measure = |chunk: &[Operand]| {
            let mut probe = space.probe(pivot);
            chunk.iter().map(|&item| space.metric(probe.distance(item))).collect::<Vec<_>>()
        };
        let distances: Vec<f64> = sample.par_chunks(SHARE).flat_map(measure).collect();
        for (odds, distance) in odds.iter_mut().zip(&distances) {
            *odds = odds.min(distance * distance);
        }
        let size = sample.len() as f64;
        let mean_distance = distances.iter().sum::<f64>() / size;
        let squares = distances.iter().map(|distance| (distance - mean_distance).powi(2));
        pivots.push(Pivot {
            mean_distance,
            variance: squares.sum::<f64>() / size,
            ..Pivot::copy_of(pivot)
        });
    }
    pivots
}
