//! The two transportation distances. `emd` moves the lighter total weight and divides the work by
//! it. `ptd` first divides each signature by its own total, which makes it a metric.

mod dual;
mod profile;
mod simplex;

use std::sync::Arc;

use super::ground::GroundSettings;
use super::kernel::cloud::{Cloud, LANES, Lanes};
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space, signature, simd};
use crate::error::Result;
use dual::Ascent;
use profile::Profile;
use simplex::Simplex;

pub fn emd(settings: &mut GroundSettings) -> Result<Arc<dyn Space>> {
    Ok(Arc::new(Transport { ground: settings.complete()?, proportional: false }))
}

pub fn ptd(settings: &mut GroundSettings) -> Result<Arc<dyn Space>> {
    Ok(Arc::new(Transport { ground: settings.complete()?, proportional: true }))
}

/// What is precomputed is a `Profile`.
struct Transport {
    ground: GroundSettings,
    proportional: bool,
}

impl Space for Transport {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        signature::pack(descriptor, self.ground.dims)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        signature::unpack(words, self.ground.dims)
    }

    fn geometry(&self) -> Geometry<'_> {
        if self.proportional { Geometry::Metric } else { Geometry::Neither }
    }

    fn precomputed_len(&self) -> usize {
        profile::len(self.ground.dims)
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        let (weights, points) = self.ground.split(words);
        profile::write(weights, points, precomputed);
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let cloud = Cloud::new(simd::level(), self.ground.split(query.words).1);
        let (problem, ascent, simplex) = Default::default();
        Box::new(TransportProbe { space: self, query, cloud, problem, ascent, simplex })
    }
}

/// Rows supply what columns demand, in shares of the weight to be moved. A last column takes the
/// surplus for free.
#[derive(Default)]
struct Problem {
    supplies: Vec<f64>,
    demands: Vec<f64>,
    /// `groups` tiles for each row.
    costs: Vec<Lanes>,
    groups: usize,
    greatest_cost: f64,
}

impl Problem {
    fn row(&self, row: usize) -> &[Lanes] {
        &self.costs[row * self.groups..][..self.groups]
    }

    fn cost(&self, row: usize, column: usize) -> f64 {
        self.costs[row * self.groups + column / LANES][column % LANES]
    }
}

struct TransportProbe<'a> {
    space: &'a Transport,
    query: Operand<'a>,
    cloud: Cloud,
    problem: Problem,
    ascent: Ascent,
    simplex: Simplex,
}

impl<'a> TransportProbe<'a> {
    /// Sets up the problem, and returns the signatures of its rows and columns. Their order does
    /// not depend on which is the query, so the distance is symmetric to the bit.
    fn pose<'b>(&mut self, item: Operand<'b>) -> [&'b [u32]; 2]
    where
        'a: 'b,
    {
        let total = |side: Operand| Profile(side.precomputed).total();
        let query_supplies = (total(self.query), self.query.words) > (total(item), item.words);
        let (heavy, light) = if query_supplies { (self.query, item) } else { (item, self.query) };
        let ((supplies, rows), (demands, columns)) =
            (self.space.ground.split(heavy.words), self.space.ground.split(light.words));
        let unit = total(if self.space.proportional { heavy } else { light });

        let problem = &mut self.problem;
        problem.supplies.clear();
        // No row can send more than the whole demand, so a cap above that changes nothing and keeps
        // sums small.
        problem.supplies.extend(supplies.iter().map(|&weight| (f64::from(weight) / unit).min(1.5)));
        problem.demands.clear();
        problem.demands.extend(demands.iter().map(|&weight| f64::from(weight) / total(light)));
        problem.demands.push((problem.supplies.iter().sum::<f64>() - 1.0).max(0.0));
        self.cloud.refill(columns);
        problem.groups = self.cloud.groups();
        problem.greatest_cost = self.cloud.distances(rows, &mut problem.costs);
        // Any constant would do for the last column. A high one keeps the greedy start from filling
        // it first.
        for row in problem.costs.chunks_exact_mut(problem.groups) {
            row.as_flattened_mut()[columns.count] = problem.greatest_cost;
        }
        [heavy.words, light.words]
    }

    fn solve(&mut self, sides: [&[u32]; 2]) -> f64 {
        if sides[0] == sides[1] || self.problem.greatest_cost == 0.0 {
            return 0.0;
        }
        let [rows, columns] = sides.map(|words| self.space.ground.split(words).1);
        self.simplex.solve(simd::level(), &mut self.problem);
        // The solver rounds its costs, so the few that are used are computed again.
        let cost = |row, column| {
            rows.point(row).zip(columns.point(column)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>()
        };
        let flows = self.simplex.flows().filter(|&(_, column, _)| column < columns.count);
        flows.fold(0.0, |work, (row, column, flow)| work + flow * cost(row, column).sqrt())
    }
}

impl Probe for TransportProbe<'_> {
    fn effort(&self) -> usize {
        500 + 8 * self.space.ground.split(self.query.words).0.len().pow(2)
    }

    fn distance(&mut self, item: Operand) -> f64 {
        let sides = self.pose(item);
        self.solve(sides)
    }

    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        Interval::above(self.lower_bound(item), limit).unwrap_or_else(|| {
            let sides = self.pose(item);
            let low =
                limit.is_finite().then(|| self.ascent.bound(simd::level(), &self.problem, limit));
            Interval::above(low, limit).unwrap_or_else(|| Interval::exact(self.solve(sides)))
        })
    }

    fn lower_bound(&mut self, item: Operand) -> Option<f64> {
        Some(Profile(self.query.precomputed).bound(
            Profile(item.precomputed),
            self.space.ground.dims,
            self.space.proportional,
        ))
    }
}
