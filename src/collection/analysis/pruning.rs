//! Builds a table under each bound, and runs the same searches through it and through a scan.

use std::sync::Arc;

use cpu_time::ThreadTime;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::meter::{EXACT, Meter};
use crate::collection::descriptor_index::DescriptorIndex;
use crate::collection::generation::{Generation, LiveSegment, merge};
use crate::collection::query::{Searcher, Strategy};
use crate::collection::rows::Row;
use crate::collection::segment::Segment;
use crate::collection::train;
use crate::error::Result;
use crate::index::{Basis, Bound};
use crate::space::{Geometry, Operand, Space};
use crate::store::folder::{Blob, Fill, Folder};

/// These three are the paper's.
const PIVOTS: usize = 100;
const QUERIES: usize = 100;
const NEIGHBOURS: usize = 10;
/// Items are placed this many at a time, so that the work can stop in between.
const RUN: usize = 256;

/// Means over searches for the 10 nearest neighbours of stored items.
#[derive(Serialize, ToSchema)]
pub struct Pruning {
    /// Items compared with the query, pivots apart.
    pub distance_computations: f64,
    /// Processor time, which includes mapping the query to the pivots.
    search_ms: f64,
    /// `scan_ms` ÷ `search_ms`.
    speedup: f64,
}

pub struct Trial<'a> {
    generation: &'a Generation,
    rows: Vec<Row<'a>>,
    /// The rows in random order. Training takes the first, and the queries are the last.
    shuffled: Vec<usize>,
}

impl<'a> Trial<'a> {
    pub fn new(generation: &'a Generation, rows: &[Row<'a>], random: &mut fastrand::Rng) -> Self {
        let mut shuffled: Vec<_> = (0..rows.len()).collect();
        random.shuffle(&mut shuffled);
        Self {
            generation,
            rows: rows.iter().map(|&row| Row { metadata: "{}", ..row }).collect(),
            shuffled,
        }
    }

    fn queries(&self) -> &[usize] {
        &self.shuffled[self.shuffled.len().saturating_sub(QUERIES)..]
    }

    pub fn steps(&self) -> usize {
        let tables =
            bounds(self.generation.setup.space()).into_iter().flatten().map(steps_to_place);
        self.rows.len() * (self.queries().len() + tables.sum::<usize>())
    }

    /// The time of a scan, and the figures of the triangle and projection bounds.
    pub fn measure(
        &self,
        space: &Arc<dyn Space>,
        items: &[Operand],
        meter: &Meter,
    ) -> Result<(f64, [Option<Pruning>; 2])> {
        let bare = Arc::new(DescriptorIndex::new(space.clone(), None));
        let (_, scan_ms) =
            self.search(&bare, Segment::write(&in_memory, &self.rows)?, Strategy::Scan, meter)?;
        let sample: Vec<_> =
            self.shuffled.iter().take(train::SAMPLE).map(|&row| items[row]).collect();
        let measure = |bound| -> Result<Pruning> {
            let lens = Arc::new(DescriptorIndex::new(space.clone(), Some(bound)));
            lens.basis.store(Basis::train(&**space, bound, &sample).map(Arc::new));
            let place = |rows: &[Row]| {
                meter.advance(rows.len() * steps_to_place(bound))?;
                let segment = Segment::write(&in_memory, rows)?;
                segment
                    .index(&in_memory, &lens, &[], |_| (0, 0))
                    .map(|()| LiveSegment::new(segment))
            };
            let parts = self.rows.par_chunks(RUN).map(place).collect::<Result<Vec<_>>>()?;
            let whole = merge(&in_memory, &parts, std::slice::from_ref(&lens))?;
            let (distance_computations, search_ms) =
                self.search(&lens, whole, Strategy::Index, meter)?;
            Ok(Pruning { distance_computations, search_ms, speedup: scan_ms / search_ms })
        };
        let [triangle, projection] = bounds(&**space);
        Ok((scan_ms, [triangle.map(measure).transpose()?, projection.map(measure).transpose()?]))
    }

    /// The mean distances and milliseconds of a query. The thread's own clock leaves out waits for
    /// a busy processor.
    fn search(
        &self,
        lens: &Arc<DescriptorIndex>,
        segment: Segment,
        strategy: Strategy,
        meter: &Meter,
    ) -> Result<(f64, f64)> {
        let generation =
            Generation { parts: vec![LiveSegment::new(segment)], ..self.generation.clone() };
        let mut searcher = Searcher::new(&generation, lens, strategy)?;
        let (started, mut distances) = (ThreadTime::now(), 0);
        for &query in self.queries() {
            meter.advance(if strategy == Strategy::Scan { self.rows.len() } else { 0 })?;
            searcher.except = Some((0, query));
            distances += searcher
                .run(&[searcher.operand((0, query))], NEIGHBOURS, f64::INFINITY)
                .1
                .distances;
        }
        let (milliseconds, count) =
            (started.elapsed().as_secs_f64() * 1e3, self.queries().len() as f64);
        Ok((distances as f64 / count, milliseconds.max(1e-6) / count))
    }
}

/// The triangle and projection bounds, where they are exact.
fn bounds(space: &dyn Space) -> [Option<Bound>; 2] {
    let triangle = Some(Bound::Triangle { pivots: PIVOTS });
    match space.geometry() {
        Geometry::Hilbert(_) => [triangle, Some(Bound::Projection)],
        Geometry::Metric => [triangle, None],
        Geometry::Neither => [None, None],
    }
}

fn steps_to_place(bound: Bound) -> usize {
    match bound {
        Bound::Triangle { pivots } => EXACT * pivots,
        Bound::Projection => EXACT * 16,
    }
}

fn in_memory(extension: &str, _size: usize, fill: Fill) -> std::io::Result<Blob> {
    Folder::new(Default::default()).create_in_memory(extension, fill)
}
