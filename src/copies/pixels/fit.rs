//! The small shift, stretch, blur and change of tone that best explain how two views differ.
//!
//! It is one step of the method of Lucas and Kanade: a least-squares fit of the difference to
//! derivatives of the views' mean.

use fearless_simd::dispatch;

use super::plane::{Plane, Rect, Span};
use super::vectors::add_scaled;
use crate::space::simd;

const TERMS: usize = 8;
/// Where each term is. All but the last two are pairs: across, then down.
const SHIFT: usize = 0;
const STRETCH: usize = 2;
const BLUR: usize = 4;
const GAIN: usize = 6;
const BIAS: usize = 7;
/// The difference is kept as one more row after the terms.
const DIFFERENCE: usize = TERMS;
const LANES: usize = 16;
/// Larger views are fitted on some of their rows.
const ENOUGH_PIXELS: usize = 100_000;
/// Derivatives say nothing about a move of more pixels than this.
const MAX_MOVE: f32 = 2.5;
/// Holds a term at zero where the picture says nothing about it, in squared levels.
const RIDGE: f64 = 20.0;

/// The first view minus the second, as a sum of terms.
#[derive(Clone, Debug)]
pub struct Fit {
    weights: [f32; TERMS],
    size: [usize; 2],
    /// The mean of both views.
    pub level: f32,
    /// The standard deviation of their mean.
    pub contrast: f32,
    /// The root mean square of what the terms do not explain.
    pub error: f32,
}

/// The value of each term along one row, padded with zeros to whole SIMD vectors.
struct Terms<'a> {
    views: [&'a Plane<f32>; 2],
    level: f32,
    /// Each column's place, from −½ to ½.
    places: Vec<f32>,
    /// The mean of the views in this row, with its end pixels repeated.
    mean: Vec<f32>,
    rows: [Vec<f32>; TERMS + 1],
}

impl<'a> Terms<'a> {
    fn new(views: [&'a Plane<f32>; 2], level: f32) -> Self {
        let width = views[0].width;
        let mut rows = std::array::from_fn(|_| vec![0.0; width.next_multiple_of(LANES)]);
        rows[BIAS][..width].fill(1.0);
        let places = (0..width).map(|x| place(x, width)).collect();
        Self { views, level, places, mean: vec![0.0; width + 2], rows }
    }

    #[inline(always)]
    fn fill(&mut self, y: usize) {
        let [a, b] = self.views;
        let width = a.width;
        let [a_above, a_here, a_below] = around(a, y);
        let [b_above, b_here, b_below] = around(b, y);
        let mean = &mut self.mean[..width + 2];
        for x in 0..width {
            mean[x + 1] = 0.5 * (a_here[x] + b_here[x]);
        }
        mean[0] = mean[1];
        mean[width + 1] = mean[width];
        let [shift_x, shift_y, stretch_x, stretch_y, blur_x, blur_y, gain, _, difference] =
            self.rows.each_mut().map(|row| &mut row[..width]);
        let places = &self.places[..width];
        let row_place = place(y, a.height);
        for x in 0..width {
            shift_x[x] = 0.5 * (mean[x + 2] - mean[x]);
            stretch_x[x] = shift_x[x] * places[x];
            blur_x[x] = mean[x] + mean[x + 2] - 2.0 * mean[x + 1];
        }
        for x in 0..width {
            let above = 0.5 * (a_above[x] + b_above[x]);
            let below = 0.5 * (a_below[x] + b_below[x]);
            shift_y[x] = 0.5 * (below - above);
            blur_y[x] = above + below - 2.0 * mean[x + 1];
        }
        for x in 0..width {
            stretch_y[x] = shift_y[x] * row_place;
            gain[x] = mean[x + 1] - self.level;
        }
        for x in 0..width {
            difference[x] = a_here[x] - b_here[x];
        }
    }
}

fn place(pixel: usize, length: usize) -> f32 {
    (pixel as f32 + 0.5) / length as f32 - 0.5
}

#[inline(always)]
fn around(view: &Plane<f32>, y: usize) -> [&[f32]; 3] {
    [view.row(y.saturating_sub(1)), view.row(y), view.row((y + 1).min(view.height - 1))]
}

/// The sums of the products of each two rows of [`Terms`].
type Products = [[f64; TERMS + 1]; TERMS + 1];

#[inline(always)]
fn products(terms: &mut Terms, stride: usize) -> Products {
    let mut sums = [[[0f32; LANES]; TERMS + 1]; TERMS + 1];
    for y in (0..terms.views[0].height).step_by(stride) {
        terms.fill(y);
        for (i, sums) in sums.iter_mut().enumerate() {
            for (sum, other) in sums.iter_mut().zip(&terms.rows).take(i + 1) {
                let mut lanes = *sum;
                let pairs =
                    terms.rows[i].as_chunks::<LANES>().0.iter().zip(other.as_chunks::<LANES>().0);
                for (one, other) in pairs {
                    for lane in 0..LANES {
                        lanes[lane] += one[lane] * other[lane];
                    }
                }
                *sum = lanes;
            }
        }
    }
    let total = |i: usize, j: usize| sums[i.max(j)][i.min(j)].iter().sum::<f32>().into();
    std::array::from_fn(|i| std::array::from_fn(|j| total(i, j)))
}

impl Fit {
    /// The views have the same size.
    pub fn new(views: [&Plane<f32>; 2]) -> Self {
        let stride = (views[0].values.len() / ENOUGH_PIXELS) | 1;
        let middle = views[0].row(views[0].height / 2);
        // Any level near the mean keeps the sums small enough for 32-bit floats.
        let guess = middle.iter().sum::<f32>() / middle.len() as f32;
        let mut terms = Terms::new(views, guess);
        let mut sums = dispatch!(simd::level(), _ => products(&mut terms, stride));
        let count = sums[BIAS][BIAS];
        let offset = sums[GAIN][BIAS] / count;
        let variance = sums[GAIN][GAIN] / count - offset * offset;

        // Gauss–Jordan elimination leaves the weights in the last column, and the error below them.
        for (term, row) in sums[..BIAS].iter_mut().enumerate() {
            row[term] += RIDGE + 1e-4 * row[term];
        }
        for pivot in 0..TERMS {
            let row = sums[pivot].map(|sum| sum / sums[pivot][pivot]);
            for other in &mut sums {
                let factor = other[pivot];
                other.iter_mut().zip(row).for_each(|(sum, value)| *sum -= factor * value);
            }
            sums[pivot] = row;
        }
        let mut weights: [f32; TERMS] = std::array::from_fn(|term| sums[term][DIFFERENCE] as f32);
        weights[BIAS] += weights[GAIN] * offset as f32;
        Self {
            weights,
            size: views[0].size(),
            level: guess + offset as f32,
            contrast: variance.max(0.0).sqrt() as f32,
            error: (sums[DIFFERENCE][DIFFERENCE] / count).max(0.0).sqrt() as f32,
        }
    }

