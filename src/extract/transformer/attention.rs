//! Scaled dot-product attention, in floats. Each strip is a head.

use std::f32::consts::LOG2_E;

use bytemuck::Zeroable;
use fearless_simd::{dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::kernels::curves::exp2;
use super::kernels::floats::add_product;
use super::matrix::{LANES, Matrix, STRIP_VECTORS, STRIP_WIDTH, Span, TILE_ROWS, Tile};
use crate::space::simd::level;

/// `queries` starts with the queries, and `context` ends with the keys and then the values. So one
/// matrix that holds all three can be given as both.
pub fn attend(queries: &Matrix, context: &Matrix, output: &mut Matrix) {
    let heads = output.strip_count();
    let first_key = context.strip_count() - 2 * heads;
    let rows = |strip| &context.strip(strip).as_flattened()[..context.rows()];
    output.par_strips_mut().enumerate().for_each(|(head, output)| {
        let keys = rows(first_key + head);
        let values = rows(first_key + heads + head);
        dispatch!(level(), simd => attend_head(simd, queries.strip(head), keys, values, output));
    });
}

#[inline(always)]
fn attend_head<S: Simd>(
    simd: S,
    queries: &[Tile],
    keys: &[Span],
    values: &[Span],
    output: &mut [Tile],
) {
    let keys = transposed(simd, keys);
    let mut scores = vec![Tile::zeroed(); keys.len()];
    for (queries, output) in queries.iter().zip(output) {
        for ((scores, keys), values) in scores.iter_mut().zip(&keys).zip(values.chunks(STRIP_WIDTH))
        {
            *scores = Tile::zeroed();
            add_product(simd, scores, queries, keys, values.len());
        }
        let totals = exponentiate(simd, &mut scores, values.len());
        *output = Tile::zeroed();
        for (weights, values) in scores.iter().zip(values.chunks(STRIP_WIDTH)) {
            add_product(simd, output, weights, values, STRIP_WIDTH);
        }
        for (output, total) in output.iter_mut().zip(totals) {
            for vector in 0..STRIP_VECTORS {
                output.store(vector, output.load(simd, vector) * total.recip());
            }
        }
    }
}

/// Squares of 64 rows each, turned so that a row becomes a column.
#[inline(always)]
fn transposed<S: Simd>(simd: S, rows: &[Span]) -> Vec<[Span; STRIP_WIDTH]> {
    let mut squares = vec![[Span::ZERO; STRIP_WIDTH]; rows.len().div_ceil(STRIP_WIDTH)];
    for (group, rows) in rows.chunks(LANES).enumerate() {
        let square = &mut squares[group / STRIP_VECTORS];
        for (vector, columns) in square.chunks_exact_mut(LANES).enumerate() {
            let mut block = [f32x16::splat(simd, 0.0); LANES];
            for (numbers, row) in block.iter_mut().zip(rows) {
                *numbers = row.load(simd, vector);
            }
            // Four perfect shuffles transpose 16 × 16 numbers.
            for _ in 0..LANES.ilog2() {
                let before = block;
                for (at, [low, high]) in block.as_chunks_mut().0.iter_mut().enumerate() {
                    (*low, *high) = before[at].interleave(before[LANES / 2 + at]);
                }
            }
            for (column, numbers) in columns.iter_mut().zip(block) {
                column.store(group % STRIP_VECTORS, numbers);
            }
        }
    }
    squares
}

/// Softmax over the first `keys` columns, but for the division: it returns each row's sum.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, scores: &mut [Tile], keys: usize) -> [f32; TILE_ROWS] {
    let scale = LOG2_E / (STRIP_WIDTH as f32).sqrt();
    let vectors = keys.div_ceil(LANES);
    let last_keys = keys - (scores.len() - 1) * STRIP_WIDTH;
    for span in scores.last_mut().expect("there is a key") {
        span.numbers_mut()[last_keys..last_keys.next_multiple_of(LANES)].fill(f32::MIN);
    }
    let mut highest = [f32x16::splat(simd, f32::MIN); TILE_ROWS];
    for at in 0..vectors {
        let tile = &scores[at / STRIP_VECTORS];
        for row in 0..TILE_ROWS {
            highest[row] = highest[row].max(tile[row].load(simd, at % STRIP_VECTORS));
        }
    }
    for highest in &mut highest {
        *highest = f32x16::splat(simd, highest.reduce_max());
    }
    let mut sums = [f32x16::splat(simd, 0.0); TILE_ROWS];
    for at in 0..vectors {
        let tile = &mut scores[at / STRIP_VECTORS];
        for row in 0..TILE_ROWS {
            let score = tile[row].load(simd, at % STRIP_VECTORS);
            let weight = exp2(simd, (score - highest[row]) * scale);
            sums[row] += weight;
            tile[row].store(at % STRIP_VECTORS, weight);
        }
    }
    let mut totals = [0.0; TILE_ROWS];
    for row in 0..TILE_ROWS {
        totals[row] = sums[row].reduce_sum();
    }
    totals
}
