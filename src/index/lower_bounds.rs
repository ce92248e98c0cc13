//! The search by a space's own cheap bounds, which takes rows in growing runs.

use std::ops::Range;

use super::mask::ones;
use super::refiner::Refiner;
use crate::memory::prefetch;

/// The first run takes at least this many nanoseconds.
const FIRST_RUN_EFFORT: usize = 2000;
/// Bounds that come in batches are so cheap that the first run may hold this many precomputed
/// numbers.
const FIRST_RUN_VALUES: usize = 1 << 15;
const RUN_GROWTH: usize = 4;
const LONGEST_RUN: usize = 1 << 16;
/// Putting a row in order takes a fiftieth of this many nanoseconds.
const SORTING_EFFORT: usize = 2500;
/// Below this, taking bounds one at a time would add too much when they rule nothing out.
const LONE_BOUND_EFFORT: usize = 200;
/// Bounds are tested this many at a time, since most groups hold none that matters.
const GROUP: usize = 16;
/// Rows that are fetched together.
const BATCH: usize = 32;

/// The run that a search by lower bounds is about to finish.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The rows that the limit was found among.
    pub seen: usize,
    /// The rows of this run and of those after it.
    pub left: usize,
    pub count: usize,
    pub bounds: &'a [f32],
    /// The row that each of `bounds` belongs to.
    pub row: &'a dyn Fn(usize) -> usize,
}

/// A lower bound, and its place in a run.
#[derive(Clone, Copy)]
struct Bounded {
    bound: f32,
    place: usize,
}

impl Refiner<'_> {
    /// Offers each of the allowed rows, or of all rows, that its lower bound cannot rule out.
    pub fn by_lower_bounds(&mut self, allowed: Option<&[u32]>) {
        self.by_lower_bounds_until(allowed, |_, _| false);
    }

    /// The same, unless `has_better_plan` stops it at some run. Returns whether it finished.
    pub fn by_lower_bounds_until(
        &mut self,
        allowed: Option<&[u32]>,
        has_better_plan: impl Fn(&Self, Run) -> bool,
    ) -> bool {
        let count = allowed.map_or(self.column.rows(), <[u32]>::len);
        let row_at = |place: usize| allowed.map_or(place, |allowed| allowed[place] as usize);
        let had_limit = self.collector.limit().is_finite();
        let batched = self.has_batched_bounds();
        let mut length = self.first_run(batched);
        let mut bounds = vec![];
        let mut start = 0;
        while start < count && !self.collector.is_cancelled() {
            let end = count.min(start + length);
            let row = |place: usize| row_at(start + place);
            bounds.resize(end - start, 0.0);
            let bounded = (batched && self.batched_bounds(allowed, start..end, &mut bounds))
                || self.lone_bounds(row, &mut bounds);
            let refined = if bounded { self.refine_lowest(&mut bounds, row) } else { vec![] };
            let seen = match (had_limit, bounded) {
                (true, _) => count,
                (false, true) => end,
                (false, false) => start,
            };
            let run = Run { seen, left: count - start, count, bounds: &bounds, row: &row };
            if has_better_plan(self, run) {
                self.pass_over((0..start).map(row_at).chain(refined.into_iter().map(row)));
                return false;
            }
            if bounded {
                self.refine_below(&bounds, row);
            } else {
                self.refine_all(allowed, start..end);
            }
            start = end;
            length = LONGEST_RUN.min(RUN_GROWTH * length);
        }
        true
    }

    pub fn has_batched_bounds(&mut self) -> bool {
        self.probe.lower_bounds(&[], &mut [])
    }

    /// Short enough for another plan to take over early, unless bounds are so cheap, or comparisons
    /// so dear, that it is better to find the most promising rows among many.
    fn first_run(&self, batched: bool) -> usize {
        let effort = self.probe.effort().min(LONGEST_RUN);
        let for_cheap_bounds =
            if batched { FIRST_RUN_VALUES / self.column.precomputed_len } else { 0 };
        let for_dear_comparisons = effort * effort / 2;
        let shortest = (FIRST_RUN_EFFORT / effort).max(4 * self.collector.wanted());
        for_cheap_bounds.max(for_dear_comparisons).max(shortest).min(LONGEST_RUN)
    }

    /// The bounds of a range of the allowed rows, or of all rows.
    fn batched_bounds(
        &mut self,
        allowed: Option<&[u32]>,
        places: Range<usize>,
        bounds: &mut [f32],
    ) -> bool {
        let Some(allowed) = allowed else {
            return self.probe.lower_bounds(self.column.precomputed(places), bounds);
        };
        let mut gathered = Vec::with_capacity(BATCH * self.column.precomputed_len);
        allowed[places].chunks(BATCH).zip(bounds.chunks_mut(BATCH)).all(|(rows, bounds)| {
            gathered.clear();
            for row in rows.iter().map(|&row| row as usize) {
                gathered.extend_from_slice(self.column.precomputed(row..row + 1));
            }
            self.probe.lower_bounds(&gathered, bounds)
        })
    }

    /// Takes the bounds one at a time, if the space has them and that pays.
    fn lone_bounds(&mut self, row: impl Fn(usize) -> usize, bounds: &mut [f32]) -> bool {
        if self.probe.effort() < LONE_BOUND_EFFORT {
            return false;
        }
        for (place, out) in bounds.iter_mut().enumerate() {
            if self.collector.is_cancelled() {
                return false;
            }
            let Some(bound) = self.probe.lower_bound(self.column.get(row(place))) else {
                return false;
            };
            *out = (bound as f32).next_down();
        }
        true
    }

    /// Refines the most promising rows in order, to bring the limit down. Returns their places,
    /// whose bounds it sets to NaN so that they are within no limit.
    fn refine_lowest(&mut self, bounds: &mut [f32], row: impl Fn(usize) -> usize) -> Vec<usize> {
        let limit = self.collector.limit();
        let wanted = self.collector.wanted();
        let worthwhile = bounds.len() * self.probe.effort() / SORTING_EFFORT;
        let fewest = if limit.is_finite() { 0 } else { 2 * wanted };
        let lowest = lowest(bounds, worthwhile.clamp(fewest, 64 * wanted), limit);
        for &Bounded { bound, place } in &lowest {
            self.refine(row(place), |limit| f64::from(bound) > limit);
            bounds[place] = f32::NAN;
        }
        lowest.into_iter().map(|bounded| bounded.place).collect()
    }

    /// Refines the rows in storage order.
    fn refine_below(&mut self, bounds: &[f32], row: impl Fn(usize) -> usize) {
        let mut near = Vec::with_capacity(BATCH + GROUP);
        let mut groups = bounds.chunks(GROUP).enumerate().peekable();
        while groups.peek().is_some() {
            let limit = self.collector.limit();
            while near.len() < BATCH
                && let Some((group, bounds)) = groups.next()
            {
                gather(bounds, group * GROUP, limit, &mut near);
            }
            for bounded in &near {
                prefetch(self.column.words(row(bounded.place)).get(..1).unwrap_or_default());
            }
            for Bounded { bound, place } in near.drain(..) {
                self.refine(row(place), |limit| f64::from(bound) > limit);
            }
        }
    }
}

