//! The longest common subsequence of two series, by Hyyrö's bit-parallel method.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::cloud::{Cloud, LANES};
use super::series::{self, PackedSeries};
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space, simd};
use crate::error::{Error, Result};

/// How many steps pass between checks that the limit can still be met.
const CHECK_EVERY: usize = 4;

/// One minus the share of the shorter series that can be matched, in order, with points of the
/// other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LcssSettings {
    /// Points match when their Euclidean distance is at most this. The default is 1.
    #[serde(default = "default_epsilon")]
    pub epsilon: f64,
    /// How many steps apart matched points may be. It widens to the difference in length. The
    /// default is no limit.
    pub window: Option<usize>,
}

fn default_epsilon() -> f64 {
    1.0
}

impl LcssSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        if !(0.0..=1e40).contains(&self.epsilon) {
            let message = format!("epsilon must be from 0 to 1e40, not {}", self.epsilon);
            return Err(Error::invalid("invalid_settings", message).at("epsilon"));
        }
        let mut reach = self.epsilon * self.epsilon;
        while reach.next_up().sqrt() <= self.epsilon {
            reach = reach.next_up();
        }
        Ok(Arc::new(Lcss { reach, window: self.window }))
    }
}

struct Lcss {
    /// The greatest squared distance whose root is at most epsilon.
    reach: f64,
    window: Option<usize>,
}

impl Space for Lcss {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        series::pack(descriptor)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        series::unpack(words)
    }

    fn check_comparable(&self, known: &[u32], new: &[u32]) -> Result<()> {
        series::check_comparable(known, new)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Neither
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let query = PackedSeries::new(query.words);
        let cloud = Cloud::new(simd::level(), query.points(query.width));
        let words = query.steps.div_ceil(64);
        Box::new(LcssProbe {
            space: self,
            query,
            cloud,
            marks: vec![[0; 8]; words],
            flat: vec![0; words],
        })
    }
}

struct LcssProbe<'a> {
    space: &'a Lcss,
    query: PackedSeries<'a>,
    cloud: Cloud,
    /// A bit for each step of the query that matches the item's current step.
    marks: Vec<[u8; 8]>,
    /// A bit for each step of the query that does not lengthen the common subsequence.
    flat: Vec<u64>,
}

impl LcssProbe<'_> {
    /// The distance, or a lower bound on it that exceeds `limit`.
    fn compare(&mut self, item: PackedSeries, limit: f64) -> Interval {
        let (steps, width) = (self.query.steps, item.width.max(self.query.width));
        if self.cloud.dims() != width {
            self.cloud.refill(self.query.points(width));
        }
        let window = self.query.window(item, self.space.window);
        let distance = |matches: usize| 1.0 - matches as f64 / steps.min(item.steps) as f64;
        self.flat.fill(u64::MAX);
        for step in 0..item.steps {
            let (first, last) = (step.saturating_sub(window), (step + window).min(steps - 1));
            let marks = &mut self.marks.as_flattened_mut()[first / LANES..=last / LANES];
            self.cloud.mark_near(item.points(width), step, self.space.reach, first / LANES, marks);
            // No bit past the window has been cleared yet, so a carry out of it would change
            // nothing.
            let mut carry = false;
            for word in first / 64..=last / 64 {
                let from = u64::MAX << first.saturating_sub(word * 64);
                let upto = u64::MAX >> (word * 64 + 63).saturating_sub(last);
                let (flat, matched) =
                    (self.flat[word], u64::from_le_bytes(self.marks[word]) & from & upto);
                let sum;
                (sum, carry) = flat.carrying_add(flat & matched, carry);
                self.flat[word] = sum | (flat & !matched);
            }
            // At best, every step to come matches one of the query's last.
            let to_come = item.steps - 1 - step;
            if step % CHECK_EVERY == 0 && to_come < steps {
                let low = distance(self.matches_before(steps - to_come) + to_come);
                if low > limit {
                    return Interval::at_least(low);
                }
            }
        }
        Interval::exact(distance(self.matches_before(steps)))
    }

    fn matches_before(&self, end: usize) -> usize {
        let words = self.flat[..end.div_ceil(64)].iter().enumerate();
        words
            .map(|(word, flat)| {
                (!flat << (word * 64 + 64).saturating_sub(end)).count_ones() as usize
            })
            .sum()
    }
}

impl Probe for LcssProbe<'_> {
    fn distance(&mut self, item: Operand) -> f64 {
        self.estimate(item, f64::INFINITY).low
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        self.compare(PackedSeries::new(item.words), limit)
    }
}
