//! One query against any number of tables.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::dispatch;
use fixedbitset::FixedBitSet;

use super::point::Norm;
use super::table::{Mask, Table, Words};
use super::walk::{Placed, TableWalk};
use crate::memory::prefetch;
use crate::space::{Geometry, Interval, Operand, Probe, Space, simd};

/// Decides which rows matter. Limits never rise, and a row at exactly its limit still matters.
pub trait Collector {
    /// About how many rows it takes to bring the limit down.
    fn wanted(&self) -> usize;

    /// No row farther than this matters.
    fn limit(&self) -> f64;

    /// The same for one row, or `None` when it cannot matter at any distance.
    fn limit_for(&self, row: usize) -> Option<f64>;

    /// Whether `limit_for` is often far below `limit`, and so worth asking early.
    fn has_group_limits(&self) -> bool;

    fn offer(&mut self, row: usize, distance: Interval);
}

/// How many rows a search read at each level.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub coarse_blocks: usize,
    pub fine_rows: usize,
    pub full_rows: usize,
    pub distances: usize,
}

impl Work {
    /// A rough total, in the time of one coarse code.
    pub fn cost(self) -> f64 {
        (self.coarse_blocks + 8 * self.fine_rows + 64 * self.full_rows + 1024 * self.distances)
            as f64
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(works: I) -> Self {
        works.fold(Self::default(), |a, b| Self {
            coarse_blocks: a.coarse_blocks + b.coarse_blocks,
            fine_rows: a.fine_rows + b.fine_rows,
            full_rows: a.full_rows + b.full_rows,
            distances: a.distances + b.distances,
        })
    }
}

pub struct Search<'a> {
    space: &'a dyn Space,
    query: Operand<'a>,
    probe: Box<dyn Probe + 'a>,
    /// The query in each basis met so far. There are two while a new basis replaces an old one.
    placed: Vec<Placed>,
    pub work: Work,
}

/// The last step for a row that no bound rules out.
pub(super) struct Refiner<'a> {
    pub probe: &'a mut dyn Probe,
    pub table: &'a Table,
    pub words: &'a Words,
    pub collector: &'a mut dyn Collector,
    pub work: &'a mut Work,
    pub last_offered: usize,
    done: FixedBitSet,
}

impl<'a> Search<'a> {
    pub fn new(space: &'a dyn Space, query: Operand<'a>) -> Self {
        Self { space, query, probe: space.probe(query), placed: vec![], work: Work::default() }
    }

    /// Tells that the query is a row of a table, which spares placing it.
    pub fn stored_at(mut self, table: &Table, row: usize) -> Self {
        self.placed.extend(
            table.basis().and_then(|basis| Some(Placed::new(basis, table.point(basis, row)?))),
        );
        self
    }

    /// Offers every row that the table's bounds cannot rule out.
    pub fn index(
        &mut self,
        table: &Table,
        words: &Words,
        mask: Option<&Mask>,
        collector: &mut dyn Collector,
    ) {
        let mut refiner = Refiner::new(&mut *self.probe, table, words, collector, &mut self.work);
        let known = table.basis().and_then(|basis| {
            self.placed.iter().position(|placed| Arc::ptr_eq(&placed.basis, basis))
        });
        // A metric's own bounds often beat the triangle bound, so they go first.
        let lower_bounds_first = table.levels.as_ref().is_none_or(|levels| {
            matches!(self.space.geometry(), Geometry::Metric)
                && !known.is_some_and(|known| {
                    refiner.table_is_selective(levels, &self.placed[known].point.coordinates)
                })
        });
        let finished = lower_bounds_first && refiner.by_lower_bounds(mask, table.levels.as_ref());
        let Some(levels) = table.levels.as_ref().filter(|_| !finished) else { return };
        let costs = refiner.costs(levels, mask);
        if refiner.too_few_to_walk(costs, mask) {
            refiner.by_lower_bounds(mask, None);
            return;
        }
        let index = known.unwrap_or_else(|| {
            self.placed
                .push(Placed::new(&levels.basis, levels.basis.place(self.space, self.query)));
            self.placed.len() - 1
        });
        let mut walk =
            TableWalk::new(self.space, &self.placed[index], levels, mask, refiner, costs);
        let finished = match levels.basis.norm() {
            Norm::Euclidean => dispatch!(simd::level(), simd => walk.run::<_, true>(simd)),
            Norm::Maximum => dispatch!(simd::level(), simd => walk.run::<_, false>(simd)),
        };
        if !finished {
            walk.give_up().by_lower_bounds(mask, None);
        }
    }

    /// Compares the query with every row.
    pub fn scan(
        &mut self,
        table: &Table,
        words: &Words,
        mask: Option<&Mask>,
        collector: &mut dyn Collector,
    ) {
        Refiner::new(&mut *self.probe, table, words, collector, &mut self.work).scan(mask);
    }

    /// The reported distance to a row whose interval left it in doubt.
    pub fn distance(&mut self, item: Operand) -> f64 {
        self.probe.distance(item)
    }
}

impl<'a> Refiner<'a> {
    fn new(
        probe: &'a mut dyn Probe,
        table: &'a Table,
        words: &'a Words,
        collector: &'a mut dyn Collector,
        work: &'a mut Work,
    ) -> Self {
        Self { probe, table, words, collector, work, last_offered: 0, done: FixedBitSet::new() }
    }

    /// Compares the query with a row, unless `lower_bound` already rules it out.
    #[inline]
    pub fn refine(&mut self, row: usize, lower_bound: impl FnOnce(f64) -> bool) {
        let Some(limit) = self
            .collector
            .limit_for(row)
            .filter(|&limit| !lower_bound(limit) && !self.done.contains(row))
        else {
            return;
        };
        self.work.distances += 1;
        let distance = self.probe.estimate(
            Operand { words: self.words.row(row), precomputed: self.table.precomputed(row) },
            limit,
        );
        if distance.low <= limit {
            self.collector.offer(row, distance);
            self.last_offered = row;
        }
    }

    #[inline]
    pub fn prefetch(&self, row: usize) {
        let words = self.words.row(row);
        prefetch(&words[..words.len().min(1024)]);
        prefetch(self.table.precomputed(row));
    }

    fn scan(&mut self, mask: Option<&Mask>) {
        let allowed = mask.map(|mask| self.table.allowed(mask));
        self.refine_all(
            allowed.as_deref(),
            0..allowed.as_ref().map_or(self.words.rows(), Vec::len),
        );
    }

    /// Refines a range of the allowed rows, or of all rows.
    pub fn refine_all(&mut self, allowed: Option<&[u32]>, places: Range<usize>) {
        let row = |place: usize| allowed.map_or(place, |allowed| allowed[place] as usize);
        // The CPU follows short descriptors by itself, but a signature is read an axis at a time.
        let ahead = !places.is_empty() && self.words.row(row(places.start)).len() > 64;
        for place in places.clone() {
            if ahead && place + 1 < places.end {
                self.prefetch(row(place + 1));
            }
            self.refine(row(place), |_| false);
        }
    }

    /// Keeps rows from being compared again after a change of plan.
    pub fn pass_over(&mut self, rows: impl Iterator<Item = usize>) {
        self.done.grow(self.words.rows());
        self.done.extend(rows);
    }
}
