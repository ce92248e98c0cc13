//! One query against any number of tables.

use std::sync::Arc;

use fearless_simd::dispatch;

use super::point::Norm;
use super::table::{Mask, Table, Words};
use super::walk::{Placed, Walk};
use crate::memory::prefetch;
use crate::space::{Interval, Noted, Probe, Space, simd};

/// Decides which rows matter. Limits never rise, and a row at exactly its limit still matters.
pub trait Collector {
    /// About how many rows it takes to bring the limit down.
    fn wanted(&self) -> usize;

    /// No row farther than this matters.
    fn limit(&self) -> f64;

    /// The same for one row, or `None` when it cannot matter at any distance.
    fn limit_for(&self, row: usize) -> Option<f64>;

    /// Whether `limit_for` is often far below `limit`, and so worth asking early.
    fn is_picky(&self) -> bool;

    fn offer(&mut self, row: usize, distance: Interval);
}

/// How many rows a search read at each level.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub heads: usize,
    pub necks: usize,
    pub bodies: usize,
    pub distances: usize,
}

impl Work {
    /// A rough total, in the time of one head.
    pub fn cost(self) -> f64 {
        (self.heads + 8 * self.necks + 64 * self.bodies + 1024 * self.distances) as f64
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(works: I) -> Self {
        works.fold(Self::default(), |a, b| Self {
            heads: a.heads + b.heads,
            necks: a.necks + b.necks,
            bodies: a.bodies + b.bodies,
            distances: a.distances + b.distances,
        })
    }
}

pub struct Search<'a> {
    space: &'a dyn Space,
    query: Noted<'a>,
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
}

impl<'a> Search<'a> {
    pub fn new(space: &'a dyn Space, query: Noted<'a>) -> Self {
        Self { space, query, probe: space.probe(query), placed: vec![], work: Work::default() }
    }

    /// Offers every row that the table's bounds cannot rule out.
    pub fn index(&mut self, table: &Table, words: &Words, mask: Option<&Mask>, collector: &mut dyn Collector) {
        let mut refiner = Refiner { probe: &mut *self.probe, table, words, collector, work: &mut self.work };
        let Some(levels) = &table.levels else { return refiner.by_floors(mask) };
        let known = self.placed.iter().position(|placed| Arc::ptr_eq(&placed.basis, &levels.basis));
        let index = known.unwrap_or_else(|| {
            self.placed.push(Placed::new(&levels.basis, self.space, self.query));
            self.placed.len() - 1
        });
        let mut walk = Walk::new(self.space, &self.placed[index], levels, mask, refiner);
        match levels.basis.norm() {
            Norm::Euclidean => dispatch!(simd::level(), simd => walk.run::<_, true>(simd)),
            Norm::Maximum => dispatch!(simd::level(), simd => walk.run::<_, false>(simd)),
        }
    }

    /// Compares the query with every row.
    pub fn scan(&mut self, table: &Table, words: &Words, mask: Option<&Mask>, collector: &mut dyn Collector) {
        Refiner { probe: &mut *self.probe, table, words, collector, work: &mut self.work }.scan(mask);
    }

    /// The reported distance to a row whose interval left it in doubt.
    pub fn distance(&mut self, item: Noted) -> f64 {
        self.probe.distance(item)
    }
}

impl Refiner<'_> {
    /// Compares the query with a row, unless `floor` already rules it out.
    #[inline]
    pub fn refine(&mut self, row: usize, floor: impl FnOnce(f64) -> bool) {
        let Some(limit) = self.collector.limit_for(row).filter(|&limit| !floor(limit)) else { return };
        self.work.distances += 1;
        let distance = self.probe.estimate(Noted { words: self.words.row(row), note: self.table.note(row) }, limit);
        if distance.low <= limit {
            self.collector.offer(row, distance);
        }
    }

    #[inline]
    pub fn prefetch(&self, row: usize) {
        let words = self.words.row(row);
        prefetch(&words[..words.len().min(1024)]);
        prefetch(self.table.note(row));
    }

    fn scan(&mut self, mask: Option<&Mask>) {
        match mask {
            None => (0..self.words.rows()).for_each(|row| self.refine(row, |_| false)),
            Some(mask) => self.table.allowed(mask).into_iter().for_each(|row| self.refine(row as usize, |_| false)),
        }
    }

    /// Without a basis, takes rows in rising order of the space's own cheap bound, if it has one.
    fn by_floors(&mut self, mask: Option<&Mask>) {
        let rows = mask.map_or_else(|| (0..self.words.rows() as u32).collect(), |mask| self.table.allowed(mask));
        let mut floor = |row: u32| {
            let item = Noted { words: self.words.row(row as usize), note: self.table.note(row as usize) };
            Some((self.probe.floor(item)?, row))
        };
        let Some(mut floors) = rows.into_iter().map(&mut floor).collect::<Option<Vec<_>>>() else {
            return self.scan(mask);
        };
        // Sorting a growing share at a time leaves the many rows that are never reached unsorted.
        let mut share = 4 * self.collector.wanted();
        while !floors.is_empty() {
            let count = share.min(floors.len());
            floors.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
            floors[..count].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            floors.drain(..count).for_each(|(floor, row)| self.refine(row as usize, |limit| floor > limit));
            let limit = self.collector.limit();
            floors.retain(|&(floor, _)| floor <= limit);
            share *= 4;
        }
    }
}
