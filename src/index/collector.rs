//! What a search reports to, and how much it had to read.

use crate::space::Interval;

/// Decides which rows matter. Limits never rise, and a row at exactly its limit still matters.
pub trait Collector {
    /// About how many rows it takes to bring the limit down.
    fn wanted(&self) -> usize;

    /// No row farther than this matters.
    fn limit(&self) -> f64;

    /// The same for one row, or `None` when it cannot matter at any distance. That holds for every
    /// row once the search has been cancelled.
    fn limit_for(&self, row: usize) -> Option<f64>;

    /// Whether `limit_for` is often far below `limit`, and so worth asking early.
    fn has_group_limits(&self) -> bool;

    /// Whether nobody waits for the result any more.
    fn is_cancelled(&self) -> bool {
        false
    }

    fn offer(&mut self, row: usize, distance: Interval);
}

/// How many rows a search read at each level.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub coarse_rows: usize,
    pub fine_rows: usize,
    pub full_rows: usize,
    pub distances: usize,
}

impl Work {
    /// A rough total, in the time of one coarse row.
    pub fn cost(self) -> f64 {
        (self.coarse_rows + 8 * self.fine_rows + 64 * self.full_rows + 1024 * self.distances) as f64
    }
}

impl std::iter::Sum for Work {
    fn sum<I: Iterator<Item = Self>>(works: I) -> Self {
        works.fold(Self::default(), |a, b| Self {
            coarse_rows: a.coarse_rows + b.coarse_rows,
            fine_rows: a.fine_rows + b.fine_rows,
            full_rows: a.full_rows + b.full_rows,
            distances: a.distances + b.distances,
        })
    }
}
