//! The search by a space's own cheap bounds. In a metric space it also decides whether the table
//! would do better.

use std::ops::Range;

use super::plan::RunProgress;
use super::search::Refiner;
use super::table::{Levels, Mask, ones};
use crate::memory::prefetch;
use crate::space::Operand;

/// Rows are taken in growing runs. The first takes at least this many nanoseconds.
const FIRST_RUN_EFFORT: usize = 2000;
/// Lower bounds that come in batches are so cheap that the first run may hold this many precomputed
/// numbers.
const FIRST_RUN_VALUES: usize = 1 << 15;
const LONGEST_RUN: usize = 1 << 16;
/// Putting a row in order takes a fiftieth of this many nanoseconds.
const SORTING_EFFORT: usize = 2500;
/// Below this, taking lower bounds one at a time would add too much when they rule nothing out.
const LONE_BOUND_EFFORT: usize = 200;
/// Lower bounds are tested this many at a time, since most groups hold none that matters.
const GROUP: usize = 16;
/// Rows that are fetched together.
const BATCH: usize = 32;

impl Refiner<'_> {
    /// Offers every row that its lower bound cannot rule out, unless it stops early because a walk
    /// of `levels` would be quicker for the rest. Returns whether it finished.
    pub fn by_lower_bounds(&mut self, mask: Option<&Mask>, levels: Option<&Levels>) -> bool {
        let allowed = mask.map(|mask| self.table.allowed(mask));
        let count = allowed.as_ref().map_or(self.words.rows(), Vec::len);
        let row = |place: usize| allowed.as_ref().map_or(place, |allowed| allowed[place] as usize);
        let unlimited = self.collector.limit().is_infinite();
        let batched = self.probe.lower_bounds(&[], &mut []);
        let (mut start, mut length, mut lower_bounds) = (0, self.first_run(batched), vec![]);
        while start < count {
            let end = count.min(start + length);
            lower_bounds.resize(end - start, 0.0);
            let bounded = (batched
                && self.lower_bounds(allowed.as_deref(), start..end, &mut lower_bounds))
                || (self.probe.effort() >= LONE_BOUND_EFFORT
                    && lower_bounds
                        .iter_mut()
                        .zip(start..)
                        .all(|(lower_bound, place)| self.lower_bound(row(place), lower_bound)));
            let first = if bounded {
                self.refine_lowest(&mut lower_bounds, |at| row(start + at))
            } else {
                vec![]
            };
            let seen = if unlimited { if bounded { end } else { start } } else { count };
            let progress = RunProgress { seen, left: count - start, count };
            let sample = |share: f64| {
                let at = (share * lower_bounds.len() as f64) as usize;
                (row(start + at), lower_bounds[at])
            };
            if levels.is_some_and(|levels| self.walk_pays(levels, progress, sample)) {
                self.pass_over((0..start).chain(first.iter().map(|at| start + at)).map(row));
                return false;
            }
            if bounded {
                self.refine_below(&lower_bounds, |at| row(start + at));
            } else {
                self.refine_all(allowed.as_deref(), start..end);
            }
            (start, length) = (end, LONGEST_RUN.min(4 * length));
        }
        true
    }

    /// Short enough for the table to take over early, unless lower bounds are so cheap, or
    /// comparisons so dear, that it is better to find the most promising rows among many.
    fn first_run(&self, batched: bool) -> usize {
        let effort = self.probe.effort().min(LONGEST_RUN);
        let for_order = if batched { FIRST_RUN_VALUES / self.table.precomputed_len } else { 0 }
            .max(effort * effort / 2);
        for_order.max(FIRST_RUN_EFFORT / effort).max(4 * self.collector.wanted()).min(LONGEST_RUN)
    }

    /// The lower bounds of a range of the allowed rows, or of all rows.
    fn lower_bounds(
        &mut self,
        allowed: Option<&[u32]>,
        places: Range<usize>,
        lower_bounds: &mut [f32],
    ) -> bool {
        let Some(allowed) = allowed else {
            return self.probe.lower_bounds(self.table.precomputed_rows(places), lower_bounds);
        };
        let mut precomputed_rows = Vec::with_capacity(BATCH * self.table.precomputed_len);
        allowed[places].chunks(BATCH).zip(lower_bounds.chunks_mut(BATCH)).all(
            |(rows, lower_bounds)| {
                precomputed_rows.clear();
                rows.iter().for_each(|&row| {
                    precomputed_rows.extend_from_slice(self.table.precomputed(row as usize))
                });
                self.probe.lower_bounds(&precomputed_rows, lower_bounds)
            },
        )
    }

    fn lower_bound(&mut self, row: usize, out: &mut f32) -> bool {
        let item = Operand { words: self.words.row(row), precomputed: self.table.precomputed(row) };
        let Some(lower_bound) = self.probe.lower_bound(item) else { return false };
        *out = (lower_bound as f32).next_down();
        true
    }

    /// Refines the most promising rows in order, to bring the limit down. Returns their places,
    /// whose lower bounds it sets to NaN so that they are within no limit.
    fn refine_lowest(
        &mut self,
        lower_bounds: &mut [f32],
        row: impl Fn(usize) -> usize,
    ) -> Vec<usize> {
        let (limit, wanted) = (self.collector.limit(), self.collector.wanted());
        let worthwhile = lower_bounds.len() * self.probe.effort() / SORTING_EFFORT;
        let count = worthwhile.clamp(if limit.is_finite() { 0 } else { 2 * wanted }, 64 * wanted);
        let lowest = lowest(lower_bounds, count, limit);
        let refine = |(lower_bound, at): (f32, usize)| {
            self.refine(row(at), |limit| f64::from(lower_bound) > limit);
            lower_bounds[at] = f32::NAN;
            at
        };
        lowest.into_iter().map(refine).collect()
    }

    /// Refines the rows in storage order.
    fn refine_below(&mut self, lower_bounds: &[f32], row: impl Fn(usize) -> usize) {
        let mut near = Vec::with_capacity(BATCH + GROUP);
        let mut groups = lower_bounds.chunks(GROUP).enumerate().peekable();
        while groups.peek().is_some() {
            let limit = self.collector.limit();
            while near.len() < BATCH
                && let Some((group, lower_bounds)) = groups.next()
            {
                gather(lower_bounds, group * GROUP, limit, &mut near);
            }
            near.iter().for_each(|&(_, at)| {
                prefetch(self.words.row(row(at)).get(..1).unwrap_or_default())
            });
            near.drain(..).for_each(|(lower_bound, at)| {
                self.refine(row(at), |limit| f64::from(lower_bound) > limit)
            });
        }
    }
}

