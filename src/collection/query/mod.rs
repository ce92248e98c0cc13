//! kNN and range search over a generation.

mod nearest;
mod searcher;

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;

pub(super) use self::searcher::{Ranked, Searcher};
use super::filter::{Column, Filter, Path};
use super::generation::{Generation, no_item};
use super::rows::Row;
use crate::error::{Error, Result};
use crate::index::Work;
use crate::space::Operand;

pub const MAX_HITS: usize = 10_000;

/// Which axes of a `color_texture` signature count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    #[default]
    All,
    /// L, a and b.
    Color,
    /// Colour and position, for sketches.
    Layout,
    /// All but a and b, for grey copies.
    Structure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    Index,
    /// Compare with every item. The hits are the same.
    Scan,
}

#[derive(Default)]
pub struct Options {
    pub k: Option<usize>,
    pub radius: Option<f64>,
    pub offset: usize,
    pub filter: Option<Filter>,
    pub group_by: Option<Path>,
    pub strategy: Strategy,
    pub aspect: Aspect,
    /// An item to leave out.
    pub except: Option<String>,
}

/// What is searched for.
pub enum Subject {
    /// Packed descriptors. An item's distance is that to the nearest of them.
    Variants(Vec<Vec<u32>>),
    /// A stored item, which is left out of the hits.
    Item(String),
}

pub struct Hit<'a> {
    pub row: Row<'a>,
    pub distance: f64,
    /// The variant that was nearest.
    pub variant: usize,
}

pub struct Found<'a> {
    pub hits: Vec<Hit<'a>>,
    pub truncated: bool,
    pub work: Work,
}

impl Options {
    /// The number of hits to return.
    pub fn check(&self) -> Result<usize> {
        let invalid =
            |field, message: String| Err(Error::invalid("invalid_query", message).at(field));
        check_radius("radius", self.radius)?;
        let k = self.k.unwrap_or(if self.radius.is_some() {
            MAX_HITS.saturating_sub(self.offset).max(1)
        } else {
            10
        });
        if !(1..=MAX_HITS).contains(&k) {
            return invalid("k", format!("k must be from 1 to {MAX_HITS}, not {k}"));
        }
        if self.offset > MAX_HITS - k {
            return invalid("offset", format!("offset + k must be at most {MAX_HITS}"));
        }
        Ok(k)
    }
}

pub fn check_radius(field: &str, radius: Option<f64>) -> Result<()> {
    if radius.is_some_and(|radius| !(radius >= 0.0 && radius.is_finite())) {
        return Err(Error::invalid(
            "invalid_query",
            format!("{field} must be a number that is not negative"),
        )
        .at(field));
    }
    Ok(())
}

impl Generation {
    pub fn search(&self, subject: &Subject, options: &Options) -> Result<Found<'_>> {
        let k = options.check()?;
        let lens = self.setup.aspect(options.aspect)?;
        let mut searcher = Searcher::new(self, &lens, options.strategy)?;
        let parts = || self.parts.iter().map(|part| &part.segment);
        if let Some(filter) = &options.filter {
            searcher.masks = parts()
                .zip(&searcher.views)
                .map(|(segment, view)| segment.mask(view, filter))
                .collect();
        }
        searcher.columns = options
            .group_by
            .iter()
            .flat_map(|path| parts().map(|segment| segment.column(path)))
            .collect();
        searcher.except = options.except.as_ref().and_then(|id| self.locate(id));

        // One hit more than asked for tells whether the radius holds more.
        let wanted = options.offset + k + usize::from(options.radius.is_some());
        let wanted =
            most_groups(&searcher.columns, wanted).map_or(wanted, |groups| groups.clamp(1, wanted));
        let radius = options.radius.unwrap_or(f64::INFINITY);
        let (ranked, work) = match subject {
            Subject::Variants(variants) => {
                self.any().map_or(Ok(()), |known| {
                    lens.space.check_comparable(known.words, &variants[0])
                })?;
                let precomputed_rows: Vec<_> =
                    variants.iter().map(|words| lens.space.precompute(words)).collect();
                let queries: Vec<_> = variants
                    .iter()
                    .zip(&precomputed_rows)
                    .map(|(words, precomputed)| Operand { words, precomputed })
                    .collect();
                searcher.run(&queries, wanted, radius)
            }
            Subject::Item(id) => {
                let place = self.locate(id).ok_or_else(|| no_item(id).at("id"))?;
                searcher.except = Some(place);
                searcher.run_from(place, wanted, radius)
            }
        };
        let truncated = ranked.len() > options.offset + k;
        let hit = |&(place, distance, variant)| Hit { row: self.row(place), distance, variant };
        Ok(Found {
            hits: ranked.iter().skip(options.offset).take(k).map(hit).collect(),
            truncated,
            work,
        })
    }

    /// The least distance between the variants of two subjects.
    pub fn compare(&self, a: &Subject, b: &Subject, aspect: Aspect) -> Result<f64> {
        let lens = self.setup.aspect(aspect)?;
        let variants = |subject: &Subject| match subject {
            Subject::Variants(variants) => Ok(variants.clone()),
            Subject::Item(id) => self.get(id).map(|row| vec![row.words.to_vec()]),
        };
        let (a, b) = (variants(a)?, variants(b)?);
        lens.space.check_comparable(&a[0], &b[0]).map_err(|error| error.below("b"))?;
        Ok(a.iter()
            .flat_map(|a| b.iter().map(|b| lens.space.distance(a, b)))
            .fold(f64::INFINITY, f64::min))
    }
}

/// A bound on the number of groups, if it may be below `wanted`. A search that waited for more
/// groups than there are would never get a limit.
fn most_groups(columns: &[Arc<Column>], wanted: usize) -> Option<usize> {
    let few = !columns.is_empty() && columns.iter().all(|column| column.groups().len() <= wanted);
    few.then(|| {
        let values: HashSet<_> =
            columns.iter().flat_map(|column| column.groups()).flatten().collect();
        values.len() + columns.iter().map(|column| column.missing).sum::<usize>()
    })
}
