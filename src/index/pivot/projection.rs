//! The projection bound for Hilbert spaces: coordinates along orthonormal directions in the pivots'
//! span, and the length of what is left over. Then ‖y_q − y_o‖² + (h_q − h_o)² ≤ d².

use faer::{Mat, MatRef, Side};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::kernel;
use super::point::{LANES, Norm, Point, PointError};
use crate::space::{Hilbert, Operand, Pivots};

/// Whitening magnifies rounding by the root of this ratio between eigenvalues.
const SMALLEST_EIGENVALUE: f64 = 1e-8;
/// The relative error allowed for in a 64-bit inner product.
const PRODUCT_ERROR: f64 = 1e-13;

/// What training finds.
#[derive(Serialize, Deserialize)]
pub struct Directions {
    chosen: Vec<f32>,
    /// Each direction as a combination of pivots, by falling variance. The last row is the origin:
    /// the sample's mean.
    rows: Vec<Vec<f64>>,
    /// The inner product of each row with the origin.
    origin: Vec<f64>,
    /// The typical distance from the origin.
    pub unit: f64,
    /// How far the directions are from orthonormal.
    skew: f64,
    /// The most that the directions magnify an error in the products.
    gain: f64,
}

impl Directions {
    /// `None` when the sample has no spread that floats can express.
    pub fn train(hilbert: &dyn Hilbert, sample: &[Operand]) -> Option<Self> {
        let chosen = hilbert.choose_pivots(sample);
        let pivots = hilbert.pivots(&chosen);
        let (count, size) = (pivots.count(), sample.len() as f64);
        let mut products = vec![0.0; sample.len() * count];
        let squares = products
            .par_chunks_mut(count)
            .zip(sample)
            .map(|(row, &item)| pivots.products(item, row));
        let mean_square = squares.collect::<Vec<_>>().iter().sum::<f64>() / size;
        let products = MatRef::from_row_major_slice(&products, sample.len(), count);
        let gram =
            pivots.gram().map(|gram| MatRef::from_row_major_slice(&gram, count, count).to_owned());
        let whiten = match &gram {
            Some(gram) => Some(whitening(gram)?),
            None => None,
        };

        let mut white =
            whiten.as_ref().map_or_else(|| products.to_owned(), |whiten| products * whiten);
        let mean: Vec<f64> = white.col_iter().map(|column| column.sum() / size).collect();
        white
            .col_iter_mut()
            .zip(&mean)
            .for_each(|(column, mean)| column.iter_mut().for_each(|value| *value -= mean));
        let spread = (white.transpose() * &white).self_adjoint_eigen(Side::Lower).ok()?;
        let (rank, kept) = (mean.len(), mean.len().min(pivots.directions()));
        let white_rows = Mat::from_fn(kept + 1, rank, |i, j| {
            if i < kept { spread.U()[(j, rank - 1 - i)] } else { mean[j] }
        });
        let rows =
            whiten.map_or_else(|| white_rows.clone(), |whiten| &white_rows * whiten.transpose());

        let inner = gram
            .as_ref()
            .map_or_else(|| &rows * rows.transpose(), |gram| &rows * gram * rows.transpose());
        let directions = rows.subrows(0, kept);
        let gain = (directions * directions.transpose())
            .self_adjoint_eigenvalues(Side::Lower)
            .ok()?
            .last()?
            .sqrt();
        let gram_error = gram.map_or(0.0, |gram| 1e-15 * gram.norm_l2()) * gain * gain;
        let skew = (inner.submatrix(0, 0, kept, kept) - Mat::<f64>::identity(kept, kept)).norm_l2()
            + gram_error;
        let unit = (mean_square - inner[(kept, kept)]).sqrt();
        (unit > 1e-6 * mean_square.sqrt() && unit.is_finite() && skew < 1e-3).then(|| Self {
            chosen,
            rows: rows.row_iter().map(|row| row.iter().copied().collect()).collect(),
            origin: inner.col(kept).iter().copied().collect(),
            unit,
            skew: skew + PRODUCT_ERROR,
            gain,
        })
    }
}

/// A matrix whose columns combine the pivots into orthonormal directions.
fn whitening(gram: &Mat<f64>) -> Option<Mat<f64>> {
    let eigen = gram.self_adjoint_eigen(Side::Lower).ok()?;
    let values: Vec<f64> = eigen.S().column_vector().iter().copied().collect();
    let lower_bound = values.last()?.max(0.0) * SMALLEST_EIGENVALUE;
    let first = values.iter().position(|&value| value > lower_bound)?;
    Some(Mat::from_fn(values.len(), values.len() - first, |i, j| {
        eigen.U()[(i, first + j)] / values[first + j].sqrt()
    }))
}

pub struct Projection {
    pub directions: Directions,
    pivots: Box<dyn Pivots>,
    /// The rows, flat and padded for the kernel.
    matrix: Vec<f64>,
    origin_length: f64,
}

impl Projection {
    pub fn new(hilbert: &dyn Hilbert, directions: Directions) -> Self {
        let pivots = hilbert.pivots(&directions.chosen);
        let stride = pivots.count().next_multiple_of(kernel::DOT_STRIDE);
        let padded = |row: &Vec<f64>| {
            (0..stride).map(|at| row.get(at).copied().unwrap_or(0.0)).collect::<Vec<_>>()
        };
        let matrix: Vec<f64> = directions.rows.iter().flat_map(padded).collect();
        Self { origin_length: length(&matrix[matrix.len() - stride..]), matrix, pivots, directions }
    }

    pub fn width(&self) -> usize {
        self.directions.rows.len().next_multiple_of(LANES)
    }

    /// The matrix, and the rows that it was made from.
    pub fn heap_bytes(&self) -> usize {
        2 * size_of_val(&*self.matrix)
    }

    pub fn place(&self, item: Operand) -> Point {
        let Directions { rows, origin, unit, skew, gain, .. } = &self.directions;
        let mut products = vec![0.0; self.matrix.len() / rows.len()];
        let square = self.pivots.products(item, &mut products[..self.pivots.count()]);
        let mut dots = kernel::multiply(&self.matrix, &products);
        let with_origin = dots.pop().expect("the last row is the origin");
        let origin_square = origin[dots.len()];
        dots.iter_mut().zip(origin).for_each(|(dot, origin)| *dot -= origin);
        let inside = length(&dots);
        let tail = (square - 2.0 * with_origin + origin_square - inside * inside).max(0.0).sqrt();

        // Doubled for the rounding of the matrix product, which is smaller still.
        let error = 2.0 * PRODUCT_ERROR * length(&products);
        let moved = gain * error + skew * inside;
        let noise = PRODUCT_ERROR * (square.abs() + origin_square);
        let tail_square = 2.0 * self.origin_length * error + moved * (2.0 * inside + moved) + noise;
        // The reported distance is itself the root of a cancellation, and may fall short of the
        // true one.
        let error = PointError {
            length: (moved + noise.sqrt()) / unit,
            tail_square: tail_square / (unit * unit),
        };
        dots.resize(self.width() - 1, 0.0);
        Point::new(Norm::Euclidean, dots.into_iter().chain([tail]).map(|value| value / unit), error)
    }
}

fn length(values: &[f64]) -> f64 {
    Norm::Euclidean.length(values.iter().copied())
}
