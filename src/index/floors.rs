//! The search by a space's own cheap bounds. In a metric space it also decides whether the table would do better.

use std::ops::Range;

use super::plan::Progress;
use super::search::Refiner;
use super::table::{Levels, Mask, ones};
use crate::memory::prefetch;
use crate::space::Noted;

/// Rows are taken in growing runs. The first takes at least this many nanoseconds.
const FIRST_RUN_EFFORT: usize = 2000;
/// Floors that come in batches are so cheap that the first run may hold this many numbers of notes.
const FIRST_RUN_NOTES: usize = 1 << 15;
const LONGEST_RUN: usize = 1 << 16;
/// Putting a row in order takes a fiftieth of this many nanoseconds.
const SORTING_EFFORT: usize = 2500;
/// Below this, taking floors one at a time would add too much when they rule nothing out.
const LONE_FLOOR_EFFORT: usize = 200;
/// Floors are tested this many at a time, since most groups hold none that matters.
const GROUP: usize = 16;
/// Rows that are fetched together.
const BATCH: usize = 32;

impl Refiner<'_> {
    /// Offers every row that its floor cannot rule out, unless it stops early because a walk of `levels` would be
    /// quicker for the rest. Returns whether it finished.
    pub fn by_floors(&mut self, mask: Option<&Mask>, levels: Option<&Levels>) -> bool {
        let allowed = mask.map(|mask| self.table.allowed(mask));
        let count = allowed.as_ref().map_or(self.words.rows(), Vec::len);
        let row = |place: usize| allowed.as_ref().map_or(place, |allowed| allowed[place] as usize);
        let unlimited = self.collector.limit().is_infinite();
        let batched = self.probe.floors(&[], &mut []);
        let (mut start, mut length, mut floors) = (0, self.first_run(batched), vec![]);
        while start < count {
            let end = count.min(start + length);
            floors.resize(end - start, 0.0);
            let bounded = (batched && self.floors(allowed.as_deref(), start..end, &mut floors))
                || (self.probe.effort() >= LONE_FLOOR_EFFORT
                    && floors.iter_mut().zip(start..).all(|(floor, place)| self.floor(row(place), floor)));
            let first = if bounded { self.refine_lowest(&mut floors, |at| row(start + at)) } else { vec![] };
            let seen = if unlimited { if bounded { end } else { start } } else { count };
            let progress = Progress { seen, left: count - start, count };
            let sample = |share: f64| {
                let at = (share * floors.len() as f64) as usize;
                (row(start + at), floors[at])
            };
            if levels.is_some_and(|levels| self.walk_pays(levels, progress, sample)) {
                self.pass_over((0..start).chain(first.iter().map(|at| start + at)).map(row));
                return false;
            }
            if bounded {
                self.refine_below(&floors, |at| row(start + at));
            } else {
                self.refine_all(allowed.as_deref(), start..end);
            }
            (start, length) = (end, LONGEST_RUN.min(4 * length));
        }
        true
    }

    /// Short enough for the table to take over early, unless floors are so cheap, or comparisons so dear, that it is
    /// better to find the most promising rows among many.
    fn first_run(&self, batched: bool) -> usize {
        let effort = self.probe.effort().min(LONGEST_RUN);
        let for_order = if batched { FIRST_RUN_NOTES / self.table.note_len } else { 0 }.max(effort * effort / 2);
        for_order.max(FIRST_RUN_EFFORT / effort).max(4 * self.collector.wanted()).min(LONGEST_RUN)
    }

    /// The floors of a range of the allowed rows, or of all rows.
    fn floors(&mut self, allowed: Option<&[u32]>, places: Range<usize>, floors: &mut [f32]) -> bool {
        let Some(allowed) = allowed else { return self.probe.floors(self.table.notes(places), floors) };
        let mut notes = Vec::with_capacity(BATCH * self.table.note_len);
        allowed[places].chunks(BATCH).zip(floors.chunks_mut(BATCH)).all(|(rows, floors)| {
            notes.clear();
            rows.iter().for_each(|&row| notes.extend_from_slice(self.table.note(row as usize)));
            self.probe.floors(&notes, floors)
        })
    }

    fn floor(&mut self, row: usize, out: &mut f32) -> bool {
        let item = Noted { words: self.words.row(row), note: self.table.note(row) };
        let Some(floor) = self.probe.floor(item) else { return false };
        *out = (floor as f32).next_down();
        true
    }

    /// Refines the most promising rows in order, to bring the limit down. Returns their places, whose floors it sets
    /// to NaN so that they are within no limit.
    fn refine_lowest(&mut self, floors: &mut [f32], row: impl Fn(usize) -> usize) -> Vec<usize> {
        let (limit, wanted) = (self.collector.limit(), self.collector.wanted());
        let worthwhile = floors.len() * self.probe.effort() / SORTING_EFFORT;
        let count = worthwhile.clamp(if limit.is_finite() { 0 } else { 2 * wanted }, 64 * wanted);
        let lowest = lowest(floors, count, limit);
        let refine = |(floor, at): (f32, usize)| {
            self.refine(row(at), |limit| f64::from(floor) > limit);
            floors[at] = f32::NAN;
            at
        };
        lowest.into_iter().map(refine).collect()
    }

    /// Refines the rows in storage order.
    fn refine_below(&mut self, floors: &[f32], row: impl Fn(usize) -> usize) {
        let mut near = Vec::with_capacity(BATCH + GROUP);
        let mut groups = floors.chunks(GROUP).enumerate().peekable();
        while groups.peek().is_some() {
            let limit = self.collector.limit();
            while near.len() < BATCH
                && let Some((group, floors)) = groups.next()
            {
                gather(floors, group * GROUP, limit, &mut near);
            }
            near.iter().for_each(|&(_, at)| prefetch(self.words.row(row(at)).get(..1).unwrap_or_default()));
            near.drain(..).for_each(|(floor, at)| self.refine(row(at), |limit| f64::from(floor) > limit));
        }
    }
}

/// Appends the floors that are within `limit`, with their places. Rounding the limit to the nearest float cannot
/// take it below a float that it reached.
#[inline]
fn gather(floors: &[f32], first: usize, limit: f64, near: &mut Vec<(f32, usize)>) {
    if floors.iter().fold(false, |any, &floor| any | (floor <= limit as f32)) {
        let within = floors.iter().rev().fold(0, |bits, &floor| bits << 1 | u32::from(floor <= limit as f32));
        near.extend(ones(within).map(|at| (floors[at], first + at)));
    }
}

/// Up to `count` of the lowest floors within `limit`, with their places, in rising order.
fn lowest(floors: &[f32], count: usize, mut limit: f64) -> Vec<(f32, usize)> {
    let mut kept = Vec::with_capacity(2 * count + GROUP);
    let by_floor = |a: &(f32, usize), b: &(f32, usize)| a.0.total_cmp(&b.0);
    for (group, floors) in floors.chunks(GROUP).enumerate().filter(|_| count > 0) {
        gather(floors, group * GROUP, limit, &mut kept);
        if kept.len() >= 2 * count {
            limit = kept.select_nth_unstable_by(count - 1, by_floor).1.0.next_down().into();
            kept.truncate(count);
        }
    }
    kept.sort_unstable_by(by_floor);
    kept.truncate(count);
    kept
}
