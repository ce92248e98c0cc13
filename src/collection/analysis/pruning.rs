//! Builds an index of each kind, and runs the same searches through it and through a scan.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cpu_time::ThreadTime;
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::meter::{EXACT, Meter};
use crate::cancel::Cancel;
use crate::collection::sample::{Sample, TRAINING_ITEMS};
use crate::collection::schema::IndexSpec;
use crate::collection::search::{Searcher, Strategy};
use crate::collection::segment::{Index, LiveSegment, RowAddress, SavedModel};
use crate::error::Result;
use crate::index::{BoundKind, IndexSettings, MethodKind};
use crate::metadata::Documents;
use crate::space::{Geometry, Operand, Space};
use crate::store::folder::Folder;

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

/// What an access method costs on the sample.
#[derive(Serialize, ToSchema)]
pub struct MethodCost {
    /// Of a search for 10 neighbours. Except in a `pivot_table`, distances to pivots and routing
    /// objects count too.
    distance_computations: f64,
    search_ms: f64,
    /// `scan_ms` ÷ `search_ms`.
    speedup: f64,
    /// By the clock, with training.
    build_ms: f64,
    /// What it holds beside the items.
    bytes: usize,
}

pub struct Trial<'a> {
    /// In id order.
    sample: &'a Sample<'a>,
    /// Its rows in random order. Training takes the first, and the queries are the last.
    shuffled: Vec<usize>,
}

/// What a query takes on average.
struct Cost {
    distances: f64,
    milliseconds: f64,
}

impl<'a> Trial<'a> {
    pub fn new(sample: &'a Sample<'a>, random: &mut fastrand::Rng) -> Self {
        let mut shuffled: Vec<_> = (0..sample.count()).collect();
        random.shuffle(&mut shuffled);
        Self { sample, shuffled }
    }

    fn queries(&self) -> &[usize] {
        &self.shuffled[self.shuffled.len().saturating_sub(QUERIES)..]
    }

    pub fn steps(&self, space: &dyn Space) -> usize {
        let tables = exact_bounds(space).into_iter().flatten().map(steps_to_place);
        self.sample.count() * (self.queries().len() + tables.sum::<usize>())
    }

    /// The time of a scan, and the figures of the triangle and projection bounds.
    pub fn measure(
        &self,
        spec: &Arc<IndexSpec>,
        items: &[Operand],
        meter: &Meter,
    ) -> Result<(f64, [Option<Pruning>; 2])> {
        let bare = self.sample.segment(0..items.len(), &Index::untrained(spec))?;
        let scan_ms = self.search(spec, bare, Strategy::Scan, meter)?.milliseconds;
        let training = self.training(items);
        let measure = |bound| -> Result<Pruning> {
            let pivots = (bound == BoundKind::Triangle).then_some(PIVOTS);
            let settings = IndexSettings { method: None, bound: Some(bound), pivots };
            let index = trained(spec.with(spec.definition.space.clone(), settings)?, &training)?;
            let whole = self.build(&index, steps_to_place(bound), meter)?;
            let Cost { distances, milliseconds } =
                self.search(&index.spec, whole, Strategy::Index, meter)?;
            Ok(Pruning {
                distance_computations: distances,
                search_ms: milliseconds,
                speedup: scan_ms / milliseconds,
            })
        };
        let [triangle, projection] = exact_bounds(&*spec.space);
        Ok((scan_ms, [triangle.map(measure).transpose()?, projection.map(measure).transpose()?]))
    }

    pub fn steps_for_methods(&self) -> usize {
        MethodKind::ALL.len() * self.steps_for_a_method()
    }

    fn steps_for_a_method(&self) -> usize {
        self.sample.count() * self.queries().len()
    }

