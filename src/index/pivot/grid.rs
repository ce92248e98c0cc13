//! Points rounded to bytes. Items and queries share one grid, so clipping both can only bring them
//! closer, and the rounding alone counts as error.

use serde::{Deserialize, Serialize};

use super::point::{Norm, PointError};

pub const COARSE: usize = 32;
pub const FINE: usize = 64;
/// The coarse level's last pair holds its tail, so the fine level takes over from the pair before.
pub const SHARED: usize = COARSE - 2;

/// The share of a sample's values that a level's range covers.
const COVERED: f64 = 0.9997;

#[derive(Serialize, Deserialize)]
pub struct Grid {
    pub coarse: Scale,
    pub fine: Scale,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scale {
    pub step: f64,
    tail_centre: f64,
}

pub struct Code {
    pub coarse: [i8; COARSE],
    pub fine: [i8; FINE],
    /// How far the coarse level is from the true point.
    pub coarse_error: f64,
    /// The same for the coarse level's shared part with the fine level.
    pub fine_error: f64,
}

impl Grid {
    pub fn train(norm: Norm, sample: &[Vec<f32>]) -> Self {
        Self {
            coarse: Scale::train::<COARSE>(norm, sample, 0),
            fine: Scale::train::<FINE>(norm, sample, SHARED),
        }
    }

    pub fn encode(&self, norm: Norm, coordinates: &[f32], error: PointError) -> Code {
        let (coarse, coarse_errors) = self.coarse.encode(norm, level(norm, coordinates, 0), error);
        let (fine, fine_errors) = self.fine.encode(norm, level(norm, coordinates, SHARED), error);
        Code {
            coarse,
            fine,
            coarse_error: norm.length(coarse_errors.into_iter()) + error.length,
            fine_error: norm.length(coarse_errors.into_iter().take(SHARED).chain(fine_errors))
                + error.length,
        }
    }
}

impl Scale {
    fn train<const N: usize>(norm: Norm, sample: &[Vec<f32>], start: usize) -> Self {
        let mut levels: Vec<[f64; N]> =
            sample.iter().map(|point| level(norm, point, start)).collect();
        let tail_centre =
            levels.iter().map(|values| values[N - 1]).sum::<f64>() / levels.len() as f64;
        levels.iter_mut().for_each(|values| values[N - 1] -= tail_centre);
        let sizes = levels.as_flattened_mut();
        let rank = (sizes.len() as f64 * COVERED) as usize;
        let range = sizes.select_nth_unstable_by(rank, |a, b| a.abs().total_cmp(&b.abs())).1.abs();
        Self { step: range.max(1e-4) / 127.0, tail_centre }
    }

    /// The bytes, and the error in each.
    fn encode<const N: usize>(
        self,
        norm: Norm,
        mut values: [f64; N],
        error: PointError,
    ) -> ([i8; N], [f64; N]) {
        let tail_error = if norm == Norm::Euclidean { error.in_tail(values[N - 1]) } else { 0.0 };
        values[N - 1] -= self.tail_centre;
        let steps = values.map(|value| (value / self.step).clamp(-127.0, 127.0));
        let bytes = steps.map(|steps| ((steps + 127.5) as i32 - 127) as i8);
        let mut errors: [f64; N] =
            std::array::from_fn(|at| (steps[at] - f64::from(bytes[at])).abs() * self.step);
        errors[N - 1] += tail_error;
        (bytes, errors)
    }
}

/// `N` coordinates from `start`. Under the Euclidean norm the last is the length of all that come
/// later.
fn level<const N: usize>(norm: Norm, coordinates: &[f32], start: usize) -> [f64; N] {
    let tails = usize::from(norm == Norm::Euclidean);
    let end = (start + N - tails).min(coordinates.len() - tails);
    let mut values = [0.0; N];
    for (value, &coordinate) in values.iter_mut().zip(&coordinates[start.min(end)..end]) {
        *value = coordinate.into();
    }
    if norm == Norm::Euclidean {
        values[N - 1] = norm.length(coordinates[end..].iter().map(|&value| value.into()));
    }
    values
}
