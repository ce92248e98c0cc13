//! The list of access methods, and which of them are exact in which spaces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::inverted::InvertedFile;
use super::method::Method;
use super::metric::{Design, MetricMethod};
use super::pivot::Bound;
use crate::error::{Error, Result};
use crate::space::{Geometry, Space};

const DEFAULT_PIVOTS: usize = 32;
const MAX_PIVOTS: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IndexSettings {
    /// The default is `pivot_table`. The others need a metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<MethodKind>,
    /// Of a `pivot_table`. The default is the best bound that is exact for the space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<BoundKind>,
    /// The number of pivots of the `triangle` bound, `pm_tree`, `d_index` or `m_index`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivots: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MethodKind {
    PivotTable,
    MTree,
    PmTree,
    Gnat,
    DIndex,
    MIndex,
    DFile,
}

impl MethodKind {
    pub const ALL: [Self; 7] = [
        Self::PivotTable,
        Self::MTree,
        Self::PmTree,
        Self::Gnat,
        Self::DIndex,
        Self::MIndex,
        Self::DFile,
    ];

    /// `None` for the pivot table, which has a family of its own.
    fn design(self) -> Option<Design> {
        match self {
            Self::PivotTable => None,
            Self::MTree | Self::PmTree => Some(Design::MTree),
            Self::Gnat => Some(Design::Gnat),
            Self::DIndex => Some(Design::DIndex),
            Self::MIndex => Some(Design::MIndex),
            Self::DFile => Some(Design::DFile),
        }
    }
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
        if let Some(design) = self.method.and_then(MethodKind::design) {
            return Ok(Some(Arc::new(self.complete_metric(design, space.geometry())?)));
        }
        let bound = self.complete_bound(space.geometry())?;
        if space.holds_keypoints() {
            return Ok(Some(Arc::new(InvertedFile)));
        }
        self.method = bound.map(|_| MethodKind::PivotTable);
        Ok(bound.map(|bound| Arc::new(bound) as Arc<dyn Method>))
    }

    fn complete_metric(&mut self, design: Design, geometry: Geometry) -> Result<MetricMethod> {
        if matches!(geometry, Geometry::Neither) {
            let message =
                "this method needs a metric, and would lose hits in this space; leave it out";
            return Err(invalid("method", message));
        }
        if self.bound.is_some() {
            return Err(invalid("bound", "only the method `pivot_table` takes a bound"));
        }
        let has_pivots = matches!(
            self.method,
            Some(MethodKind::PmTree | MethodKind::DIndex | MethodKind::MIndex)
        );
        Ok(MetricMethod { design, pivots: self.complete_pivots(has_pivots)? })
    }

    fn complete_pivots(&mut self, has_pivots: bool) -> Result<usize> {
        match self.pivots {
            None if has_pivots => Ok(*self.pivots.insert(DEFAULT_PIVOTS)),
            None => Ok(0),
            Some(_) if !has_pivots => {
                let message = "only the `triangle` bound, `pm_tree`, `d_index` and `m_index` \
                               take a number of pivots";
                Err(invalid("pivots", message))
            }
            Some(pivots @ 1..=MAX_PIVOTS) => Ok(pivots),
            Some(pivots) => {
                let message = format!("pivots must be from 1 to {MAX_PIVOTS}, not {pivots}");
                Err(invalid("pivots", message))
            }
        }
    }

    fn complete_bound(&mut self, geometry: Geometry) -> Result<Option<Bound>> {
        let best = match geometry {
            Geometry::Hilbert(_) if self.pivots.is_none() => BoundKind::Projection,
            Geometry::Hilbert(_) | Geometry::Metric => BoundKind::Triangle,
            Geometry::Neither => BoundKind::None,
        };
        let kind = *self.bound.get_or_insert(best);
        let pivots = self.complete_pivots(kind == BoundKind::Triangle)?;
        match (kind, geometry) {
            (BoundKind::None, _) => Ok(None),
            (BoundKind::Projection, Geometry::Hilbert(_)) => Ok(Some(Bound::Projection)),
            (BoundKind::Triangle, Geometry::Hilbert(_) | Geometry::Metric) => {
                Ok(Some(Bound::Triangle { pivots }))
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
