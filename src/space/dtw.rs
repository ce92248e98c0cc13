//! Dynamic time warping. It is no metric, so only bounds of its own prune.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::warp::{Runs, Warp, add_excess};
use super::series::{self, PackedSeries};
use super::{Descriptor, Geometry, Interval, Operand, Probe, ROUNDING, Space, simd};
use crate::error::Result;

/// Dynamic time warping: the root of the least summed squared difference over all alignments of two
/// series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DtwSettings {
    /// How many steps apart aligned points may be. It widens to the difference in length. The
    /// default is no limit.
    pub window: Option<usize>,
}

impl DtwSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(Dtw { window: self.window }))
    }
}

/// What is precomputed is the least and the greatest value along the first axis.
struct Dtw {
    window: Option<usize>,
}

impl Space for Dtw {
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

    fn precomputed_len(&self) -> usize {
        2
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        precomputed.copy_from_slice(&PackedSeries::new(words).points(1).extent(0));
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let (reversed, rows, envelopes, allowances, scratch) = Default::default();
        let (window, extent, query) =
            (self.window, query.precomputed, PackedSeries::new(query.words));
        Box::new(DtwProbe { window, query, extent, reversed, rows, envelopes, allowances, scratch })
    }
}

struct DtwProbe<'a> {
    window: Option<usize>,
    query: PackedSeries<'a>,
    extent: &'a [f64],
    reversed: Runs,
    rows: Runs,
    /// For each window met so far, the query's lower and upper envelope along each axis.
    envelopes: BTreeMap<usize, Vec<[Vec<f32>; 2]>>,
    allowances: Vec<f64>,
    scratch: Vec<f64>,
}

impl DtwProbe<'_> {
    /// The distance, unless its square exceeds `cutoff`.
    fn within(&mut self, item: PackedSeries, cutoff: f64) -> Option<f64> {
        let window = self.query.window(item, self.window);
        self.allowances.clear();
        self.allowances.resize(item.steps, 0.0);
        if cutoff.is_finite() && item.width == self.query.width {
            self.bound_steps(item, window);
        }
        // What later steps must cost at least is not available to earlier ones.
        let mut left = cutoff;
        for slot in self.allowances.iter_mut().rev() {
            left -= std::mem::replace(slot, left);
        }
        if left < 0.0 {
            return None;
        }
        let width = item.width.max(self.query.width);
        if self.reversed.width() != width {
            self.reversed.refill(self.query.axes, self.query.steps, width, true);
        }
        self.rows.refill(item.axes, item.steps, width, false);
        let warp = Warp {
            rows: &self.rows,
            reversed_columns: &self.reversed,
            window,
            allowances: &self.allowances,
        };
        warp.run(simd::level(), &mut self.scratch).map(f64::sqrt)
    }

    /// LB_Keogh: each step of the item costs at least its squared distance from the query's
    /// envelope.
    fn bound_steps(&mut self, item: PackedSeries, window: usize) {
        // A wider envelope is still a bound, and lets items of many lengths share a few.
        let reach = if self.window == Some(window) { window } else { window.next_power_of_two() };
        let query = self.query;
        let envelopes = self.envelopes.entry(reach).or_insert_with(|| {
            let sides = |run| [envelope(run, reach, f32::min), envelope(run, reach, f32::max)];
            query.axes.chunks_exact(query.steps).map(sides).collect()
        });
        for (run, [low, high]) in item.axes.chunks_exact(item.steps).zip(envelopes) {
            add_excess(simd::level(), run, [low, high], &mut self.allowances);
        }
        // The last steps are always aligned with each other.
        self.allowances[item.steps - 1] = self.square(item, query.steps - 1, item.steps - 1);
    }

    fn square(&self, item: PackedSeries, query_step: usize, item_step: usize) -> f64 {
        let width = item.width.max(self.query.width);
        let pairs =
            self.query.points(width).point(query_step).zip(item.points(width).point(item_step));
        pairs.map(|(a, b)| (a - b) * (a - b)).sum()
    }
}

/// The extreme of the values within `reach` of each step, continued for `reach` steps past the end.
fn envelope(run: &[f32], reach: usize, extreme: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut values = vec![run[0]; reach];
    values.extend(run);
    values.resize(run.len() + 3 * reach, run[run.len() - 1]);
    let mut covered = 1;
    while covered <= 2 * reach {
        let shift = covered.min(2 * reach + 1 - covered);
        values = values.iter().zip(&values[shift..]).map(|(&a, &b)| extreme(a, b)).collect();
        covered += shift;
    }
    values
}

impl Probe for DtwProbe<'_> {
    fn effort(&self) -> usize {
        20 * self.query.axes.len()
    }

    fn distance(&mut self, item: Operand) -> f64 {
        self.within(PackedSeries::new(item.words), f64::INFINITY)
            .expect("nothing exceeds an infinite cutoff")
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        Interval::above(self.lower_bound(item), limit).unwrap_or_else(|| {
            let distance =
                self.within(PackedSeries::new(item.words), limit * limit * (1.0 + ROUNDING));
            Interval::exact_or_beyond(distance, limit)
        })
    }

    /// LB_Kim: the first steps are aligned, so are the last, and each extreme is aligned with
    /// something.
    fn lower_bound(&mut self, item: Operand) -> Option<f64> {
        let extremes = (self.extent[0] - item.precomputed[0])
            .abs()
            .max((self.extent[1] - item.precomputed[1]).abs());
        let item = PackedSeries::new(item.words);
        let last = (self.query.steps - 1, item.steps - 1);
        let ends = self.square(item, 0, 0)
            + if last == (0, 0) { 0.0 } else { self.square(item, last.0, last.1) };
        Some(ends.sqrt().max(extremes) * (1.0 - ROUNDING))
    }
}
