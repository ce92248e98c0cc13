//! The paper's bound, for any metric: max |d(q,p) − d(o,p)| ≤ d(q,o), over stored items p.

use serde::{Deserialize, Serialize};

use super::point::{LANES, Norm, Point, PointError};
use crate::index::pivots::{self, ABSOLUTE_ERROR, Pivot, RELATIVE_ERROR};
use crate::space::{Operand, Space};

#[derive(Serialize, Deserialize)]
pub struct Triangle {
    pivots: Vec<Pivot>,
    /// The typical difference between two items' distances to a pivot.
    pub unit: f64,
}

impl Triangle {
    /// `None` when all the items are alike.
    pub fn train(space: &dyn Space, count: usize, sample: &[Operand]) -> Option<Self> {
        let pivots = pivots::choose(space, count, sample);
        let variance = pivots.iter().map(|pivot| pivot.variance).sum::<f64>() / pivots.len() as f64;
        let unit = variance.sqrt();
        unit.is_normal().then_some(Self { pivots, unit })
    }

    pub fn width(&self) -> usize {
        self.pivots.len().next_multiple_of(LANES)
    }

    pub fn heap_bytes(&self) -> usize {
        self.pivots.iter().map(Pivot::heap_bytes).sum()
    }

    pub fn place(&self, space: &dyn Space, item: Operand) -> Point {
        let mut probe = space.probe(item);
        let mut coordinates = vec![0.0; self.width()];
        let mut farthest = 0f64;
        for (coordinate, pivot) in coordinates.iter_mut().zip(&self.pivots) {
            let distance = space.metric(probe.distance(pivot.operand()));
            farthest = farthest.max(distance);
            *coordinate = (distance - pivot.mean_distance) / self.unit;
        }
        let length = (ABSOLUTE_ERROR + RELATIVE_ERROR * farthest) / self.unit;
        Point::new(Norm::Maximum, coordinates.into_iter(), PointError { length, tail_square: 0.0 })
    }
}