/// Appends the bounds that are within `limit`. Rounding the limit to the nearest float cannot take
/// it below a float that it reached.
#[inline]
fn gather(bounds: &[f32], first: usize, limit: f64, near: &mut Vec<Bounded>) {
    let is_within = |bound: f32| bound <= limit as f32;
    // Folds without branches become vector instructions.
    if bounds.iter().fold(false, |any, &bound| any | is_within(bound)) {
        let bits = bounds.iter().rev().fold(0, |bits, &bound| bits << 1 | is_within(bound) as u32);
        near.extend(ones(bits).map(|at| Bounded { bound: bounds[at], place: first + at }));
    }
}

/// Up to `count` of the lowest bounds within `limit`, in rising order.
fn lowest(bounds: &[f32], count: usize, mut limit: f64) -> Vec<Bounded> {
    if count == 0 {
        return vec![];
    }
    let mut kept = Vec::with_capacity(2 * count + GROUP);
    let by_bound = |a: &Bounded, b: &Bounded| a.bound.total_cmp(&b.bound);
    for (group, bounds) in bounds.chunks(GROUP).enumerate() {
        gather(bounds, group * GROUP, limit, &mut kept);
        if kept.len() >= 2 * count {
            let (_, highest_kept, _) = kept.select_nth_unstable_by(count - 1, by_bound);
            limit = highest_kept.bound.next_down().into();
            kept.truncate(count);
        }
    }
    kept.sort_unstable_by(by_bound);
    kept.truncate(count);
    kept
}

/// The places of up to `count` of the lowest bounds within `limit`, in rising order of bound.
pub fn lowest_places(bounds: &[f32], count: usize, limit: f64) -> Vec<u32> {
    lowest(bounds, count, limit).into_iter().map(|bounded| bounded.place as u32).collect()
}
