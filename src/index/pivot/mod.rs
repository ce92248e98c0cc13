//! The pivot table.
//!
//! A [`Basis`] maps each descriptor to a *point*, so that the distance between two points never
//! exceeds the distance between their descriptors. [`Levels`] holds the points of a run of rows:
//!
//! | Level | Holds for each row | Is read for |
//! | --- | --- | --- |
//! | coarse | 32 bytes, in blocks of near neighbours | blocks whose bounding box is near |
//! | fine | 64 more bytes | rows that pass the coarse level |
//! | full | every coordinate, as floats | rows that pass the fine level |
//!
//! There is also a box around each *region* of 32 blocks.

mod basis;
mod blocks;
mod gauge;
mod grid;
mod kernel;
mod levels;
mod plan;
mod point;
mod projection;
mod shortlist;
mod triangle;
mod walk;

use std::any::Any;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use fearless_simd::dispatch;

use self::basis::Basis;
pub use self::basis::Bound;
use self::gauge::{Gauge, Placed, RowBounds};
use self::levels::Levels;
use self::plan::Costs;
use self::point::Norm;
use self::walk::TableWalk;
use super::column::Column;
use super::mask::Mask;
use super::method::{Bounds, Earlier, Method, Model, QueryState, Structure};
use super::refiner::Refiner;
use crate::memory::LINE;
use crate::space::{Geometry, Operand, Space, simd};

impl Method for Bound {
    fn train(&self, space: &dyn Space, sample: &[Operand]) -> Option<Arc<dyn Model>> {
        Some(Arc::new(Basis::train(space, *self, sample)?))
    }

    fn load(&self, space: &dyn Space, bytes: &[u8]) -> Option<Arc<dyn Model>> {
        Some(Arc::new(Basis::from_bytes(space, bytes)?))
    }
}

impl Model for Basis {
    fn to_bytes(&self) -> Vec<u8> {
        Basis::to_bytes(self)
    }

    fn anonymous_bytes(&self) -> usize {
        self.heap_bytes()
    }

    fn bytes_per_row(&self) -> usize {
        self.width() * size_of::<f32>() + 2 * LINE
    }

    fn write(
        &self,
        space: &dyn Space,
        column: Column,
        earlier: Earlier,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let stored = |row| {
            let (structure, row) = earlier(row)?;
            Some((structure as &dyn Any).downcast_ref::<Levels>()?.point(row))
        };
        let point = |row| stored(row).unwrap_or_else(|| self.place(space, column.get(row)));
        Levels::write(self, column.rows(), &point, out)
    }

    fn open(self: Arc<Self>, rows: usize, bytes: Bytes) -> Option<Arc<dyn Structure>> {
        Some(Arc::new(Levels::open(self, rows, bytes)?))
    }
}

impl Structure for Levels {
    fn row_of_slot(&self) -> Option<&[u32]> {
        Some(&self.row_of_slot)
    }

    fn anonymous_bytes(&self) -> usize {
        self.copied_bytes
    }

    fn search(&self, mut refiner: Refiner, mask: Option<&Mask>, state: &mut QueryState) {
        let allowed = || mask.map(|mask| mask.rows(Some(&self.row_of_slot)));
        // A metric's own bounds often beat the triangle bound, so they go first.
        let is_selective = |query: &Placed| plan::is_selective(&refiner, self, &query.point);
        if matches!(refiner.space.geometry(), Geometry::Metric)
            && !state.get().is_some_and(is_selective)
            && refiner.by_lower_bounds_until(allowed().as_deref(), |refiner, run| {
                plan::walk_pays(refiner, self, run)
            })
        {
            return;
        }
        let costs = Costs::new(&mut refiner, self.basis.norm(), mask.is_some());
        if costs.too_few_to_walk(refiner.column.rows(), mask, refiner.collector.limit()) {
            return refiner.by_lower_bounds(allowed().as_deref());
        }
        let gauge = self.gauge(refiner.space, refiner.query, state);
        let mut walk = TableWalk::new(gauge, mask, refiner, costs);
        let finished = match self.basis.norm() {
            Norm::Euclidean => dispatch!(simd::level(), simd => walk.run::<_, true>(simd)),
            Norm::Maximum => dispatch!(simd::level(), simd => walk.run::<_, false>(simd)),
        };
        if !finished {
            walk.give_up().by_lower_bounds(allowed().as_deref());
        }
    }

    fn start_from(&self, row: usize, state: &mut QueryState) {
        state.get_or_insert_with(|| Placed::new(&self.basis, self.point(row)));
    }

    fn bounds<'a>(
        &'a self,
        space: &'a dyn Space,
        query: Operand,
        state: &'a mut QueryState,
    ) -> Option<Box<dyn Bounds + 'a>> {
        Some(Box::new(RowBounds::new(space, self.gauge(space, query, state))))
    }
}

impl Levels {
    /// Places the query, unless an earlier table of this basis has.
    fn gauge<'a>(
        &'a self,
        space: &dyn Space,
        query: Operand,
        state: &'a mut QueryState,
    ) -> Gauge<'a> {
        let place = || Placed::new(&self.basis, self.basis.place(space, query));
        Gauge::new(state.get_or_insert_with(place), self)
    }
}
