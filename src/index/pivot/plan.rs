//! Whether a table pays for one query, judged on a sample of its rows. Either answer gives the same
//! hits. Costs are in nanoseconds, like `Probe::effort`.

use super::levels::Levels;
use super::point::{Norm, Point};
use crate::index::lower_bounds::Run;
use crate::index::mask::Mask;
use crate::index::refiner::Refiner;

/// Reading a row out of storage order and keeping it in order of its bound.
const FULL_ROW: f64 = 200.0;
/// A distance to a pivot cannot be abandoned early, so it costs several times a usual comparison.
const PIVOT_EFFORTS: f64 = 8.0;
const SAMPLE: usize = 32;
/// What placing a query and walking a small projection table costs, when it starts with a limit.
const SHORT_WALK_WITH_LIMIT: f64 = 10_000.0;
const SHORT_WALK: f64 = 50_000.0;
/// A change of plan must cut the cost to this share, since the estimates are rough.
const CLEARLY_QUICKER: f64 = 0.7;

/// What a row costs without the table.
#[derive(Clone, Copy)]
pub struct Costs {
    comparison: f64,
    /// Its lower bound, where those rule out next to everything.
    lower_bound: Option<f64>,
}

impl Costs {
    pub fn new(refiner: &mut Refiner, norm: Norm, is_masked: bool) -> Self {
        // In a Hilbert space, lower bounds come from a rounding of the whole item, and so are close
        // to the distance.
        let are_tight = norm == Norm::Euclidean && refiner.has_batched_bounds();
        // Under a mask, the rows are first gathered.
        let per_number = if is_masked { 0.5 } else { 0.25 };
        let lower_bound = refiner.column.precomputed_len as f64 * per_number;
        Self {
            comparison: refiner.probe.effort() as f64,
            lower_bound: are_tight.then_some(lower_bound),
        }
    }

    /// Whether reading every row is quicker than a walk in which these shares of the rows reach the
    /// full level, and pass it. Both are taken at an early limit, so the second errs high.
    pub fn scan_pays(self, reaching: f64, passing: f64) -> bool {
        let by_walk = reaching * FULL_ROW + 0.9 * passing * self.comparison;
        by_walk > self.lower_bound.unwrap_or(self.comparison)
    }

    pub fn too_few_to_walk(self, rows: usize, mask: Option<&Mask>, limit: f64) -> bool {
        let Some(lower_bound) = self.lower_bound else { return false };
        let walk = if limit.is_finite() { SHORT_WALK_WITH_LIMIT } else { SHORT_WALK };
        let break_even = walk / lower_bound;
        match mask {
            Some(mask) => mask.allows_fewer(break_even as u32),
            None => (rows as f64) < break_even,
        }
    }
}

/// Whether the triangle table already rules out nearly every row, for a query at `point`.
pub fn is_selective(refiner: &Refiner, levels: &Levels, point: &Point) -> bool {
    let rows = refiner.column.rows();
    let limit = refiner.collector.limit();
    let sample = (0..2 * SAMPLE).map(|number| number * rows / (2 * SAMPLE));
    let mut near = sample.filter(|&row| is_near(levels, &point.coordinates, row, limit));
    rows > 0 && near.nth(1).is_none()
}

fn is_near(levels: &Levels, point: &[f32], row: usize, limit: f64) -> bool {
    let reach = (limit / levels.basis.unit()) as f32;
    levels.full(row).iter().zip(point).fold(true, |near, (a, b)| near & ((a - b).abs() <= reach))
}

/// Whether a walk of the triangle table would be clearly quicker than going on by lower bounds. The
/// last row offered stands in for the query, which would itself cost a distance to each pivot.
pub fn walk_pays(refiner: &Refiner, levels: &Levels, run: Run) -> bool {
    let limit = refiner.collector.limit();
    let outlook = Outlook {
        effort: refiner.probe.effort() as f64,
        lower_bound: refiner.column.precomputed_len as f64 / 2.0,
        pivots: levels.basis.width(),
        wanted: refiner.collector.wanted(),
        seen: run.seen,
        left: run.left,
        count: run.count,
    };
    if limit.is_infinite() || !outlook.is_worth_sampling() {
        return false;
    }
    let stand_in = levels.full(refiner.last_offered);
    let mut passing = Passing::default();
    for place in (0..SAMPLE).map(|number| number * run.bounds.len() / SAMPLE) {
        let is_low = f64::from(run.bounds[place]) <= limit;
        let is_near = is_near(levels, stand_in, (run.row)(place), limit);
        passing.lower_bound += u32::from(is_low);
        passing.table += u32::from(is_near);
        passing.both += u32::from(is_low && is_near);
    }
    outlook.walk_pays(passing)
}

