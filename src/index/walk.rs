//! The search loop over one table. Blocks are taken in bands, nearest first, and after each band
//! its most promising rows are compared, so that the far bands meet a limit that is already close
//! to the final one.

use std::sync::Arc;

use fearless_simd::{prelude::*, u16x32};

use super::Basis;
use super::blocks::{BLOCK, FRONT};
use super::grid::Code;
use super::kernel::{self, Pairs};
use super::plan::Costs;
use super::point::{Norm, Point};
use super::search::Refiner;
use super::shortlist::{LowerBound, Shortlist};
use super::table::{Levels, Mask, ones};
use crate::memory::prefetch;
use crate::space::Space;

/// The square given to a block that must not be read. Real squares are kept below it.
const NEVER: u16 = u16::MAX;
/// Covers the rounding of the few 32-bit operations that make a lower bound.
const SHRINK: f32 = 1.0 - 1e-5;
/// Each band reaches this many times more tiles of boxes than the last.
const BAND_GROWTH: usize = 6;
const BLOCKS_AHEAD: usize = 6;
const FULL_ROWS_AHEAD: usize = 6;
/// Fine codes are read once this many have been prefetched.
const FINE_ROWS_AHEAD: usize = 48;

/// A query in one basis.
pub struct Placed {
    pub basis: Arc<Basis>,
    pub point: Point,
    code: Code,
    pairs: Pairs,
}

impl Placed {
    pub fn new(basis: &Arc<Basis>, point: Point) -> Self {
        let code = basis.grid.encode(basis.norm(), &point.coordinates, point.error);
        Self { basis: basis.clone(), pairs: bytemuck::cast(code.coarse), point, code }
    }
}

pub struct TableWalk<'a> {
    space: &'a dyn Space,
    query: &'a Placed,
    levels: &'a Levels,
    mask: Option<&'a Mask>,
    refiner: Refiner<'a>,
    costs: Costs,
    allowances: Vec<f32>,
    /// Slots that passed the coarse level, with the square of the part that it shares with the fine
    /// level.
    past_coarse: Vec<(u32, u16)>,
    /// Slots that passed the fine level.
    past_fine: Vec<LowerBound>,
    /// Rows that passed the full level.
    past_full: Shortlist,
}

impl<'a> TableWalk<'a> {
    pub fn new(
        space: &'a dyn Space,
        query: &'a Placed,
        levels: &'a Levels,
        mask: Option<&'a Mask>,
        refiner: Refiner<'a>,
        costs: Costs,
    ) -> Self {
        let coordinates = &query.point.coordinates;
        let mut allowances = vec![0.0; coordinates.len()];
        if levels.basis.norm() == Norm::Euclidean {
            let tail = coordinates.len() - 1;
            let allowance = query.point.error.in_tail(coordinates[tail].into())
                + levels.errors.tail_square.sqrt();
            allowances[tail] = allowance as f32 / SHRINK;
        }
        let (past_coarse, past_fine, past_full) = Default::default();
        Self {
            space,
            query,
            levels,
            mask,
            refiner,
            costs,
            allowances,
            past_coarse,
            past_fine,
            past_full,
        }
    }

