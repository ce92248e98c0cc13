//! The quadratic form distance, which is Euclidean after mapping vectors by a factor of the matrix.

use std::sync::Arc;

use fearless_simd::Level;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::vector::{dot, squares};
use super::vector::{self, Axes, Embed};
use super::{Descriptor, Geometry, Hilbert, Operand, Pivots, Probe, Space, simd};
use crate::error::{Error, Result};

const MAX_DIMS: usize = 1024;
const MAX_ENTRY: f64 = 1e24;
/// How far rounding may have moved an entry from symmetry, and from semi-definiteness, relative to
/// the diagonal.
const SYMMETRY_SLACK: f64 = 1e-6;
const DEFINITENESS_SLACK: f64 = 1e-10;
const EMBED: Embed = |item| item.precomputed.to_vec();

/// The quadratic form distance between vectors: √((x − y)ᵀ A (x − y)).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QfdSettings {
    /// Numbers in each vector.
    pub dims: usize,
    /// A, row by row: symmetric and positive semi-definite.
    pub matrix: Vec<Vec<f64>>,
}

impl QfdSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        vector::check_dims(self.dims, MAX_DIMS)?;
        check(&self.matrix, self.dims)?;
        let message =
            "the matrix is not positive semi-definite, so some squared distances would be negative";
        let factor =
            factor(&self.matrix).ok_or_else(|| invalid("matrix".into(), message.into()))?;
        Ok(Arc::new(Qfd { dims: self.dims, factor }))
    }
}

fn invalid(field: String, message: String) -> Error {
    Error::invalid("invalid_settings", message).at(field)
}

fn check(matrix: &[Vec<f64>], dims: usize) -> Result<()> {
    if matrix.len() != dims {
        return Err(invalid(
            "matrix".into(),
            format!("expected a matrix of {dims} rows, but got {}", matrix.len()),
        ));
    }
    for (i, row) in matrix.iter().enumerate() {
        if row.len() != dims {
            let message = format!("expected a row of {dims} numbers, but got {}", row.len());
            return Err(invalid(format!("matrix[{i}]"), message));
        }
        if let Some(j) = row.iter().position(|entry| !(-MAX_ENTRY..=MAX_ENTRY).contains(entry)) {
            return Err(invalid(
                format!("matrix[{i}][{j}]"),
                format!("an entry must be within ±{MAX_ENTRY:e}"),
            ));
        }
        let skewed = |j: usize| {
            (row[j] - matrix[j][i]).abs() > SYMMETRY_SLACK * (row[i] * matrix[j][j]).abs().sqrt()
        };
        if let Some(j) = (0..i).find(|&j| skewed(j)) {
            let message =
                format!("the matrix must be symmetric, but {} mirrors {}", row[j], matrix[j][i]);
            return Err(invalid(format!("matrix[{i}][{j}]"), message));
        }
    }
    Ok(())
}

/// The rows of F with FᵀF = A, by Cholesky's method with pivoting. It is written out because a
/// library's blocked version gives different bits on different CPUs.
fn factor(matrix: &[Vec<f64>]) -> Option<Vec<Vec<f64>>> {
    let dims = matrix.len();
    let symmetric = |i: usize| (0..dims).map(|j| matrix[i][j].midpoint(matrix[j][i])).collect();
    let mut rest: Vec<Vec<f64>> = (0..dims).map(symmetric).collect();
    // Each axis is judged against its own diagonal entry, so that axes in very different units are
    // all kept.
    let sizes: Vec<f64> = (0..dims).map(|i| matrix[i][i].max(f64::MIN_POSITIVE).sqrt()).collect();
    let share = |rest: &[Vec<f64>], i: usize, j: usize| rest[i][j] / sizes[i] / sizes[j];
    let mut rows = Vec::new();
    while let Some(pivot) = (0..dims)
        .filter(|&i| share(&rest, i, i) > 4.0 * dims as f64 * f64::EPSILON)
        .max_by(|&a, &b| share(&rest, a, a).total_cmp(&share(&rest, b, b)))
    {
        let root = rest[pivot][pivot].sqrt();
        let row: Vec<f64> = rest[pivot].iter().map(|entry| entry / root).collect();
        for (entries, weight) in rest.iter_mut().zip(&row) {
            entries.iter_mut().zip(&row).for_each(|(entry, other)| *entry -= weight * other);
            entries[pivot] = 0.0;
        }
        rest[pivot].fill(0.0);
        rows.push(row);
    }
    if rows.is_empty() {
        rows.push(vec![0.0; dims]);
    }
    (0..dims)
        .all(|i| (0..dims).all(|j| share(&rest, i, j).abs() <= DEFINITENESS_SLACK))
        .then_some(rows)
}

/// What is precomputed is the mapped vector.
struct Qfd {
    dims: usize,
    factor: Vec<Vec<f64>>,
}

impl Space for Qfd {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        vector::pack(descriptor, self.dims)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        vector::unpack(words)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Hilbert(self)
    }

    fn precomputed_len(&self) -> usize {
        self.factor.len()
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        let (level, values) = (simd::level(), vector::values(words));
        precomputed
            .iter_mut()
            .zip(&self.factor)
            .for_each(|(mapped, row)| *mapped = dot(level, row, values));
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        Box::new(QfdProbe { level: simd::level(), query: query.precomputed })
    }
}

impl Hilbert for Qfd {
    fn choose_pivots(&self, sample: &[Operand]) -> Vec<f32> {
        vector::choose_axes(sample, self.factor.len(), EMBED)
    }

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots> {
        Axes::boxed(chosen, EMBED)
    }
}

struct QfdProbe<'a> {
    level: Level,
    query: &'a [f64],
}

impl Probe for QfdProbe<'_> {
    fn effort(&self) -> usize {
        vector::effort(2 * self.query.len())
    }

    fn distance(&mut self, item: Operand) -> f64 {
        squares(self.level, self.query, item.precomputed).sqrt()
    }
}