/// What is left of a search by lower bounds, and what its steps cost.
#[derive(Clone, Copy)]
struct Outlook {
    effort: f64,
    lower_bound: f64,
    pivots: usize,
    wanted: usize,
    seen: usize,
    left: usize,
    count: usize,
}

/// How many of the sampled rows each bound lets through.
#[derive(Default)]
struct Passing {
    lower_bound: u32,
    table: u32,
    both: u32,
}

impl Outlook {
    fn placing(self) -> f64 {
        self.pivots as f64 * PIVOT_EFFORTS * self.effort
    }

    fn is_worth_sampling(self) -> bool {
        self.left as f64 * self.effort >= 2.0 * self.placing()
    }

    fn walk_pays(self, passing: Passing) -> bool {
        let row_by_bounds = self.lower_bound + self.share(passing.lower_bound) * self.effort;
        let row_by_walk =
            1.0 + self.share(passing.table) * FULL_ROW + self.share(passing.both) * self.effort;
        let left = self.left as f64;
        self.placing() + left * row_by_walk < CLEARLY_QUICKER * left * row_by_bounds
    }

    /// The limit will go on falling. The share that passes a bound falls about as a power of the
    /// share of hits.
    fn share(self, passed: u32) -> f64 {
        let rarity = |rows: usize| (rows as f64 / self.wanted as f64).ln().max(1.0);
        let now = (f64::from(passed) + 0.5) / (SAMPLE as f64 + 0.5);
        now.powf(rarity(self.count) / rarity(self.seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIGNATURES: Costs = Costs { comparison: 700.0, lower_bound: None };
    const VECTORS: Costs = Costs { comparison: 100.0, lower_bound: Some(10.0) };
    const LONG_SEARCH: Outlook = Outlook {
        effort: 2000.0,
        lower_bound: 1.0,
        pivots: 32,
        wanted: 10,
        seen: 100_000,
        left: 100_000,
        count: 100_000,
    };

    #[test]
    fn a_scan_pays_only_when_the_table_lets_most_of_its_cost_through() {
        assert!(!SIGNATURES.scan_pays(0.5, 0.5));
        assert!(!SIGNATURES.scan_pays(1.0, 0.1));
        assert!(SIGNATURES.scan_pays(1.0, 0.9));
        assert!(!VECTORS.scan_pays(0.01, 0.01));
        assert!(VECTORS.scan_pays(0.1, 0.0));
    }

    #[test]
    fn few_rows_with_tight_bounds_are_not_walked() {
        assert!(VECTORS.too_few_to_walk(4999, None, f64::INFINITY));
        assert!(!VECTORS.too_few_to_walk(5000, None, f64::INFINITY));
        assert!(!VECTORS.too_few_to_walk(1000, None, 1.0));
        assert!(!SIGNATURES.too_few_to_walk(10, None, f64::INFINITY));
    }

    #[test]
    fn under_a_mask_only_the_allowed_rows_count() {
        let every = |step| Mask::new(100_000, |slot| slot % step == 0);
        assert!(VECTORS.too_few_to_walk(100_000, Some(&every(100)), f64::INFINITY));
        assert!(!VECTORS.too_few_to_walk(100_000, Some(&every(10)), f64::INFINITY));
    }

    #[test]
    fn the_walk_takes_over_where_the_table_prunes_and_the_lower_bounds_do_not() {
        assert!(LONG_SEARCH.walk_pays(Passing { lower_bound: 30, table: 1, both: 1 }));
        assert!(!LONG_SEARCH.walk_pays(Passing { lower_bound: 30, table: 30, both: 28 }));
        assert!(!LONG_SEARCH.walk_pays(Passing { lower_bound: 0, table: 0, both: 0 }));
    }

    #[test]
    fn a_search_that_is_nearly_over_does_not_pay_for_the_pivots() {
        assert!(LONG_SEARCH.is_worth_sampling());
        assert!(!Outlook { left: 500, ..LONG_SEARCH }.is_worth_sampling());
    }
}
