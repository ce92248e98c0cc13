//! Mean average precision: each query ranks all the other items, and those of its own class are
//! relevant.

use std::collections::HashMap;

use rayon::prelude::*;

use super::meter::Meter;
use crate::cancel::Cancel;
use crate::collection::sample::Sample;
use crate::error::{Error, Result};
use crate::metadata::{Cache, Columns, Documents, Path};
use crate::space::{Operand, Space};

/// The comparisons that all the queries together may take, and about how many nanoseconds.
const COMPARISONS: usize = 3_000_000;
const EFFORT: usize = 25_000_000_000;
const FEWEST_QUERIES: usize = 100;
/// Room for the labels of the largest sample.
const LABEL_BYTES: usize = 16 << 20;

pub struct Classes {
    /// An item without a label is ranked, but is never relevant.
    of_item: Vec<Option<u128>>,
    queries: Vec<usize>,
}

impl Classes {
    /// `effort` is the nanoseconds that a comparison takes.
    pub fn new(
        sample: &Sample,
        label: &str,
        effort: usize,
        random: &mut fastrand::Rng,
    ) -> Result<Self> {
        let invalid = |message| Error::invalid("invalid_query", message).at("label");
        let path = Path::parse(label).map_err(|error| invalid(error.message))?;
        let column =
            Columns::new(&Cache::new(LABEL_BYTES)).groups(sample, &path, &Cancel::default())?;
        if column.missing() == sample.count() {
            return Err(invalid(format!(
                "none of the {} items measured has the field {label:?}",
                sample.count()
            )));
        }
        let of_item: Vec<_> = (0..sample.count()).map(|row| column.group(row)).collect();
        let mut sizes = HashMap::new();
        of_item.iter().flatten().for_each(|class| *sizes.entry(class).or_insert(0) += 1);
        let has_peers = |&item: &usize| of_item[item].is_some_and(|class| sizes[&class] > 1);
        // Even steps through the classes give each its share of the queries, which errs less than a
        // plain draw.
        let mut all: Vec<_> = (0..sample.count()).filter(has_peers).collect();
        random.shuffle(&mut all);
        all.sort_by_key(|&item| of_item[item]);
        let count =
            (COMPARISONS.min(EFFORT / effort) / sample.count()).max(FEWEST_QUERIES).min(all.len());
        let queries =
            (0..count).map(|step| all[(2 * step + 1) * all.len() / (2 * count)]).collect();
        Ok(Self { of_item, queries })
    }

    pub fn queries(&self) -> usize {
        self.queries.len()
    }

    pub fn steps(&self) -> usize {
        self.queries.len() * self.of_item.len()
    }

    pub fn mean_average_precision(
        &self,
        space: &dyn Space,
        items: &[Operand],
        meter: &Meter,
    ) -> Result<Option<f64>> {
        let each = |&query| {
            meter.advance(items.len()).map(|()| self.average_precision(space, items, query))
        };
        let precisions = self.queries.par_iter().map(each).collect::<Result<Vec<_>>>()?;
        Ok((!precisions.is_empty())
            .then(|| precisions.iter().sum::<f64>() / precisions.len() as f64))
    }

    /// The ranking is the one that a search gives. Of an irrelevant item it only matters which two
    /// relevant ones it falls between, and an estimate mostly settles that.
    fn average_precision(&self, space: &dyn Space, items: &[Operand], query: usize) -> f64 {
        let mut probe = space.probe(items[query]);
        let others = (0..items.len()).filter(|&item| item != query);
        let (relevant, irrelevant): (Vec<_>, Vec<_>) =
            others.partition(|&item| self.of_item[item] == self.of_item[query]);
        let mut relevant: Vec<_> =
            relevant.into_iter().map(|item| (probe.distance(items[item]), item)).collect();
        relevant.sort_by(|a, b| a.0.total_cmp(&b.0));
        let farthest = relevant[relevant.len() - 1].0;

        let mut just_before = vec![0; relevant.len() + 1];
        for item in irrelevant {
            let place = |distance: f64| relevant.partition_point(|&own| own < (distance, item));
            let estimate = probe.estimate(items[item], farthest);
            let (first, last) = (place(estimate.low), place(estimate.high));
            just_before[if first >= last { first } else { place(probe.distance(items[item])) }] +=
                1;
        }
        let mut rank = 0;
        let precision = |found: usize| {
            rank += just_before[found - 1] + 1;
            found as f64 / rank as f64
        };
        (1..=relevant.len()).map(precision).sum::<f64>() / relevant.len() as f64
    }
}
