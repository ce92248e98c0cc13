//! How well a collection can be indexed, and at what cost in retrieval quality, for each α.
//! `docs/method.md` has the definitions. Every α is measured on the same seeded draws, so the rows
//! differ by α alone.

mod candidates;
mod distribution;
mod meter;
mod precision;
mod pruning;
mod recommend;
mod spread;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::candidates::Candidate;
use self::distribution::{Distribution, Triplets};
use self::meter::Meter;
use self::precision::Classes;
use self::pruning::{MethodCost, Pruning, Trial};
pub use self::spread::Spread;
use super::generation::Generation;
use super::sample::Sample;
use super::schema::DescriptorSchema;
use crate::cancel::Progress;
use crate::error::{Error, Result};
use crate::index::MethodKind;
use crate::metadata::Documents;
use crate::space::Operand;
use crate::space::sqfd::Similarity;

const MOST_ITEMS: usize = 10_000;
/// A costly distance gets a smaller sample, down to this.
const FEWEST_ITEMS: usize = 1000;
/// About how many nanoseconds one scan of the sample may take.
const SCAN_EFFORT: usize = 40_000_000;
const MOST_BYTES: usize = 256 << 20;
/// The cost of a distance is judged on this many items.
const TIMED_ITEMS: usize = 32;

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
    /// The descriptor to measure. The default is `default`.
    using: Option<String>,
    /// Also builds and times every access method, where the distance is a metric.
    #[serde(default)]
    methods: bool,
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
    /// When asked for: each access method that is exact here, with its default settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    methods: Option<BTreeMap<MethodKind, MethodCost>>,
}

impl Generation {
    pub fn analyse(&self, request: &AnalysisRequest, progress: &Progress) -> Result<Analysis> {
        let own = self.schema.descriptor(request.using.as_deref())?;
        let (similarity, candidates) = candidates::of(&own.settings.space, request)?;
        let mut random = fastrand::Rng::with_seed(request.seed.unwrap_or(0));
        let (sample, effort) = self.affordable_sample(own, random.u64(..))?;
        let triplets = Triplets::draw(sample.count(), &mut random);
        let label = request.label.as_ref();
        let classes =
            label.map(|label| Classes::new(&sample, label, effort, &mut random)).transpose()?;
        let trial = Trial::new(&sample, &mut random);

        let steps = triplets.steps()
            + classes.as_ref().map_or(0, Classes::steps)
            + trial.steps(own.space())
            + if request.methods { trial.steps_for_methods() } else { 0 };
        let meter = Meter::new(progress, steps * candidates.len());
        let mut rows = vec![];
        for Candidate { alpha, space } in candidates {
            let spec = own.index.with(space, Default::default())?;
            let space = &*spec.space;
            let precomputed = sample.precompute(space);
            let items = sample.operands(&precomputed);
            let distribution = triplets.measure(space, &items, &meter)?;
            let mean_average_precision = match &classes {
                Some(classes) => classes.mean_average_precision(space, &items, &meter)?,
                None => None,
            };
            let (scan_ms, [triangle, projection]) = trial.measure(&spec, &items, &meter)?;
            let compare = || trial.compare_methods(&spec, &items, scan_ms, &meter);
            let methods = request.methods.then(compare).transpose()?;
            rows.push(AnalysisRow {
                alpha,
                distribution,
                mean_average_precision,
                scan_ms,
                triangle,
                projection,
                methods,
            });
        }
        let in_use = candidates::starting_alpha(&own.settings.space, similarity);
        let bound = own.settings.index.bound;
        Ok(Analysis {
            items: self.holders(own.id()),
            sampled_items: sample.count(),
            similarity,
            pairs: distribution::DRAWS,
            labelled_queries: classes.as_ref().map_or(0, Classes::queries),
            recommended_alpha: recommend::alpha(&rows, in_use, bound, sample.count()),
            rows,
        })
    }

    /// The items to measure, in id order, and about how many nanoseconds a distance between two
    /// takes.
    fn affordable_sample(&self, own: &DescriptorSchema, seed: u64) -> Result<(Sample<'_>, usize)> {
        let mut sample = Sample::draw(self, own.id(), MOST_ITEMS, seed);
        let count = sample.count();
        if count < 3 {
            let message =
                format!("an analysis needs at least 3 items, and the collection has {count}");
            return Err(Error::invalid("too_few_items", message));
        }
        let mean = |among: usize, value: &dyn Fn(&[u32]) -> usize| {
            (0..among)
                .map(|number| value(sample.words(number)))
                .sum::<usize>()
                .div_ceil(among)
                .max(1)
        };
        let effort = mean(count.min(TIMED_ITEMS), &|words| {
            own.space()
                .probe(Operand { words, precomputed: &own.space().precompute(words) })
                .effort()
        });
        let size = mean(count, &|words| size_of_val(words));
        let within_time = (SCAN_EFFORT / effort).max(FEWEST_ITEMS);
        let within_memory = (MOST_BYTES / size).max(3);
        sample.rows.truncate(within_time.min(within_memory));
        sample.sort_by_id();
        Ok((sample, effort))
    }
}
