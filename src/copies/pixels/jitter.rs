//! Quick ways of resizing, such as taking the nearest pixel, move each row and each column by a
//! fraction of a pixel of its own. That is no change to the picture.

use fearless_simd::dispatch;

use super::plane::Plane;
use super::vectors::{add_scaled, dot};
use crate::space::simd;

/// The farthest that a line is moved, in pixels of a view.
const MAX_SHIFT: f32 = 0.35;
/// A line needs gradients of this energy to earn half its shift, so that a lone changed letter is
/// not explained away.
const RIDGE: f32 = 10_000.0;

/// What is left of a residual once each row and each column has its best shift.
pub fn without_jitter(views: [&Plane<f32>; 2], mut residual: Plane<f32>) -> Plane<f32> {
    if residual.width > 2 {
        dispatch!(simd::level(), _ => {
            shift_rows(views[0], &mut residual);
            shift_columns(views[0], &mut residual);
        });
    }
    residual
}

fn shift(product: f32, energy: f32) -> f32 {
    (product / (energy + RIDGE)).clamp(-MAX_SHIFT, MAX_SHIFT)
}

#[inline(always)]
fn shift_rows(view: &Plane<f32>, residual: &mut Plane<f32>) {
    let mut gradient = vec![0.0; view.width];
    for (y, row) in residual.values.chunks_exact_mut(view.width).enumerate() {
        let above = view.row(y.saturating_sub(1));
        let below = view.row((y + 1).min(view.height - 1));
        for ((gradient, above), below) in gradient.iter_mut().zip(above).zip(below) {
            *gradient = 0.5 * (below - above);
        }
        let shift = shift(dot(row, &gradient), dot(&gradient, &gradient));
        add_scaled(row, &gradient, -shift);
    }
}

#[inline(always)]
fn shift_columns(view: &Plane<f32>, residual: &mut Plane<f32>) {
    let inner = view.width - 2;
    let gradients = |y: usize| {
        view.row(y)[2..].iter().zip(view.row(y)).map(|(right, left)| 0.5 * (right - left))
    };
    let mut products = vec![0.0; inner];
    let mut energies = vec![0.0; inner];
    for y in 0..view.height {
        let sums = products.iter_mut().zip(&mut energies);
        for ((product, energy), (gradient, value)) in
            sums.zip(gradients(y).zip(&residual.row(y)[1..]))
        {
            *product += gradient * value;
            *energy += gradient * gradient;
        }
    }
    let shifts: Vec<f32> = products
        .into_iter()
        .zip(energies)
        .map(|(product, energy)| shift(product, energy))
        .collect();
    for (y, row) in residual.values.chunks_exact_mut(view.width).enumerate() {
        for (value, (gradient, shift)) in row[1..].iter_mut().zip(gradients(y).zip(&shifts)) {
            *value -= shift * gradient;
        }
    }
}
