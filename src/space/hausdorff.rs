//! The Hausdorff distance: the farthest that any centroid is from the other signature. Weights play
//! no part.

use std::sync::Arc;

use super::ground::GroundSettings;
use super::kernel::cloud::Cloud;
use super::{Descriptor, Geometry, Interval, Operand, Probe, ROUNDING, Space, signature, simd};
use crate::error::Result;

/// What is precomputed is the bounding box on at most this many axes.
const MAX_BOX_DIMS: usize = 16;

pub fn build(settings: &mut GroundSettings) -> Result<Arc<dyn Space>> {
    Ok(Arc::new(Hausdorff(settings.complete()?)))
}

struct Hausdorff(GroundSettings);

impl Space for Hausdorff {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        signature::pack(descriptor, self.0.dims)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        signature::unpack(words, self.0.dims)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Metric
    }

    fn precomputed_len(&self) -> usize {
        2 * self.0.dims.min(MAX_BOX_DIMS)
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        let points = self.0.split(words).1;
        for (axis, sides) in precomputed.as_chunks_mut().0.iter_mut().enumerate() {
            *sides = points.extent(axis);
        }
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let cloud = Cloud::new(simd::level(), self.0.split(query.words).1);
        Box::new(HausdorffProbe { ground: &self.0, cloud, sides: query.precomputed })
    }
}

struct HausdorffProbe<'a> {
    ground: &'a GroundSettings,
    cloud: Cloud,
    sides: &'a [f64],
}

impl Probe for HausdorffProbe<'_> {
    fn effort(&self) -> usize {
        50 + 3 * self.cloud.groups().pow(2) * self.cloud.dims()
    }

    fn distance(&mut self, item: Operand) -> f64 {
        self.cloud.hausdorff_square(self.ground.split(item.words).1, f64::INFINITY).sqrt()
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        Interval::above(self.lower_bound(item), limit).unwrap_or_else(|| {
            let cutoff = limit * limit * (1.0 + ROUNDING);
            let square = self.cloud.hausdorff_square(self.ground.split(item.words).1, cutoff);
            if square > cutoff {
                Interval::at_least(square.sqrt())
            } else {
                Interval::exact(square.sqrt())
            }
        })
    }

    /// A centroid on the outer of two matching sides is at least their gap from the whole other
    /// signature.
    fn lower_bound(&mut self, item: Operand) -> Option<f64> {
        let gap =
            self.sides.iter().zip(item.precomputed).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        // Through the square, this rounds and underflows just as the distance does.
        Some((gap * gap).sqrt())
    }
}