    /// Returns whether it finished. It stops when it finds that a scan would be quicker.
    #[inline(always)]
    pub fn run<S: Simd, const SUM: bool>(&mut self, simd: S) -> bool {
        let (squares, lowest) = self.measure_boxes::<S, SUM>(simd);
        let mut cuts = lowest.clone();
        let wanted = self.refiner.collector.wanted();
        let growth = if self.refiner.collector.has_group_limits() { 2 } else { BAND_GROWTH };
        let (mut from, mut rank, mut blocks) = (0, 1, vec![]);
        loop {
            let reach = self.coarse_reach();
            let to = if rank < cuts.len() {
                reach.min(*cuts.select_nth_unstable(rank).1)
            } else {
                reach
            };
            blocks.clear();
            for ((tile, squares), _) in
                squares.iter().zip(&lowest).filter(|(_, lowest)| **lowest <= to)
            {
                let squares = u16x32::load_array_ref(simd, squares);
                let inside = (squares.simd_ge(from) & squares.simd_le(to)).to_bitmask();
                blocks.extend(ones(inside as u32).map(|lane| (tile * BLOCK + lane) as u32));
            }
            self.refiner.work.coarse_blocks += blocks.len() * BLOCK;
            // Saturated squares pass when the limit is too far to count in grid steps.
            let most = if reach == NEVER - 1 { NEVER } else { reach };
            if most < NEVER {
                self.read_fronts::<S, SUM>(simd, &mut blocks, most);
            }
            if 2 * blocks.len() > self.levels.coarse_blocks.len()
                && self.prunes_too_little::<S, SUM>(simd, &mut blocks, most)
            {
                return false;
            }
            self.read_coarse::<S, SUM>(simd, &blocks, most);
            if to == reach {
                break;
            }
            if self.past_fine.len() + self.past_full.waiting() >= 2 * wanted {
                self.read_full::<S, SUM>(simd, 3 * wanted + 2);
                self.refine(wanted, f64::INFINITY);
            }
            (from, rank) = (to + 1, rank * growth);
        }
        let mut share = 3 * wanted + 2;
        while self.past_fine.len() + self.past_full.waiting() > 0 {
            let next = self.read_full::<S, SUM>(simd, share);
            self.refine(wanted, f64::INFINITY);
            self.refine(usize::MAX, next);
            if share == 3 * wanted + 2 {
                let limit = self.scaled(self.refiner.collector.limit());
                self.past_fine.retain(|lower_bound| lower_bound.bound() <= limit);
                let left = self.refiner.words.rows().saturating_sub(share).max(1);
                if self.scan_pays::<S, SUM>(simd, &self.past_fine, left) {
                    return false;
                }
            }
            share *= 4;
        }
        true
    }