    /// The rectangle of the second view that shows what the whole of the first does.
    pub fn correction(&self) -> Rect {
        [0, 1].map(|axis| {
            let moved = |place: f32| {
                let pixels = self.weights[SHIFT + axis] + place * self.weights[STRETCH + axis];
                pixels.clamp(-MAX_MOVE, MAX_MOVE) / self.size[axis].max(16) as f32
            };
            Span { start: moved(-0.5), end: 1.0 + moved(0.5) }
        })
    }

    /// The farthest that the correction moves any pixel.
    pub fn movement(&self) -> f32 {
        let along = |axis: usize| {
            self.weights[SHIFT + axis].abs() + self.weights[STRETCH + axis].abs() / 2.0
        };
        along(0).max(along(1))
    }

    /// The variance, in square pixels, of the blur that the first view has more than the second.
    pub fn blur(&self) -> f32 {
        self.weights[BLUR] + self.weights[BLUR + 1]
    }

    /// The share by which the first view has more contrast.
    pub fn gain(&self) -> f32 {
        self.weights[GAIN]
    }

    /// The levels by which the first view is brighter.
    pub fn bias(&self) -> f32 {
        self.weights[BIAS]
    }

    /// What the terms do not explain.
    pub fn residual(&self, views: [&Plane<f32>; 2]) -> Plane<f32> {
        let [width, height] = self.size;
        let mut terms = Terms::new(views, self.level);
        let mut values = vec![0.0; width * height];
        dispatch!(simd::level(), _ => {
            for (y, row) in values.chunks_exact_mut(width).enumerate() {
                terms.fill(y);
                row.copy_from_slice(&terms.rows[DIFFERENCE][..width]);
                for (term, weight) in terms.rows.iter().zip(self.weights) {
                    add_scaled(row, term, -weight);
                }
            }
        });
        Plane { width, height, values }
    }
}
