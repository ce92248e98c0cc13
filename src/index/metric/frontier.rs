//! The search queue: regions wait in order of their lower bounds, and the nearest is opened next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ruler::Frame;
use super::span::{Span, widest_gap};
use crate::index::mask::Mask;
use crate::index::method::QueryState;
use crate::index::refiner::Refiner;
use crate::space::Operand;

pub struct Frontier<'a, 'r, Region> {
    frame: &'a Frame,
    refiner: Refiner<'r>,
    mask: Option<&'a Mask>,
    /// The bits of each bound, which sort as it does, with a place in `regions`.
    waiting: BinaryHeap<Reverse<(u32, usize)>>,
    regions: Vec<Region>,
    /// The bound of the region that is open, which holds for all that is in it.
    inherited: f32,
    /// The rows of that region that their bounds have not ruled out.
    candidates: Vec<(f32, u32)>,
}

/// The query's distances to the global pivots.
struct ToPivots(Vec<Span>);

impl<'a, 'r, Region: Copy> Frontier<'a, 'r, Region> {
    pub fn new(frame: &'a Frame, refiner: Refiner<'r>, mask: Option<&'a Mask>) -> Self {
        Self {
            frame,
            refiner,
            mask,
            waiting: BinaryHeap::new(),
            regions: vec![],
            inherited: 0.0,
            candidates: vec![],
        }
    }

    /// Opens regions, starting with `root`, until all that are left lie beyond the limit.
    pub fn run(mut self, root: Region, mut open: impl FnMut(&mut Self, Region)) {
        self.push(0.0, root);
        while let Some(Reverse((bits, place))) = self.waiting.pop() {
            self.inherited = f32::from_bits(bits);
            if !self.is_near(self.inherited) || self.refiner.collector.is_cancelled() {
                return;
            }
            let region = self.regions[place];
            open(&mut self, region);
            self.refine_candidates();
        }
    }

    /// Measures them only once for all the tables of a model.
    pub fn measure_pivots<'s>(&mut self, state: &'s mut QueryState) -> &'s [Span] {
        let pivots = &self.frame.pivots;
        let measure =
            || ToPivots(pivots.iter().map(|pivot| self.measure_copy(pivot.operand())).collect());
        &state.get_or_insert_with(measure).0
    }

    /// The collector's limit in the metric, rounded up.
    #[inline]
    pub fn reach(&self) -> f32 {
        (self.refiner.space.metric(self.refiner.collector.limit()) as f32).next_up()
    }

    #[inline]
    pub fn is_near(&self, bound: f32) -> bool {
        bound <= self.reach()
    }

    pub fn push(&mut self, bound: f32, region: Region) {
        let bound = if bound > self.inherited { bound } else { self.inherited };
        if self.is_near(bound) {
            self.waiting.push(Reverse((bound.to_bits(), self.regions.len())));
            self.regions.push(region);
        }
    }

    /// The distance to an object that is no row, such as a pivot.
    pub fn measure_copy(&mut self, object: Operand) -> Span {
        self.refiner.work.distances += 1;
        self.frame.span(self.refiner.space, self.refiner.probe, object)
    }

    /// The distance to a row that routes the search. It is offered here, and so is in no leaf.
    pub fn measure(&mut self, row: u32) -> Span {
        let row = row as usize;
        let refiner = &mut self.refiner;
        refiner.work.distances += 1;
        let estimate = refiner.probe.estimate(refiner.column.get(row), f64::INFINITY);
        let is_allowed = self.mask.is_none_or(|mask| mask.allows(row));
        if is_allowed && refiner.collector.limit_for(row).is_some_and(|limit| estimate.low <= limit)
        {
            refiner.collector.offer(row, estimate);
        }
        self.frame.widen(refiner.space, estimate)
    }

    /// Whether a row could be a hit, given a lower bound.
    pub fn matters(&self, row: u32, bound: f32) -> bool {
        let row = row as usize;
        let is_within = |limit| f64::from(bound) <= self.refiner.space.metric(limit);
        self.mask.is_none_or(|mask| mask.allows(row))
            && self.refiner.collector.limit_for(row).is_some_and(is_within)
    }

    /// Takes rows of the open region, each with a lower bound. They are compared when it is done.
    #[inline]
    pub fn consider(&mut self, rows: impl Iterator<Item = (f32, u32)>) {
        let reach = self.reach();
        for (bound, row) in rows {
            if bound <= reach && self.mask.is_none_or(|mask| mask.allows(row as usize)) {
                self.refiner.column.prefetch_start(row as usize);
                self.candidates.push((bound, row));
            }
        }
    }

    /// The same by pivot filtering. `spans` has those of each row, in the order of `rows`.
    pub fn filter(&mut self, query: &[Span], rows: &[u32], spans: &[Span]) {
        let bounds = spans.chunks_exact(query.len()).map(|spans| widest_gap(query, spans));
        self.consider(bounds.zip(rows.iter().copied()));
    }

    fn refine_candidates(&mut self) {
        const AHEAD: usize = 4;
        let space = self.refiner.space;
        for &(_, row) in self.candidates.iter().take(AHEAD) {
            self.refiner.column.prefetch(row as usize);
        }
        for (turn, &(bound, row)) in self.candidates.iter().enumerate() {
            if let Some(&(_, ahead)) = self.candidates.get(turn + AHEAD) {
                self.refiner.column.prefetch(ahead as usize);
            }
            self.refiner.refine(row as usize, |limit| f64::from(bound) > space.metric(limit));
        }
        self.candidates.clear();
    }
}
