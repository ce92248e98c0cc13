//! The search loop over one table. Blocks are taken in bands, nearest first, and after each band
//! its most promising rows are compared, so that the far bands meet a limit that is already close
//! to the final one.

use fearless_simd::{prelude::*, u16x32};

use super::blocks::{BLOCK, FRONT};
use super::gauge::Gauge;
use super::kernel;
use super::levels::Levels;
use super::plan::Costs;
use super::shortlist::{LowerBound, Shortlist};
use crate::index::mask::{Mask, SLOTS, ones};
use crate::index::refiner::Refiner;
use crate::memory::prefetch;

const _: () = assert!(BLOCK == SLOTS, "one word of a mask covers one block");

/// The square given to a block that must not be read. Real squares are kept below it.
const NEVER: u16 = u16::MAX;
/// Each band reaches this many times more tiles of boxes than the last.
const BAND_GROWTH: usize = 6;
/// The same where each group has a limit of its own, which more bands bring down sooner.
const GROUPED_BAND_GROWTH: usize = 2;
/// After the last band, each round reads this many times more full rows than the one before.
const SHARE_GROWTH: usize = 4;
/// The full rows that are tried to judge whether a scan would be quicker.
const TRIED_ROWS: usize = 16;
const BLOCKS_AHEAD: usize = 6;
const FULL_ROWS_AHEAD: usize = 6;
/// Fine rows are read once this many have been prefetched.
const FINE_ROWS_AHEAD: usize = 48;

pub struct TableWalk<'a, 'r> {
    gauge: Gauge<'a>,
    levels: &'a Levels,
    mask: Option<&'a Mask>,
    refiner: Refiner<'r>,
    costs: Costs,
    past_coarse: Vec<PastCoarse>,
    /// Slots that passed the fine level.
    past_fine: Vec<LowerBound>,
    /// Rows that passed the full level.
    past_full: Shortlist,
}

/// A slot that passed the coarse level.
struct PastCoarse {
    slot: u32,
    /// The square of the part that the coarse level shares with the fine one.
    shared: u16,
}

/// The squares from the query to the boxes of one region.
struct Region {
    number: usize,
    squares: [u16; BLOCK],
    lowest: u16,
}

impl<'a, 'r> TableWalk<'a, 'r> {
    pub fn new(
        gauge: Gauge<'a>,
        mask: Option<&'a Mask>,
        refiner: Refiner<'r>,
        costs: Costs,
    ) -> Self {
        Self {
            levels: gauge.levels,
            gauge,
            mask,
            refiner,
            costs,
            past_coarse: vec![],
            past_fine: vec![],
            past_full: Shortlist::default(),
        }
    }

    /// Returns whether it finished. It stops when it finds that a scan would be quicker.
    #[inline(always)]
    pub fn run<S: Simd, const SUM: bool>(&mut self, simd: S) -> bool {
        self.read_bands::<S, SUM>(simd) && self.settle_the_rest::<S, SUM>(simd)
    }

