//! Square planes of numbers, and the one loop that filters them.
//!
//! Here and in the modules above, loops are inlined into one function that is compiled for each
//! SIMD level. No sum is reordered and no product fused, so every level gives the same bits.

/// Pictures are stretched to a square of this many pixels a side.
pub const PIXELS: usize = 128;
/// The square is sampled in this many cells a side.
pub const CELLS: usize = 32;
pub const SAMPLES: usize = CELLS * CELLS;

/// One number for each cell, row by row.
pub type Grid = [f32; SAMPLES];

/// A pixel in the middle of its eight neighbours, row by row.
pub type Window = [[f32; 3]; 3];

/// A plane of `SIDE` × `SIDE` values inside a border that repeats its outermost ones.
pub struct Plane<const SIDE: usize>(Vec<f32>);

impl<const SIDE: usize> Plane<SIDE> {
    /// Takes the values row by row.
    #[inline(always)]
    pub fn new(values: &[f32]) -> Self {
        let mut padded = Vec::with_capacity((SIDE + 2) * (SIDE + 2));
        for y in 0..SIDE + 2 {
            let row = &values[(y.clamp(1, SIDE) - 1) * SIDE..][..SIDE];
            padded.push(row[0]);
            padded.extend_from_slice(row);
            padded.push(row[SIDE - 1]);
        }
        Self(padded)
    }

    /// The mean over each cell of each of the numbers that `filter` gives for a window.
    #[inline(always)]
    pub fn pool<const N: usize>(&self, filter: impl Fn(Window) -> [f32; N]) -> [Grid; N] {
        let span = SIDE / CELLS;
        let row = |y: usize| &self.0[y * (SIDE + 2)..][..SIDE + 2];
        let mut grids = [[0.0; SAMPLES]; N];
        for band in 0..CELLS {
            let mut columns = [[0.0; SIDE]; N];
            for y in band * span..(band + 1) * span {
                let above = row(y);
                let level = row(y + 1);
                let below = row(y + 2);
                for x in 0..SIDE {
                    let three = |row: &[f32]| [row[x], row[x + 1], row[x + 2]];
                    for (sums, value) in
                        columns.iter_mut().zip(filter([three(above), three(level), three(below)]))
                    {
                        sums[x] += value;
                    }
                }
            }
            for (grid, sums) in grids.iter_mut().zip(&columns) {
                for (cell, sums) in grid[band * CELLS..].iter_mut().zip(sums.chunks_exact(span)) {
                    *cell = sums.iter().sum::<f32>() / (span * span) as f32;
                }
            }
        }
        grids
    }
}

/// Smooths a grid with a 3 × 3 binomial filter.
#[inline(always)]
pub fn blur(grid: &Grid) -> Grid {
    let smooth = |[before, at, after]: [f32; 3]| (before + after + 2.0 * at) / 4.0;
    let [blurred] = Plane::<CELLS>::new(grid)
        .pool(|[above, level, below]| [smooth([smooth(above), smooth(level), smooth(below)])]);
    blurred
}

/// Averages each 2 × 2 pixels of a square.
#[inline(always)]
pub fn halve<const SIDE: usize>(values: &[f32]) -> Vec<f32> {
    let mut halved = vec![0.0; SIDE * SIDE / 4];
    for (row, pair) in halved.chunks_exact_mut(SIDE / 2).zip(values.chunks_exact(2 * SIDE)) {
        for (x, mean) in row.iter_mut().enumerate() {
            *mean = ((pair[2 * x] + pair[SIDE + 2 * x])
                + (pair[2 * x + 1] + pair[SIDE + 2 * x + 1]))
                / 4.0;
        }
    }
    halved
}
