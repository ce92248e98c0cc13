//! How well a collection can be indexed, and at what cost in retrieval quality, for each α.
//! `docs/method.md` has the definitions. Every α is measured on the same seeded draws, so the rows
//! differ by α alone.

mod candidates;
mod distribution;
mod meter;
mod precision;
mod pruning;
mod recommend;

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::distribution::{Distribution, Triplets};
use self::meter::Meter;
use self::precision::Classes;
use self::pruning::{Pruning, Trial};
use super::Progress;
use super::generation::Generation;
use super::rows::Row;
use crate::error::{Error, Result};
use crate::space::sqfd::Similarity;
use crate::space::{Operand, Space};

const MOST_ITEMS: usize = 10_000;
/// A costly distance gets a smaller sample, down to this.
const FEWEST_ITEMS: usize = 1000;
/// About how many nanoseconds one scan of the sample may take.
const SCAN_EFFORT: usize = 40_000_000;
const MOST_BYTES: usize = 256 << 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnalysisRequest {
    /// The values to try. The default is eight, around the one in use.
    #[schema(min_items = 1, max_items = 32)]
    alphas: Option<Vec<f64>>,
    /// The default is the collection's own.
    similarity: Option<Similarity>,
    /// The metadata field that holds each item's class. Without it, retrieval quality is not
    /// measured.
    label: Option<String>,
    /// Equal seeds draw equal samples. The default is 0.
    seed: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct Analysis {
    items: usize,
    /// Every figure describes a random sample of this many items, which is all of them unless the
    /// collection is large.
    sampled_items: usize,
    /// `null` unless the space is SQFD.
    similarity: Option<Similarity>,
    /// The number of random pairs behind each histogram, and of random triplets behind each count
    /// of violations.
    pairs: usize,
    /// The number of queries behind each mean average precision.
    labelled_queries: usize,
    /// One for each α, in the order asked for. A space without α has one.
    rows: Vec<AnalysisRow>,
    /// With a label: of the values within 1% of the best mean average precision, the one of lowest
    /// intrinsic dimensionality. Without: the one nearest to the α in use at which the index rules
    /// out nine items in ten.
    recommended_alpha: Option<f64>,
}

#[derive(Serialize, ToSchema)]
struct AnalysisRow {
    alpha: Option<f64>,
    #[serde(flatten)]
    distribution: Distribution,
    /// `null` without a label, or when no two items share one.
    mean_average_precision: Option<f64>,
    /// The processor time that comparing a query with every sampled item takes.
    scan_ms: f64,
    /// The paper's table, with 100 pivots. `null` where it is not exact.
    triangle: Option<Pruning>,
    /// `null` where it is not exact.
    projection: Option<Pruning>,
}

impl Generation {
    pub fn analyse(&self, request: &AnalysisRequest, progress: Progress) -> Result<Analysis> {
        let (similarity, candidates) = candidates::of(&self.setup.settings.space, request)?;
        let mut random = fastrand::Rng::with_seed(request.seed.unwrap_or(0));
        let (rows, effort) = self.affordable_sample(random.u64(..))?;
        let triplets = Triplets::draw(rows.len(), &mut random);
        let classes = request
            .label
            .as_ref()
            .map(|label| Classes::new(&rows, label, effort, &mut random))
            .transpose()?;
        let trial = Trial::new(self, &rows, &mut random);

        let steps = triplets.steps() + classes.as_ref().map_or(0, Classes::steps) + trial.steps();
        let meter = Meter::new(progress, steps * candidates.len());
        let measure = |(alpha, space): (Option<f64>, Arc<dyn Space>)| {
            let precomputed_rows: Vec<_> =
                rows.par_iter().map(|row| space.precompute(row.words)).collect();
            let items: Vec<_> = rows
                .iter()
                .zip(&precomputed_rows)
                .map(|(row, precomputed)| Operand { words: row.words, precomputed })
                .collect();
            let distribution = triplets.measure(&*space, &items, &meter)?;
            let precision = classes
                .as_ref()
                .map(|classes| classes.mean_average_precision(&*space, &items, &meter));
            let mean_average_precision = precision.transpose()?.flatten();
            let (scan_ms, [triangle, projection]) = trial.measure(&space, &items, &meter)?;
            Ok(AnalysisRow {
                alpha,
                distribution,
                mean_average_precision,
                scan_ms,
                triangle,
                projection,
            })
        };
        let measured = candidates.into_iter().map(measure).collect::<Result<Vec<_>>>()?;
        let in_use = candidates::starting_alpha(&self.setup.settings.space, similarity);
        Ok(Analysis {
            items: self.items(),
            sampled_items: rows.len(),
            similarity,
            pairs: distribution::DRAWS,
            labelled_queries: classes.as_ref().map_or(0, Classes::queries),
            recommended_alpha: recommend::alpha(
                &measured,
                in_use,
                self.setup.settings.index.bound,
                rows.len(),
            ),
            rows: measured,
        })
    }

    /// The items to measure, in id order, and about how many nanoseconds a distance between two
    /// takes.
    fn affordable_sample(&self, seed: u64) -> Result<(Vec<Row<'_>>, usize)> {
        let (mut rows, space) = (self.sample(MOST_ITEMS, seed), self.setup.space());
        if rows.len() < 3 {
            let message = format!(
                "an analysis needs at least 3 items, and the collection has {}",
                rows.len()
            );
            return Err(Error::invalid("too_few_items", message));
        }
        let effort = |row: &Row| {
            space
                .probe(Operand { words: row.words, precomputed: &space.precompute(row.words) })
                .effort()
        };
        let few = &rows[..rows.len().min(32)];
        let effort = few.iter().map(effort).sum::<usize>().div_ceil(few.len()).max(1);
        let size = rows
            .iter()
            .map(|row| size_of_val(row.words))
            .sum::<usize>()
            .div_ceil(rows.len())
            .max(1);
        rows.truncate((SCAN_EFFORT / effort).max(FEWEST_ITEMS).min((MOST_BYTES / size).max(3)));
        rows.sort_unstable_by_key(|row| row.id);
        Ok((rows, effort))
    }
}
