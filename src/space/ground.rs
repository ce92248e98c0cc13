//! The ground distance between centroids, for the spaces that have no other parameter.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::kernel::cloud::Points;
use super::signature::{self, PackedSignature};
use crate::error::Result;

/// Signatures whose centroids are compared by Euclidean distance, after scaling each axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroundSettings {
    /// Numbers in each centroid.
    pub dims: usize,
    /// A factor for each axis. The default is all 1.
    #[serde(default)]
    pub scales: Vec<f64>,
}

impl GroundSettings {
    pub(super) fn complete(&mut self) -> Result<Self> {
        signature::complete_axes(self.dims, &mut self.scales)?;
        Ok(self.clone())
    }

    /// A signature's weights and centroids.
    pub(super) fn split<'a>(&'a self, words: &'a [u32]) -> (&'a [f32], Points<'a>) {
        let PackedSignature { weights, axes } = PackedSignature::new(words, self.dims);
        (weights, Points { axes, count: weights.len(), scales: &self.scales })
    }
}
