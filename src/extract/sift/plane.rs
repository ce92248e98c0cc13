//! Planes of grey levels, and Gaussian blur.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::extract::picture::Picture;
use crate::extract::raster::luma;
use crate::space::simd;

pub const LANES: usize = 16;
/// The values that a blur keeps in registers at a time.
const RUN: usize = 4 * LANES;

/// Row by row, and then a margin that lets a whole run be read from any place.
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Plane {
    pub fn new(width: usize, height: usize, mut values: Vec<f32>) -> Self {
        values.resize(width * height + RUN, 0.0);
        Self { width, height, values }
    }

    /// With levels from 0 to 1.
    pub fn grey(picture: &Picture) -> Self {
        let mut values = Vec::with_capacity(picture.rgb.len() + RUN);
        let level = |&color| f32::from(luma(color)) / (255.0 * 256.0);
        dispatch!(simd::level(), _ => values.extend(picture.rgb.iter().map(level)));
        Self::new(picture.width, picture.height, values)
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    /// Takes a plane that has the blur `from` to the blur `to`. Its outermost values are repeated
    /// outwards.
    pub fn blurred(&self, from: f32, to: f32) -> Self {
        let variance = to * to - from * from;
        let reach = (3.0 * variance.sqrt()).ceil() as usize;
        let mut taps: Vec<_> =
            (0..=reach).map(|tap| libm::expf(-((tap * tap) as f32) / (2.0 * variance))).collect();
        let total = 2.0 * taps.iter().sum::<f32>() - taps[0];
        taps.iter_mut().for_each(|tap| *tap /= total);

        let Self { width, height, .. } = *self;
        let mut values = Vec::with_capacity(width * height + RUN);
        // Whole runs are summed, so the last of a row spills over into the margin.
        let mut padded = vec![0.0; width + 2 * reach + RUN];
        let mut row = vec![0.0; width + RUN];
        let mut starts = vec![[0; 2]; taps.len()];
        let sideways: Vec<_> = (0..=reach).map(|tap| [reach - tap, reach + tap]).collect();
        for y in 0..height {
            for (tap, starts) in starts.iter_mut().enumerate() {
                *starts = [y.saturating_sub(tap) * width, (y + tap).min(height - 1) * width];
            }
            convolve(&self.values, &starts, &taps, &mut padded[reach..], width);
            let (left, right) = (padded[reach], padded[reach + width - 1]);
            padded[..reach].fill(left);
            padded[reach + width..][..reach].fill(right);
            convolve(&padded, &sideways, &taps, &mut row, width);
            values.extend_from_slice(&row[..width]);
        }
        Self::new(width, height, values)
    }

    pub fn halved(&self) -> Self {
        let (width, height) = (self.width.div_ceil(2), self.height.div_ceil(2));
        let mut values = Vec::with_capacity(width * height + RUN);
        for y in (0..self.height).step_by(2) {
            values.extend(self.row(y).chunks(2).map(|pair| pair[0]));
        }
        Self::new(width, height, values)
    }
}

/// Writes at least `count` sums. `starts` says where the values begin that lie a tap's distance
/// away, either way.
fn convolve(values: &[f32], starts: &[[usize; 2]], taps: &[f32], sums: &mut [f32], count: usize) {
    dispatch!(simd::level(), simd => for x in (0..count).step_by(RUN) {
        let mut totals = [f32x16::splat(simd, 0.0); RUN / LANES];
        let centres = values[starts[0][0] + x..][..RUN].as_chunks::<LANES>().0;
        for part in 0..RUN / LANES {
            totals[part] = f32x16::load_array_ref(simd, &centres[part]) * taps[0];
        }
        for (&[before, after], &factor) in starts[1..].iter().zip(&taps[1..]) {
            let before = values[before + x..][..RUN].as_chunks::<LANES>().0;
            let after = values[after + x..][..RUN].as_chunks::<LANES>().0;
            for part in 0..RUN / LANES {
                let both = f32x16::load_array_ref(simd, &before[part]) + f32x16::load_array_ref(simd, &after[part]);
                totals[part] += both * factor;
            }
        }
        let sums = sums[x..][..RUN].as_chunks_mut::<LANES>().0;
        for part in 0..RUN / LANES {
            totals[part].store_array(&mut sums[part]);
        }
    })
}