    /// Hands over what is left after `run` has stopped early.
    pub fn give_up(mut self) -> Refiner<'a> {
        self.refiner.pass_over(self.past_full.taken());
        self.refiner
    }

    /// Takes a few blocks out of a band that holds most of the table, and sees how their rows fare.
    #[inline(always)]
    fn prunes_too_little<S: Simd, const SUM: bool>(
        &mut self,
        simd: S,
        blocks: &mut Vec<u32>,
        reach: u16,
    ) -> bool {
        if self.refiner.collector.limit().is_infinite() || blocks.len() < 4 {
            return false;
        }
        let count = (blocks.len() / 64).clamp(2, 8);
        let stride = blocks.len() / count;
        let sample: Vec<_> = (0..count)
            .rev()
            .map(|number| blocks.swap_remove(number * stride + stride / 2))
            .collect();
        let allowed =
            |block: &u32| self.mask.map_or(u32::MAX, |mask| mask.0[*block as usize]).count_ones();
        let (rows, before) = (sample.iter().map(allowed).sum::<u32>(), self.past_fine.len());
        self.read_coarse::<S, SUM>(simd, &sample, reach);
        self.scan_pays::<S, SUM>(simd, &self.past_fine[before..], rows as usize)
    }

    /// Whether a scan would be quicker, given the slots that reached the full level out of so many
    /// rows.
    #[inline(always)]
    fn scan_pays<S: Simd, const SUM: bool>(
        &self,
        simd: S,
        reached: &[LowerBound],
        rows: usize,
    ) -> bool {
        let reaching = reached.len() as f64 / rows as f64;
        if !self.costs.scan_pays(reaching, reaching) || self.refiner.collector.has_group_limits() {
            return false;
        }
        let (query, limit) =
            (&self.query.point.coordinates, self.scaled(self.refiner.collector.limit()));
        let (mut tried, mut passed) = (0.0, 0.0);
        for lower_bound in reached.iter().step_by(reached.len().div_ceil(16)) {
            let row = self.levels.row_of_slot[lower_bound.index()] as usize;
            let full = self.levels.full(row);
            passed += f64::from(
                kernel::full_distance::<S, SUM>(simd, query, &self.allowances, full)
                    <= limit as f32,
            );
            tried += 1.0;
        }
        limit.is_finite() && self.costs.scan_pays(reaching, reaching * passed / tried)
    }

    /// A limit in the basis's unit.
    #[inline(always)]
    fn scaled(&self, limit: f64) -> f64 {
        self.space.metric(limit) / self.levels.basis.unit()
    }

    /// The greatest square that a coarse code can have and still matter.
    fn coarse_reach(&self) -> u16 {
        let reach = self.scaled(self.refiner.collector.limit())
            + self.query.code.coarse_error
            + self.levels.errors.coarse;
        ((reach / self.levels.basis.grid.coarse.step).powi(2) + 1.0).min(f64::from(NEVER - 1))
            as u16
    }

    /// For each tile of boxes whose region is within reach: its number with the square to each box,
    /// and the lowest.
    #[inline(always)]
    fn measure_boxes<S: Simd, const SUM: bool>(
        &self,
        simd: S,
    ) -> (Vec<(usize, [u16; BLOCK])>, Vec<u16>) {
        let (boxes, blocks) = (&*self.levels.boxes, self.levels.coarse_blocks.len());
        let (reach, mut near) = (self.coarse_reach(), Vec::with_capacity(boxes.len()));
        for (number, corners) in self.levels.regions.iter().enumerate() {
            let squares =
                kernel::box_squares::<S, SUM>(simd, &self.query.pairs, corners).min(NEVER - 1);
            let tiles =
                ones(squares.simd_le(reach).to_bitmask() as u32).map(|lane| number * BLOCK + lane);
            near.extend(tiles.filter(|&tile| tile < boxes.len()));
        }
        let (mut all, mut lowest) =
            (Vec::with_capacity(near.len()), Vec::with_capacity(near.len()));
        for tile in near {
            let corners = &boxes[tile];
            let mut squares = kernel::box_squares::<S, SUM>(simd, &self.query.pairs, corners)
                .min(NEVER - 1)
                .to_array();
            if let Some(mask) = self.mask {
                for (square, &bits) in squares.iter_mut().zip(&mask.0[tile * BLOCK..]) {
                    *square = if bits == 0 { NEVER } else { *square };
                }
            }
            if let Some(spare) = squares.get_mut(blocks - tile * BLOCK..) {
                spare.fill(NEVER);
            }
            lowest.push(u16x32::load_array(simd, squares).reduce_min());
            all.push((tile, squares));
        }
        (all, lowest)
    }

    /// Keeps the blocks in which some row's front is within reach.
    #[inline(always)]
    fn read_fronts<S: Simd, const SUM: bool>(&self, simd: S, blocks: &mut Vec<u32>, reach: u16) {
        let (coarse_blocks, mut kept) = (&*self.levels.coarse_blocks, 0);
        for number in 0..blocks.len() {
            if let Some(&ahead) = blocks.get(number + BLOCKS_AHEAD) {
                prefetch(&coarse_blocks[ahead as usize][..FRONT]);
            }
            let block = blocks[number];
            let (_, squares) = kernel::coarse_squares::<S, SUM>(
                simd,
                &self.query.pairs,
                &coarse_blocks[block as usize][..FRONT],
            );
            blocks[kept] = block;
            kept += usize::from(squares.simd_le(reach).any_true());
        }
        blocks.truncate(kept);
    }

    #[inline(always)]
    fn read_coarse<S: Simd, const SUM: bool>(&mut self, simd: S, blocks: &[u32], reach: u16) {
        let (coarse_blocks, fine_rows) = (&*self.levels.coarse_blocks, &*self.levels.fine_rows);
        let has_group_limits = self.refiner.collector.has_group_limits();
        for (number, &block) in blocks.iter().enumerate() {
            if let Some(&ahead) = blocks.get(number + BLOCKS_AHEAD) {
                prefetch(&coarse_blocks[ahead as usize]);
            }
            let block = block as usize;
            let (shared, all) =
                kernel::coarse_squares::<S, SUM>(simd, &self.query.pairs, &coarse_blocks[block]);
            let near = all.simd_le(reach).to_bitmask() as u32
                & self.mask.map_or(u32::MAX, |mask| mask.0[block]);
            for lane in ones(near) {
                let slot = block * BLOCK + lane;
                if slot < fine_rows.len()
                    && (!has_group_limits || self.coarse_matters(slot, all[lane]))
                {
                    prefetch(&fine_rows[slot]);
                    self.past_coarse.push((slot as u32, shared[lane]));
                }
            }
            if self.past_coarse.len() >= 2 * FINE_ROWS_AHEAD {
                self.read_fine::<S, SUM>(simd, self.past_coarse.len() - FINE_ROWS_AHEAD);
            }
        }
        self.read_fine::<S, SUM>(simd, self.past_coarse.len());
    }

    fn coarse_matters(&self, slot: usize, square: u16) -> bool {
        let error = self.query.code.coarse_error + self.levels.errors.coarse;
        let lower_bound = f64::from(f32::from(square).sqrt() * SHRINK)
            * self.levels.basis.grid.coarse.step
            - error;
        self.matters(self.levels.row_of_slot[slot] as usize, lower_bound)
    }

    #[inline(always)]
    fn matters(&self, row: usize, lower_bound: f64) -> bool {
        self.refiner.collector.limit_for(row).is_some_and(|limit| lower_bound <= self.scaled(limit))
    }

    #[inline(always)]
    fn read_fine<S: Simd, const SUM: bool>(&mut self, simd: S, count: usize) {
        let (fine_rows, grid) = (&*self.levels.fine_rows, &self.levels.basis.grid);
        let (coarse_area, fine_area) =
            (grid.coarse.step.powi(2) as f32, grid.fine.step.powi(2) as f32);
        let error = (self.query.code.fine_error + self.levels.errors.fine) as f32 / SHRINK;
        let reach = ((self.scaled(self.refiner.collector.limit()) as f32 + error) / SHRINK).powi(2);
        self.refiner.work.fine_rows += count;
        for (slot, shared) in self.past_coarse.drain(..count) {
            let coarse = f32::from(shared) * coarse_area;
            let fine = kernel::fine_square::<S, SUM>(
                simd,
                &self.query.code.fine,
                &fine_rows[slot as usize],
            ) as f32;
            let square = if SUM { coarse + fine * fine_area } else { coarse.max(fine * fine_area) };
            if square <= reach {
                self.past_fine.push(LowerBound::new(square.sqrt() * SHRINK - error, slot as usize));
            }
        }
    }

    /// Reads the full level of the `share` most promising slots. Returns the lowest lower bound
    /// among the others.
    #[inline(always)]
    fn read_full<S: Simd, const SUM: bool>(&mut self, simd: S, share: usize) -> f64 {
        let limit = self.scaled(self.refiner.collector.limit());
        self.past_fine.retain(|lower_bound| lower_bound.bound() <= limit);
        let count = share.min(self.past_fine.len());
        let next = if count < self.past_fine.len() {
            self.past_fine.select_nth_unstable(count).1.bound()
        } else {
            limit
        };
        let row_of_slot = &*self.levels.row_of_slot;
        let mut rows: Vec<_> = self
            .past_fine
            .drain(..count)
            .map(|at| (row_of_slot[at.index()] as usize, at))
            .collect();
        rows.retain(|&(row, lower_bound)| self.matters(row, lower_bound.bound()));

        let (levels, query) = (self.levels, &self.query.point);
        let full = |row: usize| levels.full(row);
        let error = (query.error.length + self.levels.errors.length) as f32 / SHRINK;
        self.refiner.work.full_rows += rows.len();
        rows.iter().take(FULL_ROWS_AHEAD).for_each(|&(row, _)| prefetch(full(row)));
        for (number, &(row, _)) in rows.iter().enumerate() {
            if let Some(&(ahead, _)) = rows.get(number + FULL_ROWS_AHEAD) {
                prefetch(full(ahead));
            }
            let distance = kernel::full_distance::<S, SUM>(
                simd,
                &query.coordinates,
                &self.allowances,
                full(row),
            );
            let lower_bound = LowerBound::new(distance * SHRINK - error, row);
            if lower_bound.bound() <= limit {
                prefetch(&self.refiner.words.starts[row..=row]);
                self.past_full.push(lower_bound);
            }
        }
        next
    }

    fn refine(&mut self, count: usize, until: f64) {
        let (space, unit) = (self.space, self.levels.basis.unit());
        self.past_full.refine(&mut self.refiner, count, until, |limit| space.metric(limit) / unit);
    }
}
