//! The last step for a row that no bound rules out: comparing it with the query.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::collector::{Collector, Work};
use super::column::Column;
use crate::space::{Operand, Probe, Space};

/// The CPU follows descriptors of up to this many words by itself. A signature is longer, and is
/// read an axis at a time.
const SHORT_DESCRIPTOR: usize = 64;

/// One query against one table.
pub struct Refiner<'a> {
    pub space: &'a dyn Space,
    pub query: Operand<'a>,
    pub probe: &'a mut dyn Probe,
    pub column: Column<'a>,
    pub collector: &'a mut dyn Collector,
    pub work: &'a mut Work,
    pub last_offered: usize,
    /// Rows that were compared before a change of plan.
    pub(super) done: FixedBitSet,
}

impl Refiner<'_> {
    /// Compares the query with a row, unless `rules_out` holds for the row's limit.
    #[inline]
    pub fn refine(&mut self, row: usize, rules_out: impl FnOnce(f64) -> bool) {
        let Some(limit) = self.collector.limit_for(row) else { return };
        if rules_out(limit) || self.done.contains(row) {
            return;
        }
        self.work.distances += 1;
        let distance = self.probe.estimate(self.column.get(row), limit);
        if distance.low <= limit {
            self.collector.offer(row, distance);
            self.last_offered = row;
        }
    }

    /// Refines a range of the allowed rows, or of all rows.
    pub fn refine_all(&mut self, allowed: Option<&[u32]>, places: Range<usize>) {
        if places.is_empty() {
            return;
        }
        let row = |place: usize| allowed.map_or(place, |allowed| allowed[place] as usize);
        let fetches_ahead = self.column.words(row(places.start)).len() > SHORT_DESCRIPTOR;
        for place in places.clone() {
            if fetches_ahead && place + 1 < places.end {
                self.column.prefetch(row(place + 1));
            }
            self.refine(row(place), |_| false);
        }
    }

    /// Keeps rows from being compared again after a change of plan.
    pub fn pass_over(&mut self, rows: impl Iterator<Item = usize>) {
        self.done.grow(self.column.rows());
        self.done.extend(rows);
    }
}
