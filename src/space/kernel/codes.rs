//! Vectors rounded to a byte for each axis, which bound the L1 and L∞ distances from a quarter of
//! the memory.

use fearless_simd::{Level, dispatch, f32x8, prelude::*};

/// Axes past the last whole group are left out, which can only lower a distance.
const GROUP: usize = 16;
/// A code has seven bits, so that eight of them always make a finite precomputed number.
const TOP_CODE: f32 = 127.0;
/// The value of code 0, the step between codes, and the distance from the vector to its rounding.
const HEADER: usize = 3;

/// The layout of what is precomputed for vectors of some length.
#[derive(Clone, Copy)]
pub struct Codes {
    level: Level,
    groups: usize,
    /// Whether gaps are added, as in L1, or the greatest is taken.
    sum: bool,
}

impl Codes {
    /// `None` for vectors so short that they are as quick to compare as their codes.
    pub fn new(level: Level, dims: usize, sum: bool) -> Option<Self> {
        (dims >= 2 * GROUP).then_some(Self { level, groups: dims / GROUP, sum })
    }

    pub fn precomputed_len(self) -> usize {
        HEADER + self.groups * GROUP / size_of::<f64>()
    }

    pub fn write(self, values: &[f32], precomputed: &mut [f64]) {
        let (header, codes) = precomputed.split_at_mut(HEADER);
        let least = values.iter().copied().fold(f32::MAX, f32::min);
        let step = values.iter().copied().fold(least, f32::max) / TOP_CODE - least / TOP_CODE;
        let mut error = 0.0f64;
        for (code, &value) in bytemuck::cast_slice_mut::<f64, u8>(codes).iter_mut().zip(values) {
            *code = ((value - least) / step + 0.5).clamp(0.0, TOP_CODE) as u8;
            let gap = (f64::from(value) - f64::from(f32::from(*code) * step + least)).abs();
            error = if self.sum { error + gap } else { error.max(gap) };
        }
        header.copy_from_slice(&[least.into(), step.into(), error.min(f64::MAX)]);
    }

    /// Writes a lower bound on the distance from `query` to the vector of each precomputed row.
    pub fn lower_bounds(self, query: &[f32], precomputed_rows: &[f64], lower_bounds: &mut [f32]) {
        if self.sum {
            dispatch!(self.level, simd => self.each::<_, true>(simd, query, precomputed_rows, lower_bounds));
        } else {
            dispatch!(self.level, simd => self.each::<_, false>(simd, query, precomputed_rows, lower_bounds));
        }
    }

    #[inline(always)]
    fn each<S: Simd, const SUM: bool>(
        self,
        simd: S,
        query: &[f32],
        precomputed_rows: &[f64],
        lower_bounds: &mut [f32],
    ) {
        // One rounding for each addition in a lane, and a few besides.
        let shrink = 1.0 - (self.groups + 8) as f64 * f64::from(f32::EPSILON);
        for (lower_bound, precomputed) in
            lower_bounds.iter_mut().zip(precomputed_rows.chunks_exact(self.precomputed_len()))
        {
            let (least, step, error) =
                (precomputed[0] as f32, precomputed[1] as f32, precomputed[2]);
            let mut lanes = [f32x8::splat(simd, 0.0); 2];
            let codes: &[[u8; GROUP]] = bytemuck::cast_slice(&precomputed[HEADER..]);
            for (codes, query) in codes.iter().zip(query.as_chunks::<GROUP>().0) {
                for (half, lanes) in lanes.iter_mut().enumerate() {
                    let values =
                        f32x8::from_fn(simd, |lane| codes[8 * half + lane].into()) * step + least;
                    let gaps = (values - f32x8::from_slice(simd, &query[8 * half..][..8])).abs();
                    *lanes = if SUM { *lanes + gaps } else { lanes.max(gaps) };
                }
            }
            let rough = if SUM {
                (lanes[0] + lanes[1]).reduce_sum()
            } else {
                lanes[0].max(lanes[1]).reduce_max()
            };
            let low = (f64::from(rough) * shrink - error) as f32;
            *lower_bound = if low.is_normal() { low.max(0.0) } else { 0.0 };
        }
    }
}
