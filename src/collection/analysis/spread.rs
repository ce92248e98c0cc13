//! How far apart a descriptor's items typically are, by which descriptors can be weighed in a
//! blend.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::cancel::Cancel;
use crate::collection::generation::Generation;
use crate::collection::sample::Sample;
use crate::collection::schema::DescriptorSchema;
use crate::error::Result;

/// Every pair among this many items is measured.
const ITEMS: usize = 64;
/// A costly distance gets fewer pairs: as many as take about this many nanoseconds.
const EFFORT: usize = 200_000_000;

/// Of the distances between random items.
#[derive(Serialize, ToSchema)]
pub struct Spread {
    mean: f64,
    /// The standard deviation. Terms with its reciprocal as their weight have an equal say.
    deviation: f64,
}

impl Generation {
    /// By name, for each descriptor that three items or more have.
    pub fn spreads(&self, cancel: &Cancel) -> Result<BTreeMap<String, Spread>> {
        let mut spreads = BTreeMap::new();
        for own in &self.schema.descriptors {
            spreads.extend(self.spread(own, cancel)?.map(|spread| (own.name.clone(), spread)));
        }
        Ok(spreads)
    }

    fn spread(&self, own: &DescriptorSchema, cancel: &Cancel) -> Result<Option<Spread>> {
        let sample = Sample::draw(self, own.id(), ITEMS, 0);
        let precomputed = sample.precompute(own.space());
        let items = sample.operands(&precomputed);
        let mut distances = vec![];
        let mut effort = 0;
        for (number, &item) in items.iter().enumerate() {
            cancel.check()?;
            let mut probe = own.space().probe(item);
            distances.extend(items[..number].iter().map(|&other| probe.distance(other)));
            effort += number * probe.effort();
            if effort > EFFORT && distances.len() >= 3 {
                break;
            }
        }
        let count = distances.len() as f64;
        let mean = distances.iter().sum::<f64>() / count;
        let variance =
            distances.iter().map(|distance| (distance - mean).powi(2)).sum::<f64>() / count;
        Ok((distances.len() >= 3).then(|| Spread { mean, deviation: variance.sqrt() }))
    }
}
