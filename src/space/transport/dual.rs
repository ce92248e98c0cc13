//! Lower bounds on a transportation problem from its dual.
//!
//! Let each row charge a toll in place of having a limited supply. Then each column buys from its
//! cheapest row, and what the columns pay, less the tolls on the whole supply, is at most the
//! optimum whatever the tolls are.

use fearless_simd::{Level, Simd, dispatch};

use super::Problem;
use crate::space::ROUNDING;
use crate::space::kernel::cloud::LANES;
use crate::space::kernel::costs::best_rows;

/// Together they cost a fraction of one solution.
const ROUNDS: usize = 24;
/// Steps aim past the limit, since they fall short of their aim.
const OVERSHOOT: f64 = 1.03;
const MOMENTUM: f64 = 0.5;

#[derive(Default)]
pub struct Ascent {
    tolls: Vec<f64>,
    /// What is bought from each row beyond its supply, averaged over recent rounds.
    excess: Vec<f64>,
}

impl Ascent {
    /// Raises the tolls of rows in high demand until the bound exceeds `limit` or the rounds run
    /// out.
    pub fn bound(&mut self, level: Level, problem: &Problem, limit: f64) -> f64 {
        for list in [&mut self.tolls, &mut self.excess] {
            list.clear();
            list.resize(problem.supplies.len(), 0.0);
        }
        dispatch!(level, simd => self.climb(simd, problem, limit))
    }

    #[inline(always)]
    fn climb<S: Simd>(&mut self, simd: S, problem: &Problem, limit: f64) -> f64 {
        let surplus = problem.demands[problem.demands.len() - 1];
        let mut bound = 0.0;
        for _ in 0..ROUNDS {
            let (mut value, mut toll_size) = (-surplus * problem.greatest_cost, 0.0);
            for ((excess, toll), supply) in
                self.excess.iter_mut().zip(&self.tolls).zip(&problem.supplies)
            {
                *excess = *excess * MOMENTUM - supply;
                value -= toll * supply;
                toll_size += toll.abs();
            }
            for (group, demands) in problem.demands.chunks(LANES).enumerate() {
                let (prices, rows) =
                    best_rows(simd, &problem.costs, problem.groups, group, &self.tolls);
                for ((demand, price), row) in demands.iter().zip(prices).zip(rows) {
                    value += demand * price;
                    self.excess[row as u32 as usize] += demand;
                }
            }
            bound = value - ROUNDING * (1.0 + surplus) * (problem.greatest_cost + toll_size);
            let steepness: f64 = self.excess.iter().map(|excess| excess * excess).sum();
            if bound > limit || steepness < ROUNDING {
                break;
            }
            // Polyak's step: the one that would reach the aim if the dual were linear.
            let step = (OVERSHOOT * limit - value) / steepness;
            self.tolls
                .iter_mut()
                .zip(&self.excess)
                .for_each(|(toll, excess)| *toll += step * excess);
        }
        bound
    }
}