    /// Hands over what is left after `run` has stopped early.
    pub fn give_up(mut self) -> Refiner<'r> {
        self.refiner.pass_over(self.past_full.taken());
        self.refiner
    }

    #[inline(always)]
    fn read_bands<S: Simd, const SUM: bool>(&mut self, simd: S) -> bool {
        let regions = self.measure_boxes::<S, SUM>(simd);
        let mut cuts: Vec<u16> = regions.iter().map(|region| region.lowest).collect();
        let wanted = self.refiner.collector.wanted();
        let is_grouped = self.refiner.collector.has_group_limits();
        let growth = if is_grouped { GROUPED_BAND_GROWTH } else { BAND_GROWTH };
        let mut blocks = vec![];
        let mut from = 0;
        let mut rank = 1;
        loop {
            let reach = self.coarse_reach();
            let cut = if rank < cuts.len() { *cuts.select_nth_unstable(rank).1 } else { NEVER };
            let to = reach.min(cut);
            blocks.clear();
            for region in regions.iter().filter(|region| region.lowest <= to) {
                let squares = u16x32::load_array_ref(simd, &region.squares);
                let inside = (squares.simd_ge(from) & squares.simd_le(to)).to_bitmask() as u32;
                blocks.extend(ones(inside).map(|lane| (region.number * BLOCK + lane) as u32));
            }
            self.refiner.work.coarse_rows += blocks.len() * BLOCK;
            // Saturated squares pass when the limit is too far to count in grid steps.
            let most = if reach == NEVER - 1 { NEVER } else { reach };
            if most < NEVER {
                self.read_fronts::<S, SUM>(simd, &mut blocks, most);
            }
            let holds_most_blocks = 2 * blocks.len() > self.levels.coarse_blocks.len();
            if holds_most_blocks && self.prunes_too_little::<S, SUM>(simd, &mut blocks, most) {
                return false;
            }
            self.read_coarse::<S, SUM>(simd, &blocks, most);
            if to == reach {
                return true;
            }
            if self.candidates() >= 2 * wanted {
                self.read_full::<S, SUM>(simd, first_share(wanted));
                self.refine(wanted, f64::INFINITY);
            }
            from = to + 1;
            rank *= growth;
        }
    }

    /// Takes what has passed the fine level, in growing shares.
    #[inline(always)]
    fn settle_the_rest<S: Simd, const SUM: bool>(&mut self, simd: S) -> bool {
        let wanted = self.refiner.collector.wanted();
        let mut share = first_share(wanted);
        while self.candidates() > 0 {
            let next = self.read_full::<S, SUM>(simd, share);
            self.refine(wanted, f64::INFINITY);
            self.refine(usize::MAX, next);
            if share == first_share(wanted) {
                let limit = self.limit();
                self.past_fine.retain(|slot| slot.bound() <= limit);
                let left = self.refiner.column.rows().saturating_sub(share).max(1);
                if self.scan_pays::<S, SUM>(simd, &self.past_fine, left) {
                    return false;
                }
            }
            share *= SHARE_GROWTH;
        }
        true
    }

    #[inline(always)]
    fn candidates(&self) -> usize {
        self.past_fine.len() + self.past_full.waiting()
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
        let places = (0..count).rev().map(|number| number * stride + stride / 2);
        let sample: Vec<_> = places.map(|place| blocks.swap_remove(place)).collect();
        let rows: u32 = sample.iter().map(|&block| self.allowed(block as usize).count_ones()).sum();
        let before = self.past_fine.len();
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
        let limit = self.limit();
        let mut tried = 0.0;
        let mut passed = 0.0;
        for slot in reached.iter().step_by(reached.len().div_ceil(TRIED_ROWS)) {
            let row = self.levels.row_of_slot[slot.index()] as usize;
            passed += f64::from(self.gauge.full_bound::<S, SUM>(simd, row) <= limit as f32);
            tried += 1.0;
        }
        limit.is_finite() && self.costs.scan_pays(reaching, reaching * passed / tried)
    }

    /// The collector's limit, in the basis's unit.
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.scaled(self.refiner.collector.limit())
    }

    #[inline(always)]
    fn scaled(&self, limit: f64) -> f64 {
        self.refiner.space.metric(limit) / self.levels.basis.unit()
    }

    /// A bit for each allowed slot of a block.
    #[inline(always)]
    fn allowed(&self, block: usize) -> u32 {
        self.mask.map_or(u32::MAX, |mask| mask.0[block])
    }

    /// The greatest square that a coarse row can have and still matter.
    fn coarse_reach(&self) -> u16 {
        let steps = (self.limit() + self.gauge.coarse_error) / self.levels.basis.grid.coarse.step;
        (steps.powi(2) + 1.0).min(f64::from(NEVER - 1)) as u16
    }

    /// Measures the boxes of each region that is within reach.
    #[inline(always)]
    fn measure_boxes<S: Simd, const SUM: bool>(&self, simd: S) -> Vec<Region> {
        let query = &self.gauge.query.pairs;
        let boxes = &*self.levels.boxes;
        let reach = self.coarse_reach();
        let mut near = Vec::with_capacity(boxes.len());
        for (tile, corners) in self.levels.regions.iter().enumerate() {
            let squares = kernel::box_squares::<S, SUM>(simd, query, corners).min(NEVER - 1);
            let lanes = ones(squares.simd_le(reach).to_bitmask() as u32);
            let numbers = lanes.map(|lane| tile * BLOCK + lane);
            near.extend(numbers.filter(|&number| number < boxes.len()));
        }
        let blocks = self.levels.coarse_blocks.len();
        let mut regions = Vec::with_capacity(near.len());
        for number in near {
            let squares = kernel::box_squares::<S, SUM>(simd, query, &boxes[number]);
            let mut squares = squares.min(NEVER - 1).to_array();
            if let Some(mask) = self.mask {
                for (square, &bits) in squares.iter_mut().zip(&mask.0[number * BLOCK..]) {
                    *square = if bits == 0 { NEVER } else { *square };
                }
            }
            if let Some(spare) = squares.get_mut(blocks - number * BLOCK..) {
                spare.fill(NEVER);
            }
            let lowest = u16x32::load_array(simd, squares).reduce_min();
            regions.push(Region { number, squares, lowest });
        }
        regions
    }

    /// Keeps the blocks in which some row's front is within reach.
    #[inline(always)]
    fn read_fronts<S: Simd, const SUM: bool>(&self, simd: S, blocks: &mut Vec<u32>, reach: u16) {
        let coarse_blocks = &*self.levels.coarse_blocks;
        let front = |block: u32| &coarse_blocks[block as usize][..FRONT];
        let query = &self.gauge.query.pairs;
        let mut kept = 0;
        for number in 0..blocks.len() {
            if let Some(&ahead) = blocks.get(number + BLOCKS_AHEAD) {
                prefetch(front(ahead));
            }
            let block = blocks[number];
            let (_, squares) = kernel::coarse_squares::<S, SUM>(simd, query, front(block));
            blocks[kept] = block;
            kept += usize::from(squares.simd_le(reach).any_true());
        }
        blocks.truncate(kept);
    }

    #[inline(always)]
    fn read_coarse<S: Simd, const SUM: bool>(&mut self, simd: S, blocks: &[u32], reach: u16) {
        let coarse_blocks = &*self.levels.coarse_blocks;
        let fine_rows = &*self.levels.fine_rows;
        let query = &self.gauge.query.pairs;
        let is_grouped = self.refiner.collector.has_group_limits();
        for (number, &block) in blocks.iter().enumerate() {
            if let Some(&ahead) = blocks.get(number + BLOCKS_AHEAD) {
                prefetch(&coarse_blocks[ahead as usize]);
            }
            let block = block as usize;
            let (shared, all) =
                kernel::coarse_squares::<S, SUM>(simd, query, &coarse_blocks[block]);
            let near = all.simd_le(reach).to_bitmask() as u32 & self.allowed(block);
            for lane in ones(near) {
                let slot = block * BLOCK + lane;
                if slot < fine_rows.len() && (!is_grouped || self.coarse_matters(slot, all[lane])) {
                    prefetch(&fine_rows[slot]);
                    self.past_coarse.push(PastCoarse { slot: slot as u32, shared: shared[lane] });
                }
            }
            if self.past_coarse.len() >= 2 * FINE_ROWS_AHEAD {
                self.read_fine::<S, SUM>(simd, self.past_coarse.len() - FINE_ROWS_AHEAD);
            }
        }
        self.read_fine::<S, SUM>(simd, self.past_coarse.len());
    }

    fn coarse_matters(&self, slot: usize, square: u16) -> bool {
        self.matters(self.levels.row_of_slot[slot] as usize, self.gauge.coarse_bound(square))
    }

    #[inline(always)]
    fn matters(&self, row: usize, bound: f64) -> bool {
        self.refiner.collector.limit_for(row).is_some_and(|limit| bound <= self.scaled(limit))
    }

    #[inline(always)]
    fn read_fine<S: Simd, const SUM: bool>(&mut self, simd: S, count: usize) {
        let fine_rows = &*self.levels.fine_rows;
        let reach = self.gauge.fine_reach(self.limit());
        self.refiner.work.fine_rows += count;
        for PastCoarse { slot, shared } in self.past_coarse.drain(..count) {
            let slot = slot as usize;
            let square = self.gauge.fine_square::<S, SUM>(simd, shared, &fine_rows[slot]);
            if square <= reach {
                self.past_fine.push(LowerBound::new(self.gauge.fine_bound(square), slot));
            }
        }
    }

    /// Reads the full level of the `share` most promising slots. Returns the lowest bound among the
    /// others.
    #[inline(always)]
    fn read_full<S: Simd, const SUM: bool>(&mut self, simd: S, share: usize) -> f64 {
        let levels = self.levels;
        let limit = self.limit();
        self.past_fine.retain(|slot| slot.bound() <= limit);
        let count = share.min(self.past_fine.len());
        let next = if count < self.past_fine.len() {
            self.past_fine.select_nth_unstable(count).1.bound()
        } else {
            limit
        };
        let row_of_slot = &*levels.row_of_slot;
        let with_row = |slot: LowerBound| (row_of_slot[slot.index()] as usize, slot);
        let mut rows: Vec<_> = self.past_fine.drain(..count).map(with_row).collect();
        rows.retain(|&(row, slot)| self.matters(row, slot.bound()));

        self.refiner.work.full_rows += rows.len();
        for &(row, _) in rows.iter().take(FULL_ROWS_AHEAD) {
            prefetch(levels.full(row));
        }
        for (number, &(row, _)) in rows.iter().enumerate() {
            if let Some(&(ahead, _)) = rows.get(number + FULL_ROWS_AHEAD) {
                prefetch(levels.full(ahead));
            }
            let bounded = LowerBound::new(self.gauge.full_bound::<S, SUM>(simd, row), row);
            if bounded.bound() <= limit {
                self.refiner.column.prefetch_start(row);
                self.past_full.push(bounded);
            }
        }
        next
    }

    fn refine(&mut self, count: usize, until: f64) {
        let space = self.refiner.space;
        let unit = self.levels.basis.unit();
        self.past_full.refine(&mut self.refiner, count, until, |limit| space.metric(limit) / unit);
    }
}

/// Enough full rows to find `wanted` good ones among.
fn first_share(wanted: usize) -> usize {
    3 * wanted + 2
}
