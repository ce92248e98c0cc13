//! The Hamming distance between texts.

use std::sync::Arc;

use fearless_simd::Level;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::vector::differences;
use super::sketch::Sketch;
use super::{Descriptor, Geometry, Operand, Probe, Space, simd, text};
use crate::error::Result;

/// What is precomputed holds this many leading characters, each as a number from 1 to 31.
const PLACES: usize = 10;
const PLACE_BITS: usize = 5;
const LOWEST_BITS: u64 = ((1 << (PLACES * PLACE_BITS)) - 1) / ((1 << PLACE_BITS) - 1);

/// The number of places at which two texts differ. Each place past the end of the shorter counts as
/// a difference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HammingSettings {}

impl HammingSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(Hamming))
    }
}

struct Hamming;

impl Space for Hamming {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        text::pack(descriptor)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        text::unpack(words)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Metric
    }

    fn precomputed_len(&self) -> usize {
        1
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        let places = words.iter().take(PLACES).rev();
        precomputed[0] = Sketch::new(
            places.fold(0, |bits, word| bits << PLACE_BITS | u64::from(word % 31 + 1)),
            words.len(),
        )
        .0;
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        Box::new(HammingProbe {
            level: simd::level(),
            query: query.words,
            sketch: Sketch(query.precomputed[0]),
        })
    }
}

struct HammingProbe<'a> {
    level: Level,
    query: &'a [u32],
    sketch: Sketch,
}

#[inline(always)]
fn least_distance(a: Sketch, b: Sketch) -> f32 {
    let unlike =
        (0..PLACE_BITS).fold(0, |unlike, bit| unlike | (a.bits() ^ b.bits()) >> bit) & LOWEST_BITS;
    let overhang = (a.size().max(PLACES as i32) - b.size().max(PLACES as i32)).abs();
    (unlike.count_ones() as i32 + overhang) as f32
}

impl Probe for HammingProbe<'_> {
    fn effort(&self) -> usize {
        15 + self.query.len() / 4
    }

    fn distance(&mut self, item: Operand) -> f64 {
        let overhang = self.query.len().abs_diff(item.words.len()) as u32;
        f64::from(overhang + differences(self.level, self.query, item.words))
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        self.sketch.bound_each(precomputed_rows, lower_bounds, least_distance)
    }
}