/// Appends the lower bounds that are within `limit`, with their places. Rounding the limit to the
/// nearest float cannot take it below a float that it reached.
#[inline]
fn gather(lower_bounds: &[f32], first: usize, limit: f64, near: &mut Vec<(f32, usize)>) {
    if lower_bounds.iter().fold(false, |any, &lower_bound| any | (lower_bound <= limit as f32)) {
        let within = lower_bounds
            .iter()
            .rev()
            .fold(0, |bits, &lower_bound| bits << 1 | u32::from(lower_bound <= limit as f32));
        near.extend(ones(within).map(|at| (lower_bounds[at], first + at)));
    }
}

/// Up to `count` of the lowest lower bounds within `limit`, with their places, in rising order.
fn lowest(lower_bounds: &[f32], count: usize, mut limit: f64) -> Vec<(f32, usize)> {
    let mut kept = Vec::with_capacity(2 * count + GROUP);
    let by_lower_bound = |a: &(f32, usize), b: &(f32, usize)| a.0.total_cmp(&b.0);
    for (group, lower_bounds) in lower_bounds.chunks(GROUP).enumerate().filter(|_| count > 0) {
        gather(lower_bounds, group * GROUP, limit, &mut kept);
        if kept.len() >= 2 * count {
            limit = kept.select_nth_unstable_by(count - 1, by_lower_bound).1.0.next_down().into();
            kept.truncate(count);
        }
    }
    kept.sort_unstable_by(by_lower_bound);
    kept.truncate(count);
    kept
}
