//! The distances between random items: their histogram, their intrinsic dimensionality, and whether
//! they are metric.

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::meter::{EXACT, Meter};
use crate::error::Result;
use crate::space::{Operand, Space};

pub const DRAWS: usize = 100_000;
const BINS: usize = 50;

#[derive(Serialize, ToSchema)]
pub struct Distribution {
    /// mean² ÷ (2 × variance) of the distances. `null` when they are all equal.
    pub intrinsic_dimensionality: Option<f64>,
    mean_distance: f64,
    histogram: Histogram,
    /// Triplets in which one side is longer than the other two together, by more than rounding.
    triangle_violations: usize,
}

#[derive(Serialize, ToSchema)]
struct Histogram {
    bin_width: f64,
    /// The first bin starts at 0, and the last ends with the longest distance.
    counts: Vec<usize>,
}

/// Each three steps in a row of a random walk over the items, so that a triplet shares a side with
/// the one before it.
pub struct Triplets {
    /// Every pair that is a side, once, in order.
    pairs: Vec<(usize, usize)>,
    /// Each triplet's sides, as places in `pairs`. The first sides are the random pairs.
    sides: Vec<[usize; 3]>,
}

impl Triplets {
    /// There must be three items or more.
    pub fn draw(items: usize, random: &mut fastrand::Rng) -> Self {
        let mut walk = Vec::with_capacity(DRAWS + 2);
        while walk.len() < DRAWS + 2 {
            let next = random.usize(..items);
            if !walk[walk.len().saturating_sub(2)..].contains(&next) {
                walk.push(next);
            }
        }
        let sides = |corners: &[usize]| {
            [(0, 1), (1, 2), (0, 2)]
                .map(|(a, b)| (corners[a].min(corners[b]), corners[a].max(corners[b])))
        };
        let mut pairs: Vec<_> = walk.windows(3).flat_map(sides).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let place = |side| pairs.partition_point(|&pair| pair < side);
        Self { sides: walk.windows(3).map(|corners| sides(corners).map(place)).collect(), pairs }
    }

    pub fn steps(&self) -> usize {
        EXACT * self.pairs.len()
    }

    pub fn measure(
        &self,
        space: &dyn Space,
        items: &[Operand],
        meter: &Meter,
    ) -> Result<Distribution> {
        let from_one_item = |pairs: &[(usize, usize)]| {
            meter.advance(EXACT * pairs.len())?;
            let mut probe = space.probe(items[pairs[0].0]);
            Ok(pairs.iter().map(|&(_, other)| probe.distance(items[other])).collect())
        };
        let lengths = self.pairs.par_chunk_by(|a, b| a.0 == b.0).map(from_one_item);
        let lengths: Vec<f64> = lengths.collect::<Result<Vec<Vec<_>>>>()?.concat();
        let violates = |sides: &&[usize; 3]| {
            let [a, b, c] = sides.map(|side| space.metric(lengths[side]));
            2.0 * a.max(b).max(c) - (a + b + c) > 1e-6 * (3.0 + a + b + c)
        };
        let distances: Vec<f64> = self.sides.iter().map(|sides| lengths[sides[0]]).collect();
        let mean = distances.iter().sum::<f64>() / DRAWS as f64;
        let variance =
            distances.iter().map(|distance| (distance - mean).powi(2)).sum::<f64>() / DRAWS as f64;
        let varies = distances.iter().any(|&distance| distance != distances[0]);
        Ok(Distribution {
            intrinsic_dimensionality: varies.then(|| mean * mean / (2.0 * variance)),
            mean_distance: mean,
            histogram: Histogram::of(&distances),
            triangle_violations: self.sides.iter().filter(violates).count(),
        })
    }
}

impl Histogram {
    fn of(distances: &[f64]) -> Self {
        let longest = distances.iter().copied().fold(0.0, f64::max);
        let (bin_width, mut counts) =
            (if longest > 0.0 { longest } else { 1.0 } / BINS as f64, vec![0; BINS]);
        distances
            .iter()
            .for_each(|distance| counts[((distance / bin_width) as usize).min(BINS - 1)] += 1);
        Self { bin_width, counts }
    }
}
