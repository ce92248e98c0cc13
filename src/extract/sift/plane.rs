//! Planes of grey levels, and Gaussian blur.

use fearless_simd::dispatch;

use crate::space::simd;

/// Row by row.
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Plane {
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
        let (mut values, mut padded) = (vec![0.0; width * height], vec![0.0; width + 2 * reach]);
        for (y, row) in values.chunks_exact_mut(width).enumerate() {
            let rows = |tap| [self.row(y.saturating_sub(tap)), self.row((y + tap).min(height - 1))];
            convolve(&mut padded[reach..][..width], &taps, rows);
            let (left, right) = (padded[reach], padded[reach + width - 1]);
            padded[..reach].fill(left);
            padded[reach + width..].fill(right);
            convolve(row, &taps, |tap| [&padded[reach - tap..], &padded[reach + tap..]]);
        }
        Self { width, height, values }
    }

    pub fn halved(&self) -> Self {
        let values = (0..self.height)
            .step_by(2)
            .flat_map(|y| self.row(y).iter().step_by(2).copied())
            .collect();
        Self { width: self.width.div_ceil(2), height: self.height.div_ceil(2), values }
    }

    pub fn minus(&self, other: &Self) -> Self {
        Self {
            values: self.values.iter().zip(&other.values).map(|(a, b)| a - b).collect(),
            ..*self
        }
    }
}

/// `shifted` gives the input moved by a tap's distance, either way.
fn convolve<'a>(sums: &mut [f32], taps: &[f32], shifted: impl Fn(usize) -> [&'a [f32]; 2]) {
    dispatch!(simd::level(), _ => {
        for (sum, value) in sums.iter_mut().zip(shifted(0)[0]) {
            *sum = taps[0] * value;
        }
        for (tap, &factor) in taps.iter().enumerate().skip(1) {
            let [before, after] = shifted(tap);
            for ((sum, before), after) in sums.iter_mut().zip(before).zip(after) {
                *sum += factor * (before + after);
            }
        }
    })
}
