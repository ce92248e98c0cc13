//! Weighted sums of a similarity function over all pairs of centroids from two signatures.

use fearless_simd::{Level, dispatch, f32x8, f64x4, f64x8, prelude::*};

use super::real::{Real, exp2, mul_add};
use crate::space::signature::PackedSignature;

/// A similarity as a function of the distance d between two staged centroids.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    /// 2^(−d²/2)
    Gaussian,
    /// 1 ÷ (α + d)
    Heuristic(f64),
    /// −d
    Minus,
}

/// How one axis of a packed signature is staged: `(value − centre) × gain`.
#[derive(Clone, Copy)]
pub struct Axis<T> {
    pub index: usize,
    pub centre: T,
    pub gain: T,
}

/// A signature staged in tiles of one vector's width. A tile has a row for each axis, then a row of
/// −‖centroid‖²/2, then a row of weights. Spare lanes repeat a centroid with no weight.
#[derive(Default)]
pub struct Tiles<T> {
    values: Vec<T>,
    /// The greatest length of a staged centroid.
    pub reach: f64,
}

/// A signature, and the factor that its weights are staged with.
pub type Weighted<'a> = (PackedSignature<'a>, f64);

/// Sums for each centroid need a multiple of this many.
pub const PRECISE_LANES: usize = 8;

/// Stages the side of a rough sum that is used many times.
pub fn rough_stage(level: Level, axes: &[Axis<f32>], signature: Weighted) -> Tiles<f32> {
    #[inline(always)]
    fn native<S: Simd>(simd: S, axes: &[Axis<f32>], signature: Weighted, tiles: &mut Tiles<f32>) {
        stage::<S, f32, S::f32s>(simd, axes, signature, tiles);
    }
    let mut tiles = Tiles::default();
    dispatch!(level, simd => native(simd, axes, signature, &mut tiles));
    tiles
}

/// Stages the first side of a precise sum.
pub fn precise_stage(level: Level, axes: &[Axis<f64>], signature: Weighted) -> Tiles<f64> {
    let mut tiles = Tiles::default();
    dispatch!(level, simd => stage::<_, f64, f64x8<_>>(simd, axes, signature, &mut tiles));
    tiles
}

/// Sums of one function on one SIMD level.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub level: Level,
    pub function: Function,
}

impl Kernel {
    /// Σᵢⱼ wᵢ wⱼ f(aᵢ, bⱼ) in 32-bit floats. `staged` is left holding `b`.
    pub fn rough_sum(
        self,
        axes: &[Axis<f32>],
        a: &Tiles<f32>,
        b: Weighted,
        staged: &mut Tiles<f32>,
    ) -> f32 {
        #[inline(always)]
        fn native<S: Simd>(
            simd: S,
            function: Function,
            dims: usize,
            a: &Tiles<f32>,
            b: &Tiles<f32>,
        ) -> f32 {
            sweep::<S, f32, S::f32s, 8>(simd, function, dims, a, b, None)
        }
        dispatch!(self.level, simd => {
            stage::<_, f32, f32x8<_>>(simd, axes, b, staged);
            native(simd, self.function, axes.len(), a, staged)
        })
    }

    /// Σᵢⱼ wᵢ wⱼ f(aᵢ, bⱼ) in 64-bit floats, and into `each` the sum for each i. The vector widths
    /// are fixed, so that every CPU adds in the same order.
    pub fn precise_sum(
        self,
        axes: &[Axis<f64>],
        a: &Tiles<f64>,
        b: Weighted,
        each: Option<&mut [f64]>,
    ) -> f64 {
        let mut staged = Tiles::default();
        dispatch!(self.level, simd => {
            stage::<_, f64, f64x4<_>>(simd, axes, b, &mut staged);
            sweep::<_, f64, f64x8<_>, 4>(simd, self.function, axes.len(), a, &staged, each)
        })
    }
}

