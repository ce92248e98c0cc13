//! What is a descriptor, and how far apart are two?
//!
//! A descriptor is stored as 32-bit *words*. Beside them a space may *precompute* a few numbers
//! that depend on its settings and save work in every comparison, such as a signature's similarity
//! to itself.

pub mod bytes;
pub mod cosine;
mod descriptor;
pub mod dtw;
mod edit;
pub mod ground;
mod hamming;
mod hausdorff;
mod jaccard;
mod kernel;
pub mod keypoints;
mod lcss;
mod levenshtein;
pub mod lp;
mod qfd;
mod series;
mod settings;
pub mod signature;
pub mod simd;
mod sketch;
pub mod sqfd;
mod strings;
mod text;
mod transport;
mod tree;
mod tree_edit;
mod vector;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use descriptor::{Descriptor, Series, Tree};
pub use settings::SpaceSettings;
pub use signature::Signature;

use crate::error::Result;

/// The share of a 64-bit bound that is given up to cover rounding. The longest sums here err by a
/// hundredth of it.
const ROUNDING: f64 = 1e-9;

pub trait Space: Send + Sync {
    /// Checks a descriptor and gives its stored form. The form is part of the data format.
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>>;

    /// The reverse of `pack`. It takes any words without a panic, since restores pass it untrusted
    /// ones.
    fn unpack(&self, words: &[u32]) -> Option<Descriptor>;

    /// Refuses a descriptor that makes no sense beside a `known` one, where the settings alone
    /// cannot tell, such as a series of another width. A distance between the two exists all the
    /// same.
    fn check_comparable(&self, _known: &[u32], _new: &[u32]) -> Result<()> {
        Ok(())
    }

    fn geometry(&self) -> Geometry<'_>;

    fn precomputed_len(&self) -> usize {
        0
    }

    fn precompute_into(&self, _words: &[u32], _precomputed: &mut [f64]) {}

    /// Prepares to compare `query` with many items.
    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a>;

    /// Maps a reported distance, in increasing order, to the metric that `geometry` describes.
    fn metric(&self, distance: f64) -> f64 {
        distance
    }

    /// Whether its words are those of `keypoints::View`, which an inverted file can list.
    fn holds_keypoints(&self) -> bool {
        false
    }

    /// An item that is farther than this is no hit, whatever the query asks for.
    fn farthest_hit(&self) -> f64 {
        f64::INFINITY
    }

    /// Turns lower bounds on that metric into lower bounds on reported distances.
    fn bounds_from_metric(&self, _bounds: &mut [f32]) {}
}

impl dyn Space + '_ {
    pub fn precompute(&self, words: &[u32]) -> Vec<f64> {
        let mut precomputed = vec![0.0; self.precomputed_len()];
        self.precompute_into(words, &mut precomputed);
        precomputed
    }

    /// The distance between two packed descriptors, for callers that need only one.
    pub fn distance(&self, a: &[u32], b: &[u32]) -> f64 {
        let (precomputed_a, precomputed_b) = (self.precompute(a), self.precompute(b));
        self.probe(Operand { words: a, precomputed: &precomputed_a })
            .distance(Operand { words: b, precomputed: &precomputed_b })
    }
}

/// A packed descriptor with what is precomputed for it.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub words: &'a [u32],
    pub precomputed: &'a [f64],
}

/// One query, ready to be compared.
pub trait Probe {
    /// The distance that is reported: finite, not negative, and the same bits on every CPU.
    fn distance(&mut self, item: Operand) -> f64;

    /// Bounds on `distance`, where those cost less. Once `low` exceeds `limit`, `high` no longer
    /// matters.
    fn estimate(&mut self, item: Operand, _limit: f64) -> Interval {
        Interval::exact(self.distance(item))
    }

    /// A lower bound on `distance` that costs far less than `estimate`, if the space has one.
    fn lower_bound(&mut self, _item: Operand) -> Option<f64> {
        None
    }

    /// Writes such a bound for each of a run of precomputed rows, if those alone give one and it
    /// pays to take them together.
    fn lower_bounds(&mut self, _precomputed_rows: &[f64], _lower_bounds: &mut [f32]) -> bool {
        false
    }

    /// Roughly how many nanoseconds `estimate` spends on an item like the query. It only guides the
    /// choice of plan.
    fn effort(&self) -> usize {
        1000
    }

    /// The part that the query and a hit share, in spaces that find one.
    fn region(&mut self, _item: Operand) -> Option<Region> {
        None
    }
}

/// The part that two pictures share: its left, top, right and bottom, as fractions of each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Region {
    pub query: [f32; 4],
    pub item: [f32; 4],
}

/// Bounds on a distance. Equal bounds are the distance itself.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn exact(distance: f64) -> Self {
        Self { low: distance, high: distance }
    }

    pub fn at_least(low: f64) -> Self {
        Self { low, high: f64::INFINITY }
    }

    /// What a lower bound says, if that settles the matter.
    #[inline]
    fn above(low: Option<f64>, limit: f64) -> Option<Self> {
        low.filter(|&low| low > limit).map(Self::at_least)
    }

    /// The outcome of a comparison that gives up past `limit`.
    #[inline]
    fn exact_or_beyond(distance: Option<f64>, limit: f64) -> Self {
        distance.map_or_else(|| Self::at_least(limit.next_up()), Self::exact)
    }
}

/// What is proven about a distance, which decides the bounds that the index may use.
#[derive(Clone, Copy)]
pub enum Geometry<'a> {
    /// The metric is the length of a difference in some inner-product space.
    Hilbert(&'a dyn Hilbert),
    Metric,
    Neither,
}

pub trait Hilbert {
    /// Picks elements whose span should come close to holding the sample, in a form that only
    /// `pivots` reads.
    fn choose_pivots(&self, sample: &[Operand]) -> Vec<f32>;

    fn pivots(&self, chosen: &[f32]) -> Box<dyn Pivots>;
}

/// Fixed elements of a Hilbert space, known through their inner products.
pub trait Pivots: Send + Sync {
    fn count(&self) -> usize;

    /// The most principal directions in their span that are worth keeping for each item.
    fn directions(&self) -> usize {
        127
    }

    /// All inner products among the pivots, row by row, or `None` when they are orthonormal.
    fn gram(&self) -> Option<Vec<f64>>;

    /// Writes ⟨item, pivot⟩ for each pivot, good to 64-bit rounding, and returns ⟨item, item⟩.
    fn products(&self, item: Operand, out: &mut [f64]) -> f64;
}
