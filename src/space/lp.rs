//! The Minkowski distances.

use std::sync::Arc;

use fearless_simd::Level;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::codes::Codes;
use super::kernel::rounded::Rounded;
use super::kernel::vector::{gaps, powers, squares, widest_gap};
use super::vector::{self, Axes, Embed};
use super::{
    Descriptor, Geometry, Hilbert, Interval, Operand, Pivots, Probe, ROUNDING, Space, simd,
};
use crate::error::{Error, Result};

/// Up to this power, a difference of 32-bit floats neither overflows nor underflows in 64 bits.
const MAX_PLAIN_POWER: f64 = 6.0;
const EMBED: Embed = |item| vector::widened(item.words);

/// The Lp distance between vectors: (Σ |x − y|ᵖ)^(1/p).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LpSettings {
    /// Numbers in each vector.
    pub dims: usize,
    #[serde(default = "euclidean")]
    pub p: Power,
}

/// A number of at least 1, or `"inf"` for the greatest difference along any axis. The default is 2.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "p must be a number of at least 1, or \"inf\"")]
pub enum Power {
    Finite(f64),
    Infinite(Infinity),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Infinity {
    Inf,
}

fn euclidean() -> Power {
    Power::Finite(2.0)
}

impl LpSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        vector::check_dims(self.dims, vector::MAX_DIMS)?;
        let p = match self.p {
            Power::Finite(p) if p >= 1.0 => p,
            Power::Infinite(_) => f64::INFINITY,
            Power::Finite(p) => {
                let message = format!("p must be at least 1, or \"inf\", not {p}");
                return Err(Error::invalid("invalid_settings", message).at("p"));
            }
        };
        let precomputed = match p {
            2.0 => Rounded::new(simd::level(), self.dims, 0).map(Rounding::Rounded),
            1.0 | f64::INFINITY => {
                Codes::new(simd::level(), self.dims, p == 1.0).map(Rounding::Codes)
            }
            _ => None,
        };
        Ok(Arc::new(Lp { dims: self.dims, p, precomputed }))
    }
}

struct Lp {
    dims: usize,
    p: f64,
    precomputed: Option<Rounding>,
}

#[derive(Clone, Copy)]
enum Rounding {
    Rounded(Rounded),
    Codes(Codes),
}

impl Space for Lp {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        vector::pack(descriptor, self.dims)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        vector::unpack(words)
    }

    fn geometry(&self) -> Geometry<'_> {
        if self.p == 2.0 { Geometry::Hilbert(self) } else { Geometry::Metric }
    }

    fn precomputed_len(&self) -> usize {
        match self.precomputed {
            Some(Rounding::Rounded(rounded)) => rounded.precomputed_len(),
            Some(Rounding::Codes(codes)) => codes.precomputed_len(),
            None => 0,
        }
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        match self.precomputed {
            Some(Rounding::Rounded(rounded)) => rounded.write(&vector::widened(words), precomputed),
            Some(Rounding::Codes(codes)) => codes.write(vector::values(words), precomputed),
            None => {}
        }
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let p = self.p;
        let plain = p.is_infinite() || (p <= MAX_PLAIN_POWER && p.fract() == 0.0);
        Box::new(LpProbe {
            level: simd::level(),
            p,
            plain,
            query: EMBED(query),
            packed: query,
            precomputed: self.precomputed,
        })
    }
}

impl Hilbert for Lp {
    fn choose_pivots(&self, sample: &[Operand]) -> Vec<f32> {
        vector::choose_axes(sample, self.dims, EMBED)
    }

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots> {
        Axes::boxed(chosen, EMBED)
    }
}

struct LpProbe<'a> {
    level: Level,
    p: f64,
    /// Whether the distance needs no call of `pow` for each axis.
    plain: bool,
    query: Vec<f64>,
    packed: Operand<'a>,
    precomputed: Option<Rounding>,
}

impl Probe for LpProbe<'_> {
    fn effort(&self) -> usize {
        vector::effort(self.query.len()) * if self.plain { 1 } else { 4 }
    }

    // The system's `pow` varies with the CPU, and libm's does not.
    fn distance(&mut self, item: Operand) -> f64 {
        let (level, query, item) = (self.level, &self.query[..], vector::values(item.words));
        match self.p {
            2.0 => squares(level, query, item).sqrt(),
            1.0 => gaps(level, query, item),
            f64::INFINITY => widest_gap(level, query, item),
            p if self.plain => libm::pow(powers(level, query, item, p as u32), 1.0 / p),
            p => {
                let widest = widest_gap(level, query, item).max(f64::MIN_POSITIVE);
                let shares =
                    query.iter().zip(item).map(|(a, &b)| (a - f64::from(b)).abs() / widest);
                widest * libm::pow(shares.map(|share| libm::pow(share, p)).sum(), 1.0 / p)
            }
        }
    }

    /// log Σ|x|ᵖ is convex in p, so it lies above the line through two whole powers on one side of
    /// p.
    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        if !self.plain {
            let whole =
                if self.p < MAX_PLAIN_POWER - 1.0 { self.p.ceil() } else { MAX_PLAIN_POWER - 2.0 };
            let sum = |p| powers(self.level, &self.query, vector::values(item.words), p);
            let (first, second) = (sum(whole as u32), sum(whole as u32 + 1));
            let low = first.powf(1.0 / self.p)
                * (second / first).powf(1.0 - whole / self.p)
                * (1.0 - ROUNDING);
            if first > 0.0 && low > limit {
                return Interval::at_least(low);
            }
        }
        Interval::exact(self.distance(item))
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        match self.precomputed {
            Some(Rounding::Rounded(rounded)) => rounded.lower_bounds(
                self.packed.precomputed,
                precomputed_rows,
                lower_bounds,
                |distance| distance,
            ),
            Some(Rounding::Codes(codes)) => codes.lower_bounds(
                vector::values(self.packed.words),
                precomputed_rows,
                lower_bounds,
            ),
            None => return false,
        }
        true
    }
}
