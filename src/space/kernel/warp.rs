//! The table of dynamic time warping, filled one antidiagonal at a time because its cells are
//! independent. Each cell is the same sum in any order of filling, so the bits are the same on
//! every CPU.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

const LANES: usize = 8;
/// Trimming has branches that are hard to predict, so it is done only now and then.
const TRIM_EVERY: usize = 8;

/// A series in 64-bit floats: a run for each axis, padded so that a vector may start at any step.
#[derive(Default)]
pub struct Runs {
    values: Vec<f64>,
    steps: usize,
}

impl Runs {
    /// Takes runs of `steps` values, adding zero runs up to `width`.
    pub fn refill(&mut self, axes: &[f32], steps: usize, width: usize, reversed: bool) {
        self.steps = steps;
        self.values.clear();
        self.values.resize(width * (steps + LANES), 0.0);
        for (run, axis) in self.values.chunks_exact_mut(steps + LANES).zip(axes.chunks_exact(steps))
        {
            run.iter_mut().zip(axis).for_each(|(slot, &value)| *slot = value.into());
            if reversed {
                run[..steps].reverse();
            }
        }
    }

    pub fn width(&self) -> usize {
        self.values.len() / (self.steps + LANES)
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, axis: usize, step: usize) -> f64x8<S> {
        f64x8::from_slice(simd, &self.values[axis * (self.steps + LANES) + step..][..LANES])
    }
}

/// One alignment to compute.
#[derive(Clone, Copy)]
pub struct Warp<'a> {
    pub rows: &'a Runs,
    pub reversed_columns: &'a Runs,
    /// At least the difference in length, and at most the greater length.
    pub window: usize,
    /// For each row, the most that a path may have cost on reaching it and still matter.
    pub allowances: &'a [f64],
}

impl Warp<'_> {
    /// The least summed squared difference, if it is within the last row's allowance.
    pub fn run(self, level: Level, scratch: &mut Vec<f64>) -> Option<f64> {
        scratch.clear();
        scratch.resize(3 * (self.rows.steps + 2 + LANES), f64::INFINITY);
        match self.rows.width() {
            1 => dispatch!(level, simd => self.fill(simd, 1, scratch)),
            width => dispatch!(level, simd => self.fill(simd, width, scratch)),
        }
    }

    /// Row r of a diagonal is at r + 1, between infinite cells that stand for everything outside
    /// `start..end`.
    #[inline(always)]
    fn fill<S: Simd>(self, simd: S, width: usize, scratch: &mut [f64]) -> Option<f64> {
        let (rows, columns) = (self.rows.steps, self.reversed_columns.steps);
        let (mut current, rest) = scratch.split_at_mut(scratch.len() / 3);
        let (mut last, mut before) = rest.split_at_mut(current.len());
        before[0] = 0.0;
        let (mut start, mut end) = (0, 0);
        for diagonal in 0..rows + columns - 1 {
            start = start.max((diagonal + 1).saturating_sub(columns));
            start = start.max(diagonal.saturating_sub(self.window).div_ceil(2));
            end = (end + 1).min(rows).min((diagonal + self.window) / 2 + 1);
            let mut row = start;
            while row < end {
                let mut cost = f64x8::splat(simd, 0.0);
                for axis in 0..width {
                    let column =
                        self.reversed_columns.load(simd, axis, columns - 1 + row - diagonal);
                    let gap = self.rows.load(simd, axis, row) - column;
                    cost = if axis == 0 { gap * gap } else { cost + gap * gap };
                }
                let near = &last[row..][..LANES + 1];
                let (above, left) =
                    (f64x8::from_slice(simd, &near[..LANES]), f64x8::from_slice(simd, &near[1..]));
                let best = f64x8::from_slice(simd, &before[row..][..LANES]).min(above).min(left);
                (cost + best).store_slice(&mut current[row + 1..][..LANES]);
                row += LANES;
            }
            current[start] = f64::INFINITY;
            current[end + 1] = f64::INFINITY;
            (current, last, before) = (before, current, last);
            if diagonal % TRIM_EVERY == TRIM_EVERY - 1 && diagonal + 2 < rows + columns {
                // Whether a cell of this row on the next diagonal can follow one that still
                // matters. Allowances rise with the row, so this row's covers the row above too.
                let open = |row: usize| {
                    last[row].min(last[(row + 1).min(end + 1)]).min(before[row])
                        <= self.allowances[row.min(rows - 1)]
                };
                let first = (start..=end).find(|&row| open(row))?;
                (start, end) = (first, (first..=end).rfind(|&row| open(row))?);
            }
        }
        (start < rows && end == rows && last[rows] <= self.allowances[rows - 1]).then(|| last[rows])
    }
}

/// Adds to each step's sum the squared distance from its value to the interval from `low` to
/// `high`.
pub fn add_excess(level: Level, values: &[f32], [low, high]: [&[f32]; 2], sums: &mut [f64]) {
    dispatch!(level, _simd => {
        for (((sum, &value), &low), &high) in sums.iter_mut().zip(values).zip(low).zip(high) {
            let nearest = if value < low { low } else if value > high { high } else { value };
            let excess = f64::from(value) - f64::from(nearest);
            *sum += excess * excess;
        }
    });
}
