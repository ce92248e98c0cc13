//! From what each level holds to a lower bound, with the margins that keep it exact.

use fearless_simd::{dispatch, prelude::*};

use super::basis::Basis;
use super::blocks::BLOCK;
use super::grid::{Code, FINE};
use super::kernel::{self, Pairs};
use super::levels::Levels;
use super::point::{Norm, Point};
use crate::index::method::{Bounds, Stage};
use crate::memory::prefetch;
use crate::space::{Space, simd};

/// Covers the rounding of the few 32-bit operations that make a lower bound.
const SHRINK: f32 = 1.0 - 1e-5;
/// Rows are fetched this many turns before they are read.
const AHEAD: usize = 12;

/// A query in one basis.
pub struct Placed {
    pub point: Point,
    code: Code,
    pub pairs: Pairs,
}

impl Placed {
    pub fn new(basis: &Basis, point: Point) -> Self {
        let code = basis.grid.encode(basis.norm(), &point.coordinates, point.error);
        Self { pairs: bytemuck::cast(code.coarse), point, code }
    }
}

/// Measures one query against one table. Bounds are in the basis's unit, and `SUM` picks the
/// Euclidean norm over the maximum.
pub struct Gauge<'a> {
    pub query: &'a Placed,
    pub levels: &'a Levels,
    pub coarse_error: f64,
    fine_error: f32,
    full_error: f32,
    /// The square of a step of each grid.
    coarse_area: f32,
    fine_area: f32,
    /// By how much each coordinate's gap is lessened.
    allowances: Vec<f32>,
}

impl<'a> Gauge<'a> {
    pub fn new(query: &'a Placed, levels: &'a Levels) -> Self {
        let Point { coordinates, error } = &query.point;
        let mut allowances = vec![0.0; coordinates.len()];
        if levels.basis.norm() == Norm::Euclidean {
            let tail = coordinates.len() - 1;
            let in_query = error.in_tail(coordinates[tail].into());
            allowances[tail] = (in_query + levels.errors.tail_square.sqrt()) as f32 / SHRINK;
        }
        let grid = &levels.basis.grid;
        Self {
            query,
            levels,
            coarse_error: query.code.coarse_error + levels.errors.coarse,
            fine_error: (query.code.fine_error + levels.errors.fine) as f32 / SHRINK,
            full_error: (error.length + levels.errors.length) as f32 / SHRINK,
            coarse_area: grid.coarse.step.powi(2) as f32,
            fine_area: grid.fine.step.powi(2) as f32,
            allowances,
        }
    }

    #[inline(always)]
    pub fn coarse_bound(&self, square: u16) -> f64 {
        let steps = f32::from(square).sqrt() * SHRINK;
        f64::from(steps) * self.levels.basis.grid.coarse.step - self.coarse_error
    }

    /// `shared` is the square of the part that the coarse level shares with the fine one.
    #[inline(always)]
    pub fn fine_square<S: Simd, const SUM: bool>(
        &self,
        simd: S,
        shared: u16,
        row: &[i8; FINE],
    ) -> f32 {
        let coarse = f32::from(shared) * self.coarse_area;
        let fine = kernel::fine_square::<S, SUM>(simd, &self.query.code.fine, row) as f32;
        if SUM { coarse + fine * self.fine_area } else { coarse.max(fine * self.fine_area) }
    }

    #[inline(always)]
    pub fn fine_bound(&self, square: f32) -> f32 {
        square.sqrt() * SHRINK - self.fine_error
    }

    /// The greatest fine square whose bound is within `limit`.
    #[inline(always)]
    pub fn fine_reach(&self, limit: f64) -> f32 {
        ((limit as f32 + self.fine_error) / SHRINK).powi(2)
    }

    #[inline(always)]
    pub fn full_bound<S: Simd, const SUM: bool>(&self, simd: S, row: usize) -> f32 {
        let query = &self.query.point.coordinates;
        let point = self.levels.full(row);
        let distance = kernel::full_distance::<S, SUM>(simd, query, &self.allowances, point);
        distance * SHRINK - self.full_error
    }
}

