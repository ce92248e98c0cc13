//! Layer normalisation.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::matrix::{Matrix, STRIP_VECTORS, Span};
use crate::space::simd::level;

const EPSILON: f32 = 1e-6;

pub struct LayerNorm {
    scale: Vec<Span>,
    bias: Vec<Span>,
}

impl LayerNorm {
    pub fn new(scale: &[f32], bias: &[f32]) -> Self {
        Self { scale: Span::split(scale), bias: Span::split(bias) }
    }

    pub fn of(&self, input: &Matrix) -> Matrix {
        let mut output = Matrix::zeros(input.rows(), input.width());
        self.apply(input, &mut output);
        output
    }

    pub fn apply(&self, input: &Matrix, output: &mut Matrix) {
        dispatch!(level(), simd => for row in 0..input.rows() {
            self.normalize(simd, input, output, row);
        });
    }

    #[inline(always)]
    fn normalize<S: Simd>(&self, simd: S, input: &Matrix, output: &mut Matrix, row: usize) {
        let width = input.width() as f32;
        let mut sums = [f32x16::splat(simd, 0.0); STRIP_VECTORS];
        for span in input.spans(row) {
            for (vector, sum) in sums.iter_mut().enumerate() {
                *sum += span.load(simd, vector);
            }
        }
        let mean = total(sums) / width;

        let mut squares = [f32x16::splat(simd, 0.0); STRIP_VECTORS];
        for span in input.spans(row) {
            for (vector, square) in squares.iter_mut().enumerate() {
                let deviation = span.load(simd, vector) - mean;
                *square = deviation.mul_add(deviation, *square);
            }
        }
        let gain = (total(squares) / width + EPSILON).sqrt().recip();

        let affine = self.scale.iter().zip(&self.bias);
        for ((input, output), (scale, bias)) in
            input.spans(row).zip(output.spans_mut(row)).zip(affine)
        {
            for vector in 0..STRIP_VECTORS {
                let normal = (input.load(simd, vector) - mean) * gain;
                let scaled = normal.mul_add(scale.load(simd, vector), bias.load(simd, vector));
                output.store(vector, scaled);
            }
        }
    }
}

#[inline(always)]
fn total<S: Simd>([a, b, c, d]: [f32x16<S>; STRIP_VECTORS]) -> f32 {
    ((a + b) + (c + d)).reduce_sum()
}
