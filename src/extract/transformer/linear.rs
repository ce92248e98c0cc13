//! A layer that multiplies each token by a matrix, in floats or in bytes.

use bytemuck::Zeroable;
use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use rayon::prelude::*;

use super::kernels::bytes::{self, InputStep, Quad, STEP, Sums, WeightStep};
use super::kernels::curves::Gelu;
use super::kernels::floats;
use super::kernels::rounding::{GAIN, INPUT_ZERO, round_inputs, round_weights};
use super::matrix::{LANES, Matrix, STRIP_VECTORS, STRIP_WIDTH, Span, TILE_ROWS, Tile};
use crate::memory::prefetch;
use crate::space::simd::level;

#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Floats,
    /// Inputs and weights are rounded to bytes, with a scale for each token and each output. The
    /// number of inputs must be a multiple of 128.
    Bytes,
}

/// What is done with a layer's results.
#[derive(Clone, Copy)]
pub enum Finish {
    Write,
    Add,
    Activate(Gelu),
}

pub struct Linear {
    weights: Weights,
    bias: Vec<Span>,
}

/// One entry for each strip of the output.
enum Weights {
    Floats(Vec<FloatStrip>),
    Bytes(Vec<ByteStrip>),
}

/// A span of weights for each input.
struct FloatStrip(Vec<Span>);

struct ByteStrip {
    steps: Vec<WeightStep>,
    /// What one unit of each output's sum stands for, if the inputs' unit is 1.
    units: Span,
    /// Each output's sum when all inputs are zero.
    offsets: [[i32; LANES]; STRIP_VECTORS],
}

/// The rows of one tile, across all strips.
struct ByteTile {
    steps: Vec<InputStep>,
    units: [f32; TILE_ROWS],
}

impl Linear {
    /// `weights` has a row for each output, as PyTorch keeps it. Outputs must fill whole strips.
    pub fn new(weights: &[f32], bias: &[f32], precision: Precision) -> Self {
        let inputs = weights.len() / bias.len();
        let strips = weights.chunks_exact(STRIP_WIDTH * inputs);
        let weights = match precision {
            Precision::Floats => Weights::Floats(strips.map(FloatStrip::new).collect()),
            Precision::Bytes => Weights::Bytes(
                strips.map(|rows| dispatch!(level(), simd => ByteStrip::new(simd, rows))).collect(),
            ),
        };
        Self { weights, bias: Span::split(bias) }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len() * STRIP_WIDTH
    }

    pub fn of(&self, input: &Matrix) -> Matrix {
        let mut output = Matrix::zeros(input.rows(), self.outputs());
        self.apply(input, &mut output, Finish::Write);
        output
    }

    /// Idle threads of the current pool take some of the strips.
    pub fn apply(&self, input: &Matrix, output: &mut Matrix, finish: Finish) {
        let outputs = output.par_strips_mut().zip(&self.bias).enumerate();
        match &self.weights {
            Weights::Floats(strips) => outputs.for_each(|(at, (output, bias))| {
                dispatch!(level(), simd => strips[at].multiply(simd, input, bias, output, finish));
            }),
            Weights::Bytes(strips) => {
                let input = round_tiles(input);
                outputs.for_each(|(at, (output, bias))| {
                    let next = strips.get(at + 1);
                    dispatch!(level(), simd => strips[at].multiply(simd, &input, bias, output, finish, next));
                });
            }
        }
    }
}

impl Finish {
    #[inline(always)]
    fn put<S: Simd>(self, simd: S, results: &Tile, output: &mut Tile) {
        for (results, output) in results.iter().zip(output) {
            for vector in 0..STRIP_VECTORS {
                let result = results.load(simd, vector);
                let finished = match self {
                    Self::Write => result,
                    Self::Add => result + output.load(simd, vector),
                    Self::Activate(gelu) => gelu.of(simd, result),
                };
                output.store(vector, finished);
            }
        }
    }
}

impl FloatStrip {
    fn new(rows: &[f32]) -> Self {
        let inputs = rows.len() / STRIP_WIDTH;
        let mut spans = vec![Span::ZERO; inputs];
        for (output, row) in rows.chunks_exact(inputs).enumerate() {
            for (span, &weight) in spans.iter_mut().zip(row) {
                span.numbers_mut()[output] = weight;
            }
        }
        Self(spans)
    }

