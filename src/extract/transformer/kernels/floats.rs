//! Products of matrices in 32-bit floats.

use fearless_simd::{f32x16, prelude::*};

use super::{holds_tile, unrolled};
use crate::extract::transformer::matrix::{
    LANES, STRIP_VECTORS, STRIP_WIDTH, Span, TILE_ROWS, Tile,
};

/// Adds `left × right` to at least the first `columns` of `sums`. `right` has up to 64 rows.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, sums: &mut Tile, left: &Tile, right: &[Span], columns: usize) {
    let vectors = columns.div_ceil(LANES);
    if holds_tile::<S>() && vectors == STRIP_VECTORS {
        return add_part::<S, STRIP_VECTORS>(simd, sums, left, right, 0);
    }
    for vector in 0..vectors.min(STRIP_VECTORS) {
        add_part::<S, 1>(simd, sums, left, right, vector);
    }
}

#[inline(always)]
fn add_part<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &mut Tile,
    left: &Tile,
    right: &[Span],
    first: usize,
) {
    let mut part = [[f32x16::splat(simd, 0.0); VECTORS]; TILE_ROWS];
    unrolled!(for row in 0..TILE_ROWS {
        unrolled!(for vector in 0..VECTORS {
            part[row][vector] = sums[row].load(simd, first + vector);
        });
    });
    for (depth, span) in right[..right.len().min(STRIP_WIDTH)].iter().enumerate() {
        unrolled!(for row in 0..TILE_ROWS {
            let factor = f32x16::splat(simd, left[row].numbers()[depth]);
            unrolled!(for vector in 0..VECTORS {
                let sum = &mut part[row][vector];
                *sum = factor.mul_add(span.load(simd, first + vector), *sum);
            });
        });
    }
    unrolled!(for row in 0..TILE_ROWS {
        unrolled!(for vector in 0..VECTORS {
            sums[row].store(first + vector, part[row][vector]);
        });
    });
}
