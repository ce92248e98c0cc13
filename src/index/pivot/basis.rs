//! The trained map from descriptors to points. A stale basis prunes less, but is never wrong.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::point::{Norm, Point};
use super::projection::{Directions, Projection};
use super::triangle::Triangle;
use crate::space::{Geometry, Operand, Space};

/// Items placed to find the grid's range.
const GRID_SAMPLE: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Projection,
    Triangle { pivots: usize },
}

pub struct Basis {
    map: Map<Projection, Triangle>,
    pub(super) grid: Grid,
}

#[derive(Serialize, Deserialize)]
enum Map<P, T> {
    Projection(P),
    Triangle(T),
}

impl Basis {
    /// `sample` is in random order. `None` when it gives nothing to prune by, or the bound does not
    /// hold in the space.
    pub fn train(space: &dyn Space, bound: Bound, sample: &[Operand]) -> Option<Self> {
        let map = match (bound, space.geometry()) {
            (Bound::Projection, Geometry::Hilbert(hilbert)) => {
                Map::Projection(Projection::new(hilbert, Directions::train(hilbert, sample)?))
            }
            (Bound::Triangle { pivots }, Geometry::Hilbert(_) | Geometry::Metric) => {
                Map::Triangle(Triangle::train(space, pivots, sample)?)
            }
            _ => return None,
        };
        let points =
            sample.par_iter().take(GRID_SAMPLE).map(|&item| map.place(space, item).coordinates);
        Some(Self { grid: Grid::train(map.norm(), &points.collect::<Vec<_>>()), map })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let map = match &self.map {
            Map::Projection(projection) => Map::Projection(&projection.directions),
            Map::Triangle(triangle) => Map::Triangle(triangle),
        };
        postcard::to_stdvec(&(map, &self.grid)).expect("a basis has only numbers")
    }

    pub fn from_bytes(space: &dyn Space, bytes: &[u8]) -> Option<Self> {
        let (map, grid) = postcard::from_bytes(bytes).ok()?;
        let map = match (map, space.geometry()) {
            (Map::Projection(found), Geometry::Hilbert(hilbert)) => {
                Map::Projection(Projection::new(hilbert, found))
            }
            (Map::Projection(_), _) => return None,
            (Map::Triangle(triangle), _) => Map::Triangle(triangle),
        };
        Some(Self { map, grid })
    }

    pub(super) fn norm(&self) -> Norm {
        self.map.norm()
    }

    /// The distance that 1 stands for in a point's coordinates.
    pub(super) fn unit(&self) -> f64 {
        match &self.map {
            Map::Projection(projection) => projection.directions.unit,
            Map::Triangle(triangle) => triangle.unit,
        }
    }

    /// The number of coordinates.
    pub(super) fn width(&self) -> usize {
        match &self.map {
            Map::Projection(projection) => projection.width(),
            Map::Triangle(triangle) => triangle.width(),
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        match &self.map {
            Map::Projection(projection) => projection.heap_bytes(),
            Map::Triangle(triangle) => triangle.heap_bytes(),
        }
    }

    pub(super) fn place(&self, space: &dyn Space, item: Operand) -> Point {
        self.map.place(space, item)
    }
}

impl Map<Projection, Triangle> {
    fn norm(&self) -> Norm {
        match self {
            Self::Projection(_) => Norm::Euclidean,
            Self::Triangle(_) => Norm::Maximum,
        }
    }

    fn place(&self, space: &dyn Space, item: Operand) -> Point {
        match self {
            Self::Projection(projection) => projection.place(item),
            Self::Triangle(triangle) => triangle.place(space, item),
        }
    }
}
