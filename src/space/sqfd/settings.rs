use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Sqfd;
use crate::error::{Error, Result};
use crate::space::{Space, signature, simd};

/// The Signature Quadratic Form Distance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SqfdSettings {
    /// Numbers in each centroid.
    pub dims: usize,
    #[serde(default)]
    pub similarity: Similarity,
    /// The parameter of the Gaussian and heuristic functions.
    #[serde(default = "default_alpha")]
    pub alpha: f64,
    /// A factor for each axis. The default is all 1.
    #[serde(default)]
    pub scales: Vec<f64>,
    /// Divide each signature's weights by their sum.
    #[serde(default = "default_normalize")]
    pub normalize: bool,
}

/// The similarity of two centroids at distance d: exp(−αd²), 1 ÷ (α + d) or −d.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Similarity {
    #[default]
    Gaussian,
    Heuristic,
    Minus,
}

fn default_alpha() -> f64 {
    1.0
}

fn default_normalize() -> bool {
    true
}

impl SqfdSettings {
    pub fn build(&mut self) -> Result<Arc<dyn Space>> {
        signature::complete_axes(self.dims, &mut self.scales)?;
        if !(1e-9..=1e9).contains(&self.alpha) {
            let message = format!("alpha must be from 1e-9 to 1e9, not {}", self.alpha);
            return Err(Error::invalid("invalid_settings", message).at("alpha"));
        }
        if self.similarity == Similarity::Minus && !self.normalize {
            let message = "the minus function is a distance only between equal total weights, so it needs `normalize`";
            return Err(Error::invalid("invalid_settings", message).at("normalize"));
        }
        Ok(Arc::new(Sqfd::new(self, simd::level())))
    }
}
