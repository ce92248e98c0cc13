//! Adaptive k-means: it starts from a grid of seeds, joins clusters that come close and drops those
//! that stay light, so a plain picture ends with few centroids and a busy one with many.

use fearless_simd::prelude::*;

use super::plane::{CELLS, SAMPLES};
use super::samples::{AXES, Samples};

/// Seeds along each side of the picture.
const SEEDS: usize = 9;
const ROUNDS: usize = 4;
/// Each axis is multiplied by this while clustering. Colour and texture count for more than they do
/// in a search, so that averaging blurs them little.
const STRETCH: [f32; AXES] = [2.0, 5.0, 5.0, 1.7, 2.7, 2.0, 4.0];
/// Clusters closer than this, after stretching, are joined.
const JOIN: f32 = 0.52;
/// The share of all weight that a cluster needs by the last round.
const LIGHT: f32 = 0.003;
/// Vectors of samples that are compared with each centre together, to hide the latency of the sums.
const ABREAST: usize = 4;

/// Weighted sums along each axis, then the sum of the weights.
#[derive(Clone, Copy, Default)]
pub struct Cluster([f32; AXES + 1]);

impl Cluster {
    #[inline(always)]
    pub fn weight(&self) -> f32 {
        self.0[AXES]
    }

    #[inline(always)]
    pub fn centroid(&self) -> [f32; AXES] {
        std::array::from_fn(|axis| self.0[axis] / self.weight())
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        for (sum, value) in self.0.iter_mut().zip(other.0) {
            *sum += value;
        }
    }

    #[inline(always)]
    fn stretched(&self) -> [f32; AXES] {
        let centroid = self.centroid();
        std::array::from_fn(|axis| centroid[axis] * STRETCH[axis])
    }
}

/// Gives at least one cluster if any sample has weight.
#[inline(always)]
pub fn cluster<S: Simd>(simd: S, samples: &Samples) -> Vec<Cluster> {
    let mut singles = vec![Cluster::default(); SAMPLES];
    for (cell, Cluster(sums)) in singles.iter_mut().enumerate() {
        let weight = samples.weights[cell];
        *sums = std::array::from_fn(|axis| {
            if axis < AXES { samples.axes[axis][cell] * weight } else { weight }
        });
    }
    let total: f32 = samples.weights.iter().sum();
    let seed = |index: usize| (2 * index + 1) * SEEDS / (2 * CELLS);
    let mut labels =
        std::array::from_fn(|cell| (seed(cell / CELLS) * SEEDS + seed(cell % CELLS)) as u32);
    for round in 0..ROUNDS {
        let least = total * LIGHT * round as f32 / (ROUNDS - 1) as f32;
        let mut clusters = gather(&singles, &labels, least);
        // The first centres are means over squares of the picture, which may look alike and yet
        // hold unlike things.
        if round > 0 {
            clusters = join(&clusters);
        }
        assign(simd, samples, &clusters, &mut labels);
    }
    gather(&singles, &labels, 0.0)
}

/// Sums the samples by label, and keeps the clusters heavier than `least`.
#[inline(always)]
fn gather(singles: &[Cluster], labels: &[u32; SAMPLES], least: f32) -> Vec<Cluster> {
    let mut clusters = vec![Cluster::default(); SEEDS * SEEDS];
    for (single, &label) in singles.iter().zip(labels) {
        clusters[label as usize].add(single);
    }
    clusters.retain(|cluster| cluster.weight() > least);
    clusters
}

#[inline(always)]
fn join(clusters: &[Cluster]) -> Vec<Cluster> {
    let mut kept: Vec<Cluster> = Vec::with_capacity(clusters.len());
    let mut centres = [[0.0; SEEDS * SEEDS]; AXES];
    for cluster in clusters {
        let mut squares = [0.0; SEEDS * SEEDS];
        for (others, own) in centres.iter().zip(cluster.stretched()) {
            for (square, other) in squares.iter_mut().zip(others) {
                *square += (own - other) * (own - other);
            }
        }
        let place = squares[..kept.len()]
            .iter()
            .position(|&square| square < JOIN * JOIN)
            .unwrap_or(kept.len());
        kept.resize(kept.len().max(place + 1), Cluster::default());
        kept[place].add(cluster);
        for (axis, value) in centres.iter_mut().zip(kept[place].stretched()) {
            axis[place] = value;
        }
    }
    kept
}

/// Labels each sample with its nearest centre c, which is the one with the least ½‖c‖² − ⟨c,
/// sample⟩.
#[inline(always)]
fn assign<S: Simd>(simd: S, samples: &Samples, clusters: &[Cluster], labels: &mut [u32; SAMPLES]) {
    let planes: Vec<(f32, [f32; AXES])> = clusters
        .iter()
        .map(Cluster::stretched)
        .map(|c| {
            (
                c.iter().map(|v| v * v).sum::<f32>() / 2.0,
                std::array::from_fn(|axis| c[axis] * STRETCH[axis]),
            )
        })
        .collect();
    let lanes = S::f32s::LEN;
    for (block, labels) in labels.chunks_exact_mut(ABREAST * lanes).enumerate() {
        let mut best = [S::f32s::splat(simd, f32::INFINITY); ABREAST];
        let mut nearest = [S::u32s::splat(simd, 0); ABREAST];
        for (label, (offset, normal)) in planes.iter().enumerate() {
            let mut scores = [S::f32s::splat(simd, *offset); ABREAST];
            for (axis, &factor) in samples.axes.iter().zip(normal) {
                let values = &axis[block * ABREAST * lanes..][..ABREAST * lanes];
                for (score, values) in scores.iter_mut().zip(values.chunks_exact(lanes)) {
                    *score -= S::f32s::from_slice(simd, values) * factor;
                }
            }
            for ((best, nearest), score) in best.iter_mut().zip(&mut nearest).zip(scores) {
                *nearest =
                    score.simd_lt(*best).select(S::u32s::splat(simd, label as u32), *nearest);
                *best = best.min(score);
            }
        }
        for (nearest, labels) in nearest.iter().zip(labels.chunks_exact_mut(lanes)) {
            nearest.store_slice(labels);
        }
    }
}
