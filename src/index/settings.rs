//! The list of access methods, and which of them are exact in which spaces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::inverted::InvertedFile;
use super::method::Method;
use super::pivot::Bound;
use crate::error::{Error, Result};
use crate::space::{Geometry, Space};

const DEFAULT_PIVOTS: usize = 32;
const MAX_PIVOTS: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IndexSettings {
    /// The default is the best bound that is exact for the space.
    pub bound: Option<BoundKind>,
    /// The number of pivots of the `triangle` bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivots: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoundKind {
    /// For distances in an inner-product space.
    Projection,
    /// The paper's table, for any metric.
    Triangle,
    /// No pivots: only the space's own lower bounds.
    None,
}

impl IndexSettings {
    /// Fills in the defaults, and refuses a method that could lose hits. `None` is a scan.
    pub fn build(&mut self, space: &dyn Space) -> Result<Option<Arc<dyn Method>>> {
        let bound = self.complete_bound(space.geometry())?;
        if space.holds_keypoints() {
            return Ok(Some(Arc::new(InvertedFile)));
        }
        Ok(bound.map(|bound| Arc::new(bound) as Arc<dyn Method>))
    }

    fn complete_bound(&mut self, geometry: Geometry) -> Result<Option<Bound>> {
        let best = match geometry {
            Geometry::Hilbert(_) if self.pivots.is_none() => BoundKind::Projection,
            Geometry::Hilbert(_) | Geometry::Metric => BoundKind::Triangle,
            Geometry::Neither => BoundKind::None,
        };
        let kind = *self.bound.get_or_insert(best);
        if let Some(pivots) = self.pivots {
            if kind != BoundKind::Triangle {
                return Err(invalid(
                    "pivots",
                    "only the `triangle` bound takes a number of pivots",
                ));
            }
            if !(1..=MAX_PIVOTS).contains(&pivots) {
                let message = format!("pivots must be from 1 to {MAX_PIVOTS}, not {pivots}");
                return Err(invalid("pivots", message));
            }
        }
        match (kind, geometry) {
            (BoundKind::None, _) => Ok(None),
            (BoundKind::Projection, Geometry::Hilbert(_)) => Ok(Some(Bound::Projection)),
            (BoundKind::Triangle, Geometry::Hilbert(_) | Geometry::Metric) => {
                Ok(Some(Bound::Triangle { pivots: *self.pivots.get_or_insert(DEFAULT_PIVOTS) }))
            }
            _ => {
                let message =
                    "this bound is not exact in this space; leave it out for the best that is";
                Err(invalid("bound", message))
            }
        }
    }
}

fn invalid(field: &str, message: impl Into<String>) -> Error {
    Error::invalid("invalid_settings", message).at(field).below("index")
}
