//! The cosine distance, which is half the squared chord between unit vectors.

use std::sync::Arc;

use fearless_simd::Level;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::rounded::Rounded;
use super::kernel::vector::dot;
use super::vector::{self, Axes};
use super::{Descriptor, Geometry, Hilbert, Operand, Pivots, Probe, ROUNDING, Space, simd};
use crate::error::Result;

/// One minus the cosine of the angle between vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CosineSettings {
    /// Numbers in each vector.
    pub dims: usize,
}

impl CosineSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        vector::check_dims(self.dims, vector::MAX_DIMS)?;
        Ok(Arc::new(Cosine { dims: self.dims, rounded: Rounded::new(simd::level(), self.dims, 1) }))
    }
}

/// What is precomputed is the vector's squared length, then the rounding of its direction.
struct Cosine {
    dims: usize,
    rounded: Option<Rounded>,
}

impl Space for Cosine {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        let words = vector::pack(descriptor, self.dims)?;
        if vector::values(&words).iter().all(|&value| value == 0.0) {
            return Err(vector::invalid(
                "a zero vector has no direction, so it has no cosine distance",
            ));
        }
        Ok(words)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        vector::unpack(words)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Hilbert(self)
    }

    fn precomputed_len(&self) -> usize {
        self.rounded.map_or(1, Rounded::precomputed_len)
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        precomputed[0] = dot(simd::level(), &vector::widened(words), vector::values(words));
        if let Some(rounded) = self.rounded {
            rounded.write(&unit(Operand { words, precomputed }), precomputed);
        }
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        Box::new(CosineProbe {
            level: simd::level(),
            query: vector::widened(query.words),
            precomputed: query.precomputed,
            rounded: self.rounded,
        })
    }

    fn metric(&self, distance: f64) -> f64 {
        (2.0 * distance).sqrt()
    }

    fn bounds_from_metric(&self, bounds: &mut [f32]) {
        const JUST_UNDER_HALF: f32 = 0.5 - 1e-6;
        bounds.iter_mut().for_each(|bound| *bound = bound.powi(2) * JUST_UNDER_HALF);
    }
}

impl Hilbert for Cosine {
    fn choose_pivots(&self, sample: &[Operand]) -> Vec<f32> {
        vector::choose_axes(sample, self.dims, unit)
    }

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots> {
        Axes::boxed(chosen, unit)
    }
}

fn unit(item: Operand) -> Vec<f64> {
    let shrink = item.precomputed[0].sqrt().recip();
    vector::values(item.words).iter().map(|&value| f64::from(value) * shrink).collect()
}

struct CosineProbe<'a> {
    level: Level,
    query: Vec<f64>,
    precomputed: &'a [f64],
    rounded: Option<Rounded>,
}

impl Probe for CosineProbe<'_> {
    fn effort(&self) -> usize {
        vector::effort(self.query.len())
    }

    fn distance(&mut self, item: Operand) -> f64 {
        // One root of the product, since √(s × s) is exactly s and so equal vectors are at exactly
        // 0.
        let cosine = dot(self.level, &self.query, vector::values(item.words))
            / (self.precomputed[0] * item.precomputed[0]).sqrt();
        (1.0 - cosine).clamp(0.0, 2.0)
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        // The reported distance is what is left after a cancellation, so its error is not relative.
        let distance = |chord: f64| 0.5 * chord * chord - ROUNDING;
        self.rounded
            .map(|rounded| {
                rounded.lower_bounds(self.precomputed, precomputed_rows, lower_bounds, distance)
            })
            .is_some()
    }
}
