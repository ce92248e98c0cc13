//! The paper's bound, for any metric: max |d(q,p) − d(o,p)| ≤ d(q,o), over stored items p.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::point::{LANES, Norm, Point, PointError};
use crate::space::{Operand, Space};

/// Pivots are picked among this many items.
const CANDIDATES: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Triangle {
    pivots: Vec<Pivot>,
    /// The typical difference between two items' distances to a pivot.
    pub unit: f64,
}

/// A copy of an item, so that deleting the item leaves the table whole.
#[derive(Serialize, Deserialize)]
struct Pivot {
    words: Vec<u32>,
    precomputed: Vec<f64>,
    mean_distance: f64,
}

impl Triangle {
    /// Draws each pivot with odds that grow with its distance from those before it, which spreads
    /// them out without chasing outliers. `None` when all the items are alike.
    pub fn train(space: &dyn Space, count: usize, sample: &[Operand]) -> Option<Self> {
        let sample = &sample[..sample.len().min(CANDIDATES.max(2 * count))];
        let mut random = fastrand::Rng::with_seed(0);
        let mut nearest = vec![f64::MAX.sqrt(); sample.len()];
        let (mut pivots, mut variance) = (vec![], 0.0);
        while pivots.len() < count {
            let mut draw = random.f64() * nearest.iter().sum::<f64>();
            let Some(index) = nearest.iter().position(|odds| {
                draw -= odds;
                draw < 0.0
            }) else {
                break;
            };
            let pivot = sample[index];
            let measure = |chunk: &[Operand]| {
                let mut probe = space.probe(pivot);
                chunk.iter().map(|&item| space.metric(probe.distance(item))).collect::<Vec<_>>()
            };
            let distances: Vec<f64> = sample.par_chunks(32).flat_map(measure).collect();
            nearest
                .iter_mut()
                .zip(&distances)
                .for_each(|(odds, distance)| *odds = odds.min(distance * distance));
            let mean_distance = distances.iter().sum::<f64>() / sample.len() as f64;
            variance +=
                distances.iter().map(|distance| (distance - mean_distance).powi(2)).sum::<f64>();
            pivots.push(Pivot {
                words: pivot.words.to_vec(),
                precomputed: pivot.precomputed.to_vec(),
                mean_distance,
            });
        }
        let unit = (variance / (pivots.len() * sample.len()) as f64).sqrt();
        unit.is_normal().then_some(Self { pivots, unit })
    }

    pub fn width(&self) -> usize {
        self.pivots.len().next_multiple_of(LANES)
    }

    pub fn heap_bytes(&self) -> usize {
        let bytes = |pivot: &Pivot| size_of_val(&*pivot.words) + size_of_val(&*pivot.precomputed);
        self.pivots.iter().map(bytes).sum()
    }

    pub fn place(&self, space: &dyn Space, item: Operand) -> Point {
        let mut probe = space.probe(item);
        let mut coordinates = vec![0.0; self.width()];
        let mut farthest = 0f64;
        for (coordinate, pivot) in coordinates.iter_mut().zip(&self.pivots) {
            let distance = space.metric(
                probe.distance(Operand { words: &pivot.words, precomputed: &pivot.precomputed }),
            );
            farthest = farthest.max(distance);
            *coordinate = (distance - pivot.mean_distance) / self.unit;
        }
        // Rounded distances obey the triangle inequality only to within their own error.
        let error = PointError { length: (2e-6 + 1e-5 * farthest) / self.unit, tail_square: 0.0 };
        Point::new(Norm::Maximum, coordinates.into_iter(), error)
    }
}