/// The bounds of whichever rows are asked for, as reported distances.
pub struct RowBounds<'a> {
    space: &'a dyn Space,
    gauge: Gauge<'a>,
    /// For each slot, the square that the coarse level hands to the fine one.
    shared: Vec<u16>,
}

impl<'a> RowBounds<'a> {
    pub fn new(space: &'a dyn Space, gauge: Gauge<'a>) -> Self {
        Self { space, gauge, shared: vec![] }
    }

    #[inline(always)]
    fn read_coarse<S: Simd, const SUM: bool>(&mut self, simd: S, bounds: &mut [f32]) {
        let Gauge { query, levels, coarse_error, .. } = self.gauge;
        let step = levels.basis.grid.coarse.step as f32 * SHRINK;
        let error = coarse_error as f32 / SHRINK;
        self.shared.reserve(levels.coarse_blocks.len() * BLOCK);
        for (block, rows) in levels.coarse_blocks.iter().zip(levels.row_of_slot.chunks(BLOCK)) {
            let (shared, all) = kernel::coarse_squares::<S, SUM>(simd, &query.pairs, block);
            self.shared.extend_from_slice(&shared.to_array());
            let mut lanes = [0.0; BLOCK];
            for (lane, square) in lanes.iter_mut().zip(all.to_array()) {
                *lane = f32::from(square).sqrt() * step - error;
            }
            for (&row, lane) in rows.iter().zip(lanes) {
                bounds[row as usize] = lane;
            }
        }
    }

    #[inline(always)]
    fn read<S: Simd, const SUM: bool>(&self, simd: S, stage: Stage, rows: &[u32], out: &mut [f32]) {
        let gauge = &self.gauge;
        let slots = gauge.levels.slot_of_row();
        let fine_rows = &*gauge.levels.fine_rows;
        for (turn, (&row, out)) in rows.iter().zip(out).enumerate() {
            let ahead = *rows.get(turn + AHEAD).unwrap_or(&row) as usize;
            *out = match stage {
                Stage::Fine => {
                    prefetch(&fine_rows[slots[ahead] as usize]);
                    let slot = slots[row as usize] as usize;
                    let shared = self.shared[slot];
                    gauge.fine_bound(gauge.fine_square::<S, SUM>(simd, shared, &fine_rows[slot]))
                }
                Stage::Full => {
                    prefetch(gauge.levels.full(ahead));
                    gauge.full_bound::<S, SUM>(simd, row as usize)
                }
            };
        }
    }

    fn to_distances(&self, bounds: &mut [f32]) {
        let unit = (self.gauge.levels.basis.unit() as f32).next_down().max(0.0) * SHRINK;
        for bound in bounds.iter_mut() {
            let scaled = *bound * unit;
            // NaN becomes 0.
            *bound = if scaled > 0.0 { scaled.min(f32::MAX) } else { 0.0 };
        }
        self.space.bounds_from_metric(bounds);
    }
}

impl Bounds for RowBounds<'_> {
    fn coarse(&mut self, bounds: &mut [f32]) {
        let level = simd::level();
        match self.gauge.levels.basis.norm() {
            Norm::Euclidean => dispatch!(level, simd => self.read_coarse::<_, true>(simd, bounds)),
            Norm::Maximum => dispatch!(level, simd => self.read_coarse::<_, false>(simd, bounds)),
        }
        self.to_distances(bounds);
    }

    fn tighten(&mut self, stage: Stage, rows: &[u32], bounds: &mut [f32]) {
        let level = simd::level();
        match self.gauge.levels.basis.norm() {
            Norm::Euclidean => {
                dispatch!(level, simd => self.read::<_, true>(simd, stage, rows, bounds))
            }
            Norm::Maximum => {
                dispatch!(level, simd => self.read::<_, false>(simd, stage, rows, bounds))
            }
        }
        self.to_distances(bounds);
    }
}