#[inline(always)]
fn stage<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(
    simd: S,
    axes: &[Axis<T>],
    (signature, weight_factor): Weighted,
    tiles: &mut Tiles<T>,
) {
    let count = signature.count();
    let tile_len = (axes.len() + 2) * V::LEN;
    tiles.values.resize(count.div_ceil(V::LEN) * tile_len, T::default());
    let zero = V::splat(simd, T::default());
    let lanes = V::from_fn(simd, |lane| T::from(lane as f32));
    let mut longest = zero;
    for (number, tile) in tiles.values.chunks_exact_mut(tile_len).enumerate() {
        // The last tile overlaps the one before it, which saves a scalar loop over the remainder.
        let start = (number * V::LEN).min(count.saturating_sub(V::LEN));
        let (rows, rest) = tile.split_at_mut(axes.len() * V::LEN);
        let mut square = zero;
        for (axis, row) in axes.iter().zip(rows.chunks_exact_mut(V::LEN)) {
            let values = &signature.axes[axis.index * count..][..count];
            let staged = (load::<S, T, V>(simd, values, start) - axis.centre) * axis.gain;
            square += staged * staged;
            staged.store_slice(row);
        }
        longest = longest.max(square);
        (square * T::from(-0.5f32)).store_slice(&mut rest[..V::LEN]);
        let weights = load::<S, T, V>(simd, signature.weights, start) * T::nearest(weight_factor);
        let repeated = lanes.simd_lt(T::from((number * V::LEN - start) as f32));
        let spare = repeated | lanes.simd_ge(T::from(count as f32));
        spare.select(zero, weights).store_slice(&mut rest[V::LEN..]);
    }
    tiles.reach = longest.reduce_max().into().sqrt();
}

#[inline(always)]
fn load<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(
    simd: S,
    values: &[f32],
    start: usize,
) -> V {
    match values.get(start..start + V::LEN) {
        Some(whole) => V::from_fn(simd, |lane| whole[lane].into()),
        None => V::from_fn(simd, |lane| values[lane.min(values.len() - 1)].into()),
    }
}

#[inline(always)]
fn sweep<S: Simd, T: Real, V: SimdFloat<S, Element = T>, const N: usize>(
    simd: S,
    function: Function,
    dims: usize,
    a: &Tiles<T>,
    b: &Tiles<T>,
    each: Option<&mut [T]>,
) -> T {
    // Each arm gets a loop of its own. A choice inside the loop would push its values out of the
    // registers.
    match function {
        Function::Gaussian => pairs::<S, T, V, N>(simd, Function::Gaussian, dims, a, b, each),
        Function::Heuristic(alpha) => {
            pairs::<S, T, V, N>(simd, Function::Heuristic(alpha), dims, a, b, each)
        }
        Function::Minus => pairs::<S, T, V, N>(simd, Function::Minus, dims, a, b, each),
    }
}

/// Compares each tile of `a`, one centroid a lane, with `N` centroids of `b` at a time.
#[inline(always)]
fn pairs<S: Simd, T: Real, V: SimdFloat<S, Element = T>, const N: usize>(
    simd: S,
    function: Function,
    dims: usize,
    a: &Tiles<T>,
    b: &Tiles<T>,
    mut each: Option<&mut [T]>,
) -> T {
    // As a dot product the Gaussian's exponent takes half the instructions, at the price of some
    // cancellation.
    let by_dot = !T::REPRODUCIBLE && matches!(function, Function::Gaussian);
    let zero = V::splat(simd, T::default());
    let mut total = zero;
    for (number, tile) in a.values.chunks_exact((dims + 2) * V::LEN).enumerate() {
        let (rows, rest) = tile.split_at(dims * V::LEN);
        let (bias, weights) =
            (V::from_slice(simd, &rest[..V::LEN]), V::from_slice(simd, &rest[V::LEN..]));
        let mut sums = [zero; 2];
        for others in b.values.as_chunks::<N>().0.chunks_exact(dims + 2) {
            let (other_rows, [other_bias, other_weights]) =
                others.split_last_chunk().expect("two rows follow the axes");
            let mut values = [zero; N];
            if by_dot {
                for (value, &other) in values.iter_mut().zip(other_bias) {
                    *value = bias + other;
                }
            }
            for (row, other_row) in rows.chunks_exact(V::LEN).zip(other_rows) {
                let row = V::from_slice(simd, row);
                for (value, &other) in values.iter_mut().zip(other_row) {
                    let (left, right) = if by_dot {
                        (row, V::splat(simd, other))
                    } else {
                        (row - other, row - other)
                    };
                    *value = mul_add(left, right, *value);
                }
            }
            for at in 0..N {
                let similarity = match function {
                    Function::Gaussian => {
                        exp2(simd, if by_dot { values[at] } else { values[at] * T::from(-0.5f32) })
                    }
                    Function::Heuristic(alpha) => (values[at].sqrt() + T::nearest(alpha)).recip(),
                    Function::Minus => -values[at].sqrt(),
                };
                sums[at % 2] = mul_add(similarity, V::splat(simd, other_weights[at]), sums[at % 2]);
            }
        }
        let sum = sums[0] + sums[1];
        if let Some(each) = &mut each {
            sum.store_slice(&mut each[number * V::LEN..][..V::LEN]);
        }
        total = mul_add(sum, weights, total);
    }
    total.as_slice().iter().sum()
}
