//! Pivots that are signatures of one centroid. Each costs a fiftieth of a stored item, so there can be hundreds.

use super::Sqfd;
use crate::space::kernel::similarity::{Axis, Function, Tiles, WIDEST, precise_stage, rough_stage};
use crate::space::signature::PackedSignature;
use crate::space::{Hilbert, Noted, Pivots, Rough};

const PIVOTS: usize = 512;
const CENTROIDS_A_PIVOT: usize = 32;
const ROUNDS: usize = 6;

impl Hilbert for Sqfd {
    /// The k-means centres of the sample's centroids, packed as one signature.
    fn choose_pivots(&self, sample: &[Noted]) -> Vec<f32> {
        let count = sample.len().min(PIVOTS).next_multiple_of(WIDEST);
        let mut random = fastrand::Rng::with_seed(0);
        let mut draw = || {
            let signature = self.unit(sample[random.usize(..sample.len())]).0;
            signature.centroid(random.usize(..signature.count())).collect()
        };
        let points: Vec<Vec<f32>> = (0..count * CENTROIDS_A_PIVOT).map(|_| draw()).collect();
        let mut centres: Vec<f32> = (0..self.dims * count).map(|at| points[at % count][at / count]).collect();
        for _ in 0..ROUNDS {
            let (mut sums, mut members) = (vec![0.0; centres.len()], vec![0.0; count]);
            for point in &points {
                let nearest = self.nearest_centre(&centres, count, point);
                members[nearest] += 1.0;
                point.iter().enumerate().for_each(|(axis, &value)| sums[axis * count + nearest] += f64::from(value));
            }
            for (at, centre) in centres.iter_mut().enumerate().filter(|(at, _)| members[at % count] > 0.0) {
                *centre = (sums[at] / members[at % count]) as f32;
            }
        }
        [vec![1.0; count], centres].concat()
    }

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots> {
        let all = PackedSignature::new(bytemuck::cast_slice(chosen), self.dims);
        let rough_axes = self.rough_axes(all);
        let mut pivots = Centroids {
            space: self.clone(),
            centroids: (0..all.count()).map(|index| all.centroid(index).collect()).collect(),
            precise: precise_stage(self.kernel.level, &self.axes, (all, 1.0)),
            rough: rough_stage(self.kernel.level, &rough_axes, (all, 1.0)),
            rough_axes,
            anchor: None,
        };
        if matches!(self.kernel.function, Function::Minus) {
            let first = pivots.as_signature(0);
            let mut similarities = vec![0.0; all.count()];
            pivots.products(Noted { words: &first, note: &[0.0, 1.0] }, &mut similarities);
            pivots.anchor = Some(Anchor { words: first, similarities });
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
    precise: Tiles<f64>,
    rough: Tiles<f32>,
    rough_axes: Vec<Axis<f32>>,
    anchor: Option<Anchor>,
}

/// The minus function is an inner product only between differences, so it is taken from the first pivot as origin.
struct Anchor {
    words: Vec<u32>,
    similarities: Vec<f64>,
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

    fn gram(&self) -> Option<Vec<f64>> {
        let mut gram = vec![0.0; self.count() * self.count()];
        for (index, row) in gram.chunks_exact_mut(self.count()).enumerate() {
            self.products(Noted { words: &self.as_signature(index), note: &[0.0, 1.0] }, row);
        }
        Some(gram)
    }

    fn products(&self, item: Noted, out: &mut [f64]) -> f64 {
        let space = &self.space;
        space.kernel.precise_sum(&space.axes, &self.precise, space.unit(item), Some(out));
        let Some(anchor) = &self.anchor else {
            out.iter_mut().for_each(|product| *product *= space.mass(item));
            return item.note[0];
        };
        let to_anchor = out[0];
        out.iter_mut().zip(&anchor.similarities).for_each(|(product, own)| *product -= to_anchor + own);
        item.note[0] - 2.0 * to_anchor
    }

    fn rough_products(&self, item: Noted, out: &mut [f32]) -> Option<Rough> {
        let space = &self.space;
        let unit = space.unit(item);
        let mut staged = Tiles::default();
        space.kernel.rough_sum(&self.rough_axes, &self.rough, unit, &mut staged, Some(out));
        let reach = self.rough.reach + staged.reach;
        // The additions allowed for here include the rounding of the last step below.
        let error = space.rough_error(reach, unit.0.count() / 2 + 12);
        let (relative, absolute) = error.filter(|_| space.suits_rough(item))?;
        let error = relative * length(out) + absolute * (out.len() as f64).sqrt();
        let Some(anchor) = &self.anchor else {
            let mass = space.mass(item);
            out.iter_mut().for_each(|product| *product *= mass as f32);
            return Some(Rough { square: item.note[0], error: error * mass });
        };
        let to_anchor = space.product(item, Noted { words: &anchor.words, note: &[0.0, 1.0] });
        for (product, own) in out.iter_mut().zip(&anchor.similarities) {
            *product = (f64::from(*product) - to_anchor - own) as f32;
        }
        Some(Rough { square: item.note[0] - 2.0 * to_anchor, error: error + super::ROUNDING * length(out) })
    }
}

fn length(values: &[f32]) -> f64 {
    values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}