    #[inline(always)]
    fn multiply<S: Simd>(
        &self,
        simd: S,
        input: &Matrix,
        bias: &Span,
        output: &mut [Tile],
        finish: Finish,
    ) {
        for (tile, output) in output.iter_mut().enumerate() {
            let mut results = [*bias; TILE_ROWS];
            for (strip, weights) in self.0.chunks(STRIP_WIDTH).enumerate() {
                let input = &input.strip(strip)[tile];
                floats::add_product(simd, &mut results, input, weights, STRIP_WIDTH);
            }
            finish.put(simd, &results, output);
        }
    }
}

impl ByteStrip {
    #[inline(always)]
    fn new<S: Simd>(simd: S, rows: &[f32]) -> Self {
        let inputs = rows.len() / STRIP_WIDTH;
        let mut steps = vec![WeightStep::zeroed(); inputs / STEP];
        let mut units = Span::ZERO;
        let mut row = vec![Span::ZERO; inputs / STRIP_WIDTH];
        let mut quads = vec![[0; LANES]; row.len()];
        for (output, weights) in rows.chunks_exact(inputs).enumerate() {
            bytemuck::cast_slice_mut(&mut row).copy_from_slice(weights);
            units.numbers_mut()[output] = round_weights(simd, &mut row, &mut quads) / GAIN;
            for (step, &[first, second]) in steps.iter_mut().zip(quads.as_flattened().as_chunks().0)
            {
                step.0[0].as_flattened_mut()[output] = first;
                step.0[1].as_flattened_mut()[output] = second;
            }
        }
        let zeros = vec![[[Quad::from_ne_bytes([INPUT_ZERO as u8; 4]); 2]; TILE_ROWS]; steps.len()];
        let mut sums = Sums::zeroed();
        bytes::product(simd, &zeros, &steps, &mut sums);
        Self { steps, units, offsets: sums[0] }
    }

    /// Meanwhile the `next` strip is brought from memory, a share with each tile.
    #[inline(always)]
    fn multiply<S: Simd>(
        &self,
        simd: S,
        input: &[ByteTile],
        bias: &Span,
        output: &mut [Tile],
        finish: Finish,
        next: Option<&Self>,
    ) {
        let next = next.map_or(&[][..], |next| &next.steps);
        let mut shares = next.chunks(self.steps.len().div_ceil(input.len()));
        let mut sums = Sums::zeroed();
        let mut results = Tile::zeroed();
        for (input, output) in input.iter().zip(output) {
            prefetch(shares.next().unwrap_or_default());
            bytes::product(simd, &input.steps, &self.steps, &mut sums);
            for ((results, sums), unit) in results.iter_mut().zip(&sums).zip(input.units) {
                for (vector, sums) in sums.iter().enumerate() {
                    let offsets = i32x16::load_array_ref(simd, &self.offsets[vector]);
                    let sums: f32x16<S> = (i32x16::load_array_ref(simd, sums) - offsets).to_float();
                    let units = self.units.load(simd, vector) * unit;
                    results.store(vector, sums.mul_add(units, bias.load(simd, vector)));
                }
            }
            finish.put(simd, &results, output);
        }
    }
}

fn round_tiles(input: &Matrix) -> Vec<ByteTile> {
    let tiles = (0..input.tiles_in_strip()).into_par_iter();
    tiles.map(|tile| dispatch!(level(), simd => ByteTile::new(simd, input, tile))).collect()
}

impl ByteTile {
    #[inline(always)]
    fn new<S: Simd>(simd: S, input: &Matrix, tile: usize) -> Self {
        let mut steps = vec![InputStep::zeroed(); input.width() / STEP];
        let mut units = [0.0; TILE_ROWS];
        let mut spans = Vec::with_capacity(input.strip_count());
        let mut quads = vec![[0; LANES]; input.strip_count()];
        for (row, unit) in units.iter_mut().enumerate() {
            spans.clear();
            spans.extend(input.spans(tile * TILE_ROWS + row));
            *unit = round_inputs(simd, &mut spans, &mut quads);
            for (step, quads) in steps.iter_mut().zip(quads.as_flattened().as_chunks().0) {
                step[row] = *quads;
            }
        }
        Self { steps, units }
    }
}