    pub fn compare_methods(
        &self,
        spec: &Arc<IndexSpec>,
        items: &[Operand],
        scan_ms: f64,
        meter: &Meter,
    ) -> Result<BTreeMap<MethodKind, MethodCost>> {
        let mut costs = BTreeMap::new();
        let training = self.training(items);
        for method in MethodKind::ALL {
            meter.advance(self.steps_for_a_method())?;
            if matches!(spec.space.geometry(), Geometry::Neither) {
                continue;
            }
            let settings = IndexSettings { method: Some(method), ..IndexSettings::default() };
            let started = Instant::now();
            let index = trained(spec.with(spec.definition.space.clone(), settings)?, &training)?;
            let whole = self.sample.segment(0..items.len(), &index)?;
            let build_ms = started.elapsed().as_secs_f64() * 1e3;
            let tables =
                whole.tables.iter().map(|own| own.blob.bytes.len() + own.table.anonymous_bytes());
            let bytes = tables.sum::<usize>()
                + index.trained_model().map_or(0, |model| model.anonymous_bytes());
            let Cost { distances, milliseconds } =
                self.search(&index.spec, whole, Strategy::Index, meter)?;
            let cost = MethodCost {
                distance_computations: distances,
                search_ms: milliseconds,
                speedup: scan_ms / milliseconds,
                build_ms,
                bytes,
            };
            costs.insert(method, cost);
        }
        Ok(costs)
    }

    fn training<'b>(&self, items: &[Operand<'b>]) -> Vec<Operand<'b>> {
        self.shuffled.iter().take(TRAINING_ITEMS).map(|&row| items[row]).collect()
    }

    fn build(&self, index: &Index, steps_a_row: usize, meter: &Meter) -> Result<LiveSegment> {
        let count = self.sample.count();
        let place = |start: usize| {
            let run = start..count.min(start + RUN);
            meter.advance(run.len() * steps_a_row)?;
            self.sample.segment(run, index)
        };
        let runs: Vec<_> =
            (0..count).into_par_iter().step_by(RUN).map(place).collect::<Result<_>>()?;
        self.sample.merge(&runs, index)
    }

    /// The thread's own clock leaves out waits for a busy processor.
    fn search(
        &self,
        spec: &Arc<IndexSpec>,
        segment: LiveSegment,
        strategy: Strategy,
        meter: &Meter,
    ) -> Result<Cost> {
        let segments = [segment];
        let never = Cancel::default();
        let mut searcher = Searcher::new(&segments, spec, &never)?;
        searcher.strategy = strategy;
        let started = ThreadTime::now();
        let mut distances = 0;
        for &row in self.queries() {
            meter.advance(if strategy == Strategy::Scan { self.sample.count() } else { 0 })?;
            let query = RowAddress { segment: 0, row };
            searcher.excluded = vec![query];
            // As a query from outside, which has to be placed.
            let mut searches = [searcher.search_for(searcher.operand(query))];
            searcher.run(&mut searches, NEIGHBOURS, f64::INFINITY);
            distances += searches[0].work.distances;
        }
        let milliseconds = (started.elapsed().as_secs_f64() * 1e3).max(1e-6);
        let count = self.queries().len() as f64;
        Ok(Cost { distances: distances as f64 / count, milliseconds: milliseconds / count })
    }
}

fn trained(spec: Arc<IndexSpec>, sample: &[Operand]) -> Result<Index> {
    let mut index = Index::untrained(&spec);
    if let Some(model) = spec.method.as_ref().and_then(|method| method.train(&*spec.space, sample))
    {
        index.model = Some(Arc::new(SavedModel::new(model, &Folder::new(Default::default()))?));
    }
    Ok(index)
}

/// The triangle and projection bounds, where they are exact.
fn exact_bounds(space: &dyn Space) -> [Option<BoundKind>; 2] {
    match space.geometry() {
        Geometry::Hilbert(_) => [Some(BoundKind::Triangle), Some(BoundKind::Projection)],
        Geometry::Metric => [Some(BoundKind::Triangle), None],
        Geometry::Neither => [None, None],
    }
}

fn steps_to_place(bound: BoundKind) -> usize {
    EXACT * if bound == BoundKind::Triangle { PIVOTS } else { 16 }
}
