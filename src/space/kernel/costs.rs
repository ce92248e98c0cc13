//! Searches in the cost matrix of a transportation problem.

use fearless_simd::{f64x8, prelude::*};

use super::cloud::{LANES, Lanes};

/// The least of `costs − prices`.
#[inline(always)]
pub fn least<S: Simd>(simd: S, costs: &[Lanes], prices: &[Lanes]) -> f64 {
    let mut least = f64x8::splat(simd, f64::INFINITY);
    for (costs, prices) in costs.iter().zip(prices) {
        least = least.min(f64x8::load_array_ref(simd, costs) - f64x8::load_array_ref(simd, prices));
    }
    least.reduce_min()
}

/// The first place where `costs − prices` is least.
#[inline(always)]
pub fn cheapest<S: Simd>(simd: S, costs: &[Lanes], prices: &[Lanes]) -> usize {
    let least = least(simd, costs, prices);
    for (group, (costs, prices)) in costs.iter().zip(prices).enumerate() {
        let found = (f64x8::load_array_ref(simd, costs) - f64x8::load_array_ref(simd, prices))
            .simd_eq(least)
            .to_bitmask();
        if found != 0 {
            return group * LANES + found.trailing_zeros() as usize;
        }
    }
    unreachable!("the least value is among the values")
}

/// For each column of one group, the least of `cost + toll` over all rows, and the row that has it.
#[inline(always)]
pub fn best_rows<S: Simd>(
    simd: S,
    costs: &[Lanes],
    groups: usize,
    group: usize,
    tolls: &[f64],
) -> (Lanes, Lanes) {
    let mut least = f64x8::splat(simd, f64::INFINITY);
    let (mut best, mut row) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (index, &toll) in tolls.iter().enumerate() {
        let offers = f64x8::load_array_ref(simd, &costs[index * groups + group]) + toll;
        best = offers.simd_lt(least).select(row, best);
        least = least.min(offers);
        row += 1.0;
    }
    (*least, *best)
}
