//! Vectors rounded to seven bits for each axis, which bound the Euclidean distance through one
//! product of bytes.
//!
//! A vector's rounding is `mean + step × (code − the mean code)`. By the triangle inequality, two
//! vectors are at least as far apart as their roundings, less the distance from each to its own.

use fearless_simd::{Level, dispatch, f64x8, prelude::*, u8x64, u32x16};

use crate::space::ROUNDING;
use crate::space::bytes::pair_products;

const GROUP: usize = 64;
/// Eight codes of seven bits always make a finite precomputed number.
const TOP_CODE: f64 = 127.0;
/// Over n axes: √n × the mean; the step; the step × the summed codes ÷ √n; the squared length about
/// the mean; the error.
const HEADER: usize = 5;
const LANES: usize = 8;

/// The layout of a precomputed row that holds `own` numbers of its space's, then a rounding.
#[derive(Clone, Copy)]
pub struct Rounded {
    level: Level,
    own: usize,
    groups: usize,
}

impl Rounded {
    /// `None` for vectors so short that the table always prunes well.
    pub fn new(level: Level, dims: usize, own: usize) -> Option<Self> {
        (dims >= 16).then_some(Self { level, own, groups: dims.div_ceil(GROUP) })
    }

    pub fn precomputed_len(self) -> usize {
        self.own + HEADER + self.groups * GROUP / size_of::<f64>()
    }

    pub fn write(self, values: &[f64], precomputed: &mut [f64]) {
        let (header, codes) = precomputed[self.own..].split_at_mut(HEADER);
        let (least, most) = values
            .iter()
            .fold((f64::MAX, f64::MIN), |(least, most), &x| (least.min(x), most.max(x)));
        let step = (most - least) / TOP_CODE;
        let (mut sum, mut squares, mut error, per_step) = (0u64, 0u64, 0.0, step.recip());
        for (code, &value) in bytemuck::cast_slice_mut::<f64, u8>(codes).iter_mut().zip(values) {
            *code = ((value - least) * per_step + 0.5).clamp(0.0, TOP_CODE) as u8;
            (sum, squares) = (sum + u64::from(*code), squares + u64::from(*code).pow(2));
            error += (value - least - f64::from(*code) * step).powi(2);
        }
        let count = values.len() as f64;
        let (root, spread) =
            (count.sqrt(), (squares * values.len() as u64 - sum * sum) as f64 / count);
        let error = error.sqrt() * (1.0 + ROUNDING) + 1e-14 * root * least.abs().max(most.abs());
        let raised = step * sum as f64 / root;
        header.copy_from_slice(&[least * root + raised, step, raised, step * step * spread, error]);
    }

    /// Writes a lower bound on the distance from the vector of one precomputed row to that of each
    /// of the others, after `map`.
    pub fn lower_bounds(
        self,
        query: &[f64],
        precomputed_rows: &[f64],
        lower_bounds: &mut [f32],
        map: impl Fn(f64) -> f64,
    ) {
        if !precomputed_rows.is_empty() {
            dispatch!(self.level, simd => self.each(simd, query, precomputed_rows, lower_bounds, map));
        }
    }

    #[inline(always)]
    fn each<S: Simd>(
        self,
        simd: S,
        query: &[f64],
        precomputed_rows: &[f64],
        lower_bounds: &mut [f32],
        map: impl Fn(f64) -> f64,
    ) {
        let (length, codes) = (self.precomputed_len(), self.codes(query));
        let [mean, step, raised, spread, error] = *self.header(query);
        for (lower_bounds, precomputed_rows) in
            lower_bounds.chunks_mut(LANES).zip(precomputed_rows.chunks(LANES * length))
        {
            let (mut products, mut headers) = ([0; LANES], [[0.0; LANES]; HEADER]);
            for (lane, precomputed) in (0..LANES).zip(precomputed_rows.chunks_exact(length)) {
                let mut sums = u32x16::splat(simd, 0);
                for (a, b) in codes.iter().zip(self.codes(precomputed)) {
                    let (a, b) = (u8x64::load_array_ref(simd, a), u8x64::load_array_ref(simd, b));
                    sums += pair_products(simd, a, b).pairwise_widening_add();
                }
                products[lane] = sums.reduce_sum() as i32;
                headers
                    .iter_mut()
                    .zip(self.header(precomputed))
                    .for_each(|(lanes, &value)| lanes[lane] = value);
            }
            let other = |field: usize| f64x8::load_array(simd, headers[field]);
            let cross = f64x8::from_fn(simd, |lane| products[lane].into()) * other(1) * step
                - other(2) * raised;
            let apart = other(0) - mean;
            // The terms of `cross` are at most twice as many spreads as there are axes, so this
            // covers their rounding.
            let square = (apart * apart + other(3) + spread) * (1.0 - ROUNDING) - cross * 2.0;
            let low = (square.max(0.0).sqrt() - other(4) - error).max(0.0);
            let low = low.to_array().map(|low| {
                (map(low) * (1.0 - f64::from(f32::EPSILON)) - f64::from(f32::MIN_POSITIVE))
                    .clamp(0.0, f32::MAX.into()) as f32
            });
            match lower_bounds.first_chunk_mut() {
                Some(whole) => *whole = low,
                None => lower_bounds.copy_from_slice(&low[..lower_bounds.len()]),
            }
        }
    }

    #[inline(always)]
    fn header(self, precomputed: &[f64]) -> &[f64; HEADER] {
        precomputed[self.own..].first_chunk().expect("a precomputed has a header")
    }

    #[inline(always)]
    fn codes(self, precomputed: &[f64]) -> &[[u8; GROUP]] {
        bytemuck::cast_slice::<f64, u8>(&precomputed[self.own + HEADER..]).as_chunks().0
    }
}
