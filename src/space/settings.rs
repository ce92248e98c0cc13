//! The list of spaces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Space;
use super::sqfd::SqfdSettings;
use crate::error::Result;

/// A distance and its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SpaceSettings {
    Sqfd(SqfdSettings),
}

impl SpaceSettings {
    /// Checks the parameters, fills in those left out, and makes the space. Fields in errors are relative to `space`.
    pub fn build(&mut self) -> Result<Arc<dyn Space>> {
        match self {
            Self::Sqfd(settings) => settings.build(),
        }
    }

    /// Whether descriptors stored under these settings are valid, word for word, under `other`.
    pub fn shares_descriptors_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Sqfd(a), Self::Sqfd(b)) => a.dims == b.dims,
        }
    }

    /// The scale of each axis, for spaces over signatures.
    pub fn scales_mut(&mut self) -> Option<&mut Vec<f64>> {
        match self {
            Self::Sqfd(settings) => Some(&mut settings.scales),
        }
    }
}
