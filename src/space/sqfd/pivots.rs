//! Pivots that are signatures of one centroid. Each costs a fiftieth of a stored item, so there can
//! be hundreds.

use super::Sqfd;
use crate::space::kernel::similarity::{Function, PRECISE_LANES, Tiles, precise_stage};
use crate::space::signature::PackedSignature;
use crate::space::{Hilbert, Operand, Pivots};

const CENTROIDS_A_PIVOT: usize = 32;
const ROUNDS: usize = 6;

impl Hilbert for Sqfd {
    /// The k-means centres of the sample's centroids, packed as one signature.
    fn choose_pivots(&self, sample: &[Operand]) -> Vec<f32> {
        // The other functions have a kink at zero, which takes many more pivots to follow.
        let most = if matches!(self.kernel.function, Function::Gaussian) { 192 } else { 1024 };
        let count = sample.len().min(most).next_multiple_of(PRECISE_LANES);
        let mut random = fastrand::Rng::with_seed(0);
        let mut draw = || {
            let signature = self.unit(sample[random.usize(..sample.len())]).0;
            signature.centroid(random.usize(..signature.count())).collect()
        };
        let points: Vec<Vec<f32>> = (0..count * CENTROIDS_A_PIVOT).map(|_| draw()).collect();
        let mut centres: Vec<f32> =
            (0..self.dims * count).map(|at| points[at % count][at / count]).collect();
        for _ in 0..ROUNDS {
            let (mut sums, mut members) = (vec![0.0; centres.len()], vec![0.0; count]);
            for point in &points {
                let nearest = self.nearest_centre(&centres, count, point);
                members[nearest] += 1.0;
                point
                    .iter()
                    .enumerate()
                    .for_each(|(axis, &value)| sums[axis * count + nearest] += f64::from(value));
            }
            for (at, centre) in
                centres.iter_mut().enumerate().filter(|(at, _)| members[at % count] > 0.0)
            {
                *centre = (sums[at] / members[at % count]) as f32;
            }
        }
        [vec![1.0; count], centres].concat()
    }

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots> {
        let all = PackedSignature::new(bytemuck::cast_slice(chosen), self.dims);
        let mut pivots = Centroids {
            space: self.clone(),
            centroids: (0..all.count()).map(|index| all.centroid(index).collect()).collect(),
            staged: precise_stage(self.kernel.level, &self.axes, (all, 1.0)),
            anchor: None,
        };
        if matches!(self.kernel.function, Function::Minus) {
            let first = pivots.as_signature(0);
            let mut similarities = vec![0.0; all.count()];
            pivots.products(Operand { words: &first, precomputed: &[0.0, 1.0] }, &mut similarities);
            pivots.anchor = Some(similarities);
        }
        Box::new(pivots)
    }
}

impl Sqfd {
    fn nearest_centre(&self, centres: &[f32], count: usize, point: &[f32]) -> usize {
        let mut squares = vec![0f32; count];
        for axis in &self.axes {
            for (square, centre) in squares.iter_mut().zip(&centres[axis.index * count..]) {
                *square += ((centre - point[axis.index]) * axis.gain as f32).powi(2);
            }
        }
        // Squares are not negative, so their bits sort as they do.
        (0..count).min_by_key(|&index| squares[index].to_bits()).unwrap_or(0)
    }
}

struct Centroids {
    space: Sqfd,
    centroids: Vec<Vec<f32>>,
    staged: Tiles<f64>,
    /// The minus function is an inner product only between differences, so the first pivot serves
    /// as the origin. These are its similarities to all the pivots.
    anchor: Option<Vec<f64>>,
}

impl Centroids {
    fn as_signature(&self, index: usize) -> Vec<u32> {
        [1.0].iter().chain(&self.centroids[index]).map(|value| value.to_bits()).collect()
    }
}

impl Pivots for Centroids {
    fn count(&self) -> usize {
        self.centroids.len()
    }

    fn directions(&self) -> usize {
        match self.space.kernel.function {
            Function::Gaussian => 95,
            Function::Minus => 191,
            Function::Heuristic(_) => 255,
        }
    }

    fn gram(&self) -> Option<Vec<f64>> {
        let mut gram = vec![0.0; self.count() * self.count()];
        for (index, row) in gram.chunks_exact_mut(self.count()).enumerate() {
            self.products(
                Operand { words: &self.as_signature(index), precomputed: &[0.0, 1.0] },
                row,
            );
        }
        Some(gram)
    }

    fn products(&self, item: Operand, out: &mut [f64]) -> f64 {
        let space = &self.space;
        space.kernel.precise_sum(&space.axes, &self.staged, space.unit(item), Some(out));
        let Some(anchor) = &self.anchor else {
            out.iter_mut().for_each(|product| *product *= space.mass(item));
            return item.precomputed[0];
        };
        let to_anchor = out[0];
        out.iter_mut().zip(anchor).for_each(|(product, own)| *product -= to_anchor + own);
        item.precomputed[0] - 2.0 * to_anchor
    }
}
