//! A smoothed view of any rectangle of a plane, at any size.
//!
//! The smoothing is the same whatever the plane's own size, so two sizes of one picture give nearly
//! the same view.

use fearless_simd::dispatch;

use super::plane::{Plane, Rect, Span};
use crate::space::simd;

/// Rows that are narrowed together, one in each SIMD lane.
const LANES: usize = 16;
/// The kernel is (1 − t²)², whose variance is its squared radius over this.
const RADIUS_TO_VARIANCE: f32 = 7.0;
/// A pixel is already the mean over a square, which has this variance.
const PIXEL_VARIANCE: f32 = 1.0 / 12.0;
/// A narrower kernel would not interpolate.
const LEAST_RADIUS: f32 = 1.3;

/// For each new pixel along one axis: its first source pixel, and `count` weights from there on.
struct Taps {
    count: usize,
    starts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    fn new(from: usize, span: Span, to: usize, blur: f32) -> Self {
        let step = span.length() * from as f32 / to as f32;
        let variance = ((blur * step).powi(2) - PIXEL_VARIANCE).max(0.0);
        let radius = (RADIUS_TO_VARIANCE * variance).sqrt().max(LEAST_RADIUS);
        let count = ((2.0 * radius).ceil() as usize).min(from);
        let mut starts = Vec::with_capacity(to);
        let mut weights = vec![0.0; to * count];
        for (i, weights) in weights.chunks_exact_mut(count).enumerate() {
            let centre = span.start * from as f32 + (i as f32 + 0.5) * step - 0.5;
            let centre = centre.clamp(-0.5, from as f32 - 0.5);
            let start = ((centre - radius + 1.0) as usize).min(from - count);
            for (tap, weight) in weights.iter_mut().enumerate() {
                let offset = ((start + tap) as f32 - centre) / radius;
                *weight = (1.0 - offset * offset).max(0.0).powi(2);
            }
            let scale = weights.iter().sum::<f32>().recip();
            weights.iter_mut().for_each(|weight| *weight *= scale);
            starts.push(start);
        }
        Self { count, starts, weights }
    }

    fn weights(&self, i: usize) -> &[f32] {
        &self.weights[i * self.count..][..self.count]
    }
}

impl Plane {
    /// `blur` is the kernel's standard deviation in new pixels. Beyond the plane, its edge repeats.
    pub fn sample(&self, rect: Rect, [width, height]: [usize; 2], blur: f32) -> Plane<f32> {
        let columns = Taps::new(self.width, rect[0], width, blur);
        let rows = Taps::new(self.height, rect[1], height, blur);
        let mut values = vec![0.0; width * height];
        dispatch!(simd::level(), _ => self.filter(&columns, &rows, &mut values));
        Plane { width, height, values }
    }

    #[inline(always)]
    fn filter(&self, columns: &Taps, rows: &Taps, output: &mut [f32]) {
        let width = columns.starts.len();
        let left = columns.starts.iter().copied().min().unwrap_or(0);
        let used = columns.starts.iter().copied().max().unwrap_or(0) + columns.count - left;
        let mut sum = vec![0.0; used];
        let mut band = vec![[0.0; LANES]; used];
        let mut narrowed = vec![[0.0; LANES]; width];
        for (number, output) in output.chunks_mut(LANES * width).enumerate() {
            for lane in 0..output.len() / width {
                let y = number * LANES + lane;
                sum.fill(0.0);
                for (tap, &weight) in rows.weights(y).iter().enumerate() {
                    let row = &self.row(rows.starts[y] + tap)[left..];
                    for (sum, &value) in sum.iter_mut().zip(row) {
                        *sum += weight * f32::from(value);
                    }
                }
                band.iter_mut().zip(&sum).for_each(|(lanes, &sum)| lanes[lane % LANES] = sum);
            }
            for (x, narrowed) in narrowed.iter_mut().enumerate() {
                let mut total = [0.0; LANES];
                for (lanes, weight) in
                    band[columns.starts[x] - left..].iter().zip(columns.weights(x))
                {
                    for lane in 0..LANES {
                        total[lane] += weight * lanes[lane];
                    }
                }
                *narrowed = total;
            }
            for (lane, row) in output.chunks_exact_mut(width).enumerate() {
                row.iter_mut()
                    .zip(&narrowed)
                    .for_each(|(value, lanes)| *value = lanes[lane % LANES]);
            }
        }
    }
}
