//! The edit distance between runs of words, up to a limit.

use rapidfuzz::distance::levenshtein::{Args, BatchComparator};

pub struct Levenshtein(BatchComparator<u32>);

impl Levenshtein {
    pub fn new(query: &[u32]) -> Self {
        Self(BatchComparator::new(query.iter().copied()))
    }

    pub fn distance(&self, item: &[u32]) -> f64 {
        self.0.distance(item.iter().copied()) as f64
    }

    /// The distance, unless it exceeds `limit`.
    pub fn within(&self, item: &[u32], limit: f64) -> Option<f64> {
        let args = Args::default().score_cutoff(limit as u32 as usize);
        self.0.distance_with_args(item.iter().copied(), &args).map(|edits| edits as f64)
    }
}
