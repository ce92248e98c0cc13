//! The Signature Quadratic Form Distance of Beecks et al.: d² = ⟨q,q⟩ + ⟨o,o⟩ − 2⟨q,o⟩, where
//! ⟨q,o⟩ = Σᵢⱼ wᵢ wⱼ f(rᵢ, rⱼ). Precomputed for an item are its ⟨o,o⟩ and its total weight.

mod pivots;
mod settings;
#[cfg(test)]
mod tests;

use fearless_simd::Level;

pub use self::settings::{Similarity, SqfdSettings};
use super::kernel::real::ROUGH_EXP2_ERROR;
use super::kernel::similarity::{
    Axis, Function, Kernel, Tiles, Weighted, precise_stage, rough_stage,
};
use super::signature::{self, PackedSignature};
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space};
use crate::error::Result;

/// The relative error of one 32-bit operation.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;

#[derive(Clone)]
pub struct Sqfd {
    dims: usize,
    normalize: bool,
    kernel: Kernel,
    /// The axes whose scale is not zero. The Gaussian's α is folded into their gains.
    axes: Vec<Axis<f64>>,
}

impl Sqfd {
    /// `settings` must be complete.
    pub fn new(settings: &SqfdSettings, level: Level) -> Self {
        let (function, gain) = match settings.similarity {
            Similarity::Gaussian => {
                (Function::Gaussian, (2.0 * settings.alpha * std::f64::consts::LOG2_E).sqrt())
            }
            Similarity::Heuristic => (Function::Heuristic(settings.alpha), 1.0),
            Similarity::Minus => (Function::Minus, 1.0),
        };
        let scales = settings.scales.iter().enumerate().filter(|(_, scale)| **scale > 0.0);
        let axes =
            scales.map(|(index, scale)| Axis { index, centre: 0.0, gain: scale * gain }).collect();
        Self {
            dims: settings.dims,
            normalize: settings.normalize,
            kernel: Kernel { level, function },
            axes,
        }
    }

    /// The signature with weights that sum to 1.
    fn unit<'a>(&self, item: Operand<'a>) -> Weighted<'a> {
        (PackedSignature::new(item.words, self.dims), 1.0 / item.precomputed[1])
    }

    /// What products of `unit` signatures must be multiplied by.
    fn mass(&self, item: Operand) -> f64 {
        if self.normalize { 1.0 } else { item.precomputed[1] }
    }

    fn product(&self, a: Operand, b: Operand) -> f64 {
        // A fixed order makes the distance symmetric to the last bit.
        let (a, b) = if a.words <= b.words { (a, b) } else { (b, a) };
        let staged = precise_stage(self.kernel.level, &self.axes, self.unit(a));
        self.kernel.precise_sum(&self.axes, &staged, self.unit(b), None)
            * self.mass(a)
            * self.mass(b)
    }

    /// 32-bit axes centred on a signature, which keeps the kernel's cancellation small.
    fn rough_axes(&self, around: PackedSignature) -> Vec<Axis<f32>> {
        let centred = |axis: &Axis<f64>| {
            let values = &around.axes[axis.index * around.count()..][..around.count()];
            let centre =
                values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
            Axis { index: axis.index, centre: centre as f32, gain: axis.gain as f32 }
        };
        self.axes.iter().map(centred).collect()
    }

    /// Whether weights and gains are clear of the ends of the 32-bit range, as `rough_error`
    /// assumes.
    fn suits_rough(&self, item: Operand) -> bool {
        (1e-30..1e30).contains(&item.precomputed[1])
            && self.axes.iter().all(|axis| axis.gain > 1e-30)
    }

    /// Bounds the error of a rough sum over unit signatures by `relative × |sum| + absolute`.
    /// `reach` is the two reaches added, and `additions` the longest chain of additions. All terms
    /// share a sign, so relative errors do not grow in the sum.
    fn rough_error(&self, reach: f64, additions: usize) -> Option<(f64, f64)> {
        let dims = self.axes.len() as f64;
        // Staging rounds each coordinate three times.
        let shift = 3.0 * ROUNDING * reach + 1e-18;
        let root = (dims / 2.0 + 4.0) * ROUNDING;
        let (relative, absolute) = match self.kernel.function {
            // The exponent is off by at most (2 dims + 9) roundings of reach²/2, and 2ˣ grows by ln
            // 2 < 0.7 a unit.
            Function::Gaussian => {
                (0.7 * (dims + 4.5) * ROUNDING * reach * reach + ROUGH_EXP2_ERROR, 1e-18)
            }
            Function::Heuristic(alpha) => (root + shift / alpha, 1e-18),
            Function::Minus => (root, shift),
        };
        let relative = relative + (additions + 8) as f64 * ROUNDING;
        // Below 1%, the terms of second order fit in the 2% added here. NaN fails the test too.
        (relative < 0.01 && reach < 1e15).then_some((relative * 1.02, absolute * 1.02))
    }
}

impl Space for Sqfd {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        signature::pack(descriptor, self.dims)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        signature::unpack(words, self.dims)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Hilbert(self)
    }

    fn precomputed_len(&self) -> usize {
        2
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        precomputed[1] = PackedSignature::new(words, self.dims).total_weight();
        let item = Operand { words, precomputed };
        precomputed[0] = self.product(item, item);
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let axes = self.rough_axes(self.unit(query).0);
        let staged = rough_stage(self.kernel.level, &axes, self.unit(query));
        let suits_rough = self.suits_rough(query);
        Box::new(SqfdProbe {
            space: self,
            query,
            suits_rough,
            axes,
            staged,
            scratch: Tiles::default(),
        })
    }
}

struct SqfdProbe<'a> {
    space: &'a Sqfd,
    query: Operand<'a>,
    suits_rough: bool,
    axes: Vec<Axis<f32>>,
    staged: Tiles<f32>,
    scratch: Tiles<f32>,
}

impl Probe for SqfdProbe<'_> {
    fn distance(&mut self, item: Operand) -> f64 {
        (self.query.precomputed[0] + item.precomputed[0]
            - 2.0 * self.space.product(self.query, item))
        .max(0.0)
        .sqrt()
    }

    fn estimate(&mut self, item: Operand, _limit: f64) -> Interval {
        let space = self.space;
        let unit = space.unit(item);
        let sum =
            f64::from(space.kernel.rough_sum(&self.axes, &self.staged, unit, &mut self.scratch));
        let additions = unit.0.count() / 2 + space.unit(self.query).0.count() / 4 + 24;
        let error = space.rough_error(self.staged.reach + self.scratch.reach, additions);
        let Some((relative, absolute)) =
            error.filter(|_| self.suits_rough && space.suits_rough(item))
        else {
            return Interval::exact(self.distance(item));
        };
        let factor = 2.0 * space.mass(self.query) * space.mass(item);
        let squares = self.query.precomputed[0] + item.precomputed[0];
        let square = squares - factor * sum;
        let margin = factor * (relative * sum.abs() + absolute) + 1e-13 * squares.abs();
        Interval {
            low: (square - margin).max(0.0).sqrt(),
            high: (square + margin).max(0.0).sqrt().next_up(),
        }
    }
}
