//! The Jaccard distance between sets, which are packed as strings in order of hash, then of bytes.

use std::cmp::Ordering;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::sketch::{MAX_SIZE, Sketch};
use super::strings::{self, PackedStrings};
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space};
use crate::error::{Error, Result};

pub const MAX_ELEMENTS: usize = 65_536;
/// Bits in the query's filter for each of its elements.
const FILTER_BITS: usize = 256;

/// One minus the size of the intersection of two sets over the size of their union.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JaccardSettings {}

impl JaccardSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(Jaccard))
    }
}

/// What is precomputed is a sketch of the elements.
struct Jaccard;

impl Space for Jaccard {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        let Descriptor::Set(set) = descriptor else { return Err(descriptor.mismatch("set")) };
        if set.is_empty() {
            return Err(Error::invalid("invalid_set", "a set needs at least one element").at("set"));
        }
        if set.len() > MAX_ELEMENTS {
            return Err(Error::too_large(format!(
                "a set may have {MAX_ELEMENTS} elements, not {}",
                set.len()
            ))
            .at("set"));
        }
        let mut elements: Vec<&str> = set.iter().map(String::as_str).collect();
        elements.sort_by_cached_key(|&element| (strings::hash(element), element));
        elements.dedup();
        let mut words = Vec::new();
        strings::pack(&elements, "set", &mut words)?;
        Ok(words)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        let mut set = PackedStrings::new(words).unpack()?;
        set.sort_unstable();
        Some(Descriptor::Set(set))
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Metric
    }

    fn precomputed_len(&self) -> usize {
        1
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        precomputed[0] = Sketch::of_set(PackedStrings::new(words).hashes).0;
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let (sketch, query) = (Sketch(query.precomputed[0]), PackedStrings::new(query.words));
        let mask = (query.count() * FILTER_BITS).next_power_of_two() - 1;
        let mut filter = FixedBitSet::with_capacity(mask + 1);
        filter.extend(query.hashes.iter().map(|&hash| hash as usize & mask));
        Box::new(JaccardProbe { query, sketch, filter, mask })
    }
}

struct JaccardProbe<'a> {
    query: PackedStrings<'a>,
    sketch: Sketch,
    /// Holds the low bits of the query's hashes.
    filter: FixedBitSet,
    mask: usize,
}

#[inline(always)]
fn least_distance(a: Sketch, b: Sketch) -> f32 {
    let shared = a.most_shared(b);
    let low = (1.0 - 2.0 * f32::EPSILON) - shared as f32 / (a.size() + b.size() - shared) as f32;
    if a.size().max(b.size()) < MAX_SIZE { low.max(0.0) } else { 0.0 }
}

impl JaccardProbe<'_> {
    fn given(&self, shared: usize, item: PackedStrings) -> f64 {
        1.0 - f64::from(shared as u32)
            / f64::from((self.query.count() + item.count() - shared) as u32)
    }
}

impl Probe for JaccardProbe<'_> {
    fn effort(&self) -> usize {
        15 + self.query.count()
    }

    fn distance(&mut self, item: Operand) -> f64 {
        let (query, item) = (self.query, PackedStrings::new(item.words));
        let (mut mine, mut theirs, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (query.hashes.get(mine), item.hashes.get(theirs)) {
            let order = a.cmp(b).then_with(|| query.get(mine).cmp(&item.get(theirs)));
            mine += usize::from(order != Ordering::Greater);
            theirs += usize::from(order != Ordering::Less);
            shared += usize::from(order == Ordering::Equal);
        }
        self.given(shared, item)
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        let set = PackedStrings::new(item.words);
        let passing = set
            .hashes
            .iter()
            .filter(|&&hash| self.filter.contains(hash as usize & self.mask))
            .count();
        let low = self.given(passing.min(self.query.count()), set);
        Interval::above(Some(low), limit).unwrap_or_else(|| {
            Interval::exact(if passing == 0 { low } else { self.distance(item) })
        })
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        self.sketch.bound_each(precomputed_rows, lower_bounds, least_distance)
    }
}
