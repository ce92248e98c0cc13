//! Whether a table pays for one query, judged on a sample of its rows. Either answer gives the same
//! hits. Costs are in nanoseconds, like `Probe::effort`.

use super::point::Norm;
use super::search::Refiner;
use super::table::{Levels, Mask};

/// Reading a row out of storage order and keeping it in order of its bound.
const FULL_ROW: f64 = 200.0;
/// A distance to a pivot cannot be abandoned early, so it costs several times a usual comparison.
const PIVOT_EFFORTS: f64 = 8.0;
const SAMPLE: usize = 32;
/// What placing a query and walking a small projection table costs, with a limit at the start and
/// without.
const SHORT_WALK: [f64; 2] = [10_000.0, 50_000.0];

/// What a row costs without the table.
#[derive(Clone, Copy)]
pub struct Costs {
    comparison: f64,
    /// Its lower bound, where those rule out next to everything.
    lower_bound: Option<f64>,
}

impl Costs {
    /// Whether reading every row is quicker than a walk in which these shares of the rows reach the
    /// full level, and pass it. Both are taken at an early limit, so the second errs high.
    pub fn scan_pays(self, reaching: f64, passing: f64) -> bool {
        reaching * FULL_ROW + 0.9 * passing * self.comparison
            > self.lower_bound.unwrap_or(self.comparison)
    }
}

/// How far a search by lower bounds has come.
#[derive(Clone, Copy)]
pub struct RunProgress {
    /// The rows that the limit was found among.
    pub seen: usize,
    pub left: usize,
    pub count: usize,
}

impl Refiner<'_> {
    pub fn costs(&mut self, levels: &Levels, mask: Option<&Mask>) -> Costs {
        // In a Hilbert space, lower bounds come from a rounding of the whole item, and so are close
        // to the distance.
        let tight = levels.basis.norm() == Norm::Euclidean && self.probe.lower_bounds(&[], &mut []);
        let lower_bound =
            self.table.precomputed_len as f64 * if mask.is_some() { 0.5 } else { 0.25 };
        Costs { comparison: self.probe.effort() as f64, lower_bound: tight.then_some(lower_bound) }
    }

    pub fn too_few_to_walk(&self, costs: Costs, mask: Option<&Mask>) -> bool {
        let walk = SHORT_WALK[usize::from(self.collector.limit().is_infinite())];
        costs.lower_bound.is_some_and(|lower_bound| {
            mask.map_or(self.words.rows() as f64 * lower_bound < walk, |mask| {
                mask.allows_fewer((walk / lower_bound) as u32)
            })
        })
    }

    /// Whether the triangle table already rules out nearly every row, for a query at `point`.
    pub fn table_is_selective(&self, levels: &Levels, point: &[f32]) -> bool {
        let sample = (0..2 * SAMPLE).map(|number| number * self.words.rows() / (2 * SAMPLE));
        self.words.rows() > 0
            && sample.filter(|&row| self.is_near(levels, point, row)).nth(1).is_none()
    }

    fn is_near(&self, levels: &Levels, point: &[f32], row: usize) -> bool {
        let reach = (self.collector.limit() / levels.basis.unit()) as f32;
        levels
            .full(row)
            .iter()
            .zip(point)
            .fold(true, |near, (a, b)| near & ((a - b).abs() <= reach))
    }

    /// Whether a walk of the triangle table would be clearly quicker than going on by lower bounds.
    /// `sample` gives the row and lower bound at a share of the way through the current run. The
    /// last row offered stands in for the query, which would itself cost a distance to each pivot.
    pub fn walk_pays(
        &self,
        levels: &Levels,
        progress: RunProgress,
        sample: impl Fn(f64) -> (usize, f32),
    ) -> bool {
        let (effort, width, limit) =
            (self.probe.effort() as f64, levels.basis.width(), self.collector.limit());
        let (left, placing) = (progress.left as f64, width as f64 * PIVOT_EFFORTS * effort);
        if limit.is_infinite() || left * effort < 2.0 * placing {
            return false;
        }
        let (mut by_lower_bound, mut by_table, mut by_both) = (0, 0, 0);
        for (row, lower_bound) in (0..SAMPLE).map(|number| sample(number as f64 / SAMPLE as f64)) {
            let low = f64::from(lower_bound) <= limit;
            let near = self.is_near(levels, levels.full(self.last_offered), row);
            by_lower_bound += u32::from(low);
            by_table += u32::from(near);
            by_both += u32::from(low && near);
        }
        // The limit will go on falling. The share that passes a bound falls about as a power of the
        // share of hits.
        let rarity = |rows: usize| (rows as f64 / self.collector.wanted() as f64).ln().max(1.0);
        let share = |passed: u32| {
            let now = (f64::from(passed) + 0.5) / (SAMPLE as f64 + 0.5);
            now.powf(rarity(progress.count) / rarity(progress.seen))
        };
        let by_lower_bounds =
            left * (self.table.precomputed_len as f64 / 2.0 + share(by_lower_bound) * effort);
        let by_walk = placing + left * (1.0 + share(by_table) * FULL_ROW + share(by_both) * effort);
        by_walk < 0.7 * by_lower_bounds
    }
}
