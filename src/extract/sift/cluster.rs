//! Weighted k-means over a picture's features.

use fearless_simd::dispatch;

use crate::space::simd;

const CENTROIDS: usize = 16;
const ROUNDS: usize = 3;

pub type Weighted<const DIMS: usize> = (f32, [f32; DIMS]);

/// The heaviest features are the likeliest to be in a copy too, so they are the seeds.
pub fn cluster<const DIMS: usize>(mut features: Vec<Weighted<DIMS>>) -> Vec<Weighted<DIMS>> {
    features.sort_by(|a, b| b.0.total_cmp(&a.0));
    let seeds = features[..features.len().min(CENTROIDS)].to_vec();
    (0..ROUNDS).fold(seeds, |clusters, _| regrouped(&features, &clusters))
}

/// Moves each centre c to the mean of the features f for which it has the least ½‖c‖² − ⟨c, f⟩.
fn regrouped<const DIMS: usize>(
    features: &[Weighted<DIMS>],
    clusters: &[Weighted<DIMS>],
) -> Vec<Weighted<DIMS>> {
    let (mut halves, mut axes) = ([f32::INFINITY; CENTROIDS], [[0.0; CENTROIDS]; DIMS]);
    for (index, (_, centre)) in clusters.iter().enumerate() {
        halves[index] = centre.iter().map(|value| value * value).sum::<f32>() / 2.0;
        axes.iter_mut().zip(centre).for_each(|(axis, value)| axis[index] = *value);
    }
    let mut sums = vec![(0.0, [0.0; DIMS]); clusters.len()];
    dispatch!(simd::level(), _ => for (weight, feature) in features {
        let mut scores = halves;
        for (axis, value) in axes.iter().zip(feature) {
            for (score, centre) in scores.iter_mut().zip(axis) {
                *score -= centre * value;
            }
        }
        let nearest = (1..CENTROIDS).fold(0, |best, index| if scores[index] < scores[best] { index } else { best });
        let (total, sum) = &mut sums[nearest];
        *total += weight;
        for (sum, value) in sum.iter_mut().zip(feature) {
            *sum += weight * value;
        }
    });
    sums.into_iter()
        .filter(|(total, _)| *total > 0.0)
        .map(|(total, sum)| (total, sum.map(|sum| sum / total)))
        .collect()
}
