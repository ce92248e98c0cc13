//! The edit distance between texts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::levenshtein::Levenshtein;
use super::sketch::Sketch;
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space, text};
use crate::error::Result;

/// The fewest insertions, deletions and replacements of Unicode scalar values that turn one text
/// into the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EditSettings {}

impl EditSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(Edit))
    }
}

/// What is precomputed is a sketch of the characters.
struct Edit;

impl Space for Edit {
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
        precomputed[0] = Sketch::of_multiset(words).0;
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        Box::new(EditProbe {
            sketch: Sketch(query.precomputed[0]),
            length: query.words.len(),
            query: Levenshtein::new(query.words),
        })
    }
}

struct EditProbe {
    sketch: Sketch,
    length: usize,
    query: Levenshtein,
}

impl Probe for EditProbe {
    fn effort(&self) -> usize {
        40 + 3 * self.length * self.length.div_ceil(64)
    }

    fn distance(&mut self, item: Operand) -> f64 {
        self.query.distance(item.words)
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        Interval::above(self.lower_bound(item), limit).unwrap_or_else(|| {
            Interval::exact_or_beyond(self.query.within(item.words, limit), limit)
        })
    }

    fn lower_bound(&mut self, item: Operand) -> Option<f64> {
        Some(self.sketch.fewest_edits(Sketch(item.precomputed[0])).into())
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        self.sketch.bound_each(precomputed_rows, lower_bounds, Sketch::fewest_edits)
    }
}
