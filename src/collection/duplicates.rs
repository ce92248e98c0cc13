//! The groups of items that are connected by steps no longer than a radius.
//!
//! It is a breadth-first walk in which each item is searched for once, among the items not yet reached. So each item
//! is reached once, and a group of n has n − 1 pairs however many of its items are alike.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::Progress;
use super::filter::Filter;
use super::generation::{Generation, Place, in_id_order};
use super::query::{Aspect, Strategy, Sweep, check_radius};
use crate::error::{Error, Result};

#[derive(Serialize, ToSchema)]
pub struct Duplicates {
    pub radius: f64,
    /// In order of each group's first id.
    pub groups: Vec<Group>,
}

#[derive(Serialize, ToSchema)]
pub struct Group {
    /// In byte order.
    pub ids: Vec<String>,
    /// A tree that spans the group: each pair joins an item to the one it was first reached from.
    pub pairs: Vec<Pair>,
}

#[derive(Serialize, ToSchema)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub distance: f64,
}

impl Generation {
    pub fn duplicates(&self, radius: Option<f64>, filter: Option<&Filter>, progress: Progress) -> Result<Duplicates> {
        check_radius("radius", radius)?;
        let radius = radius.map_or_else(|| self.default_radius(), Ok)?;
        let lens = self.setup.aspect(Aspect::All)?;
        let mut sweep = Sweep::new(self, &lens, Strategy::Index)?;
        let mut unreached = Vec::new();
        for (part, view) in self.parts.iter().zip(&sweep.views) {
            let mut rows = filter.map_or_else(|| vec![true; part.segment.rows.count()], |f| part.segment.matching(f));
            part.removed.ones().for_each(|row| rows[row] = false);
            sweep.masks.push(Arc::new(view.table.mask(|row| rows[row])));
            unreached.push((rows, view.table.slots()));
        }
        let total = unreached.iter().flat_map(|(rows, _)| rows).filter(|&&row| row).count();
        let mut reach = |sweep: &mut Sweep, (part, row): Place| {
            let (rows, slots) = &mut unreached[part];
            Arc::make_mut(&mut sweep.masks[part]).forbid(slots[row]);
            std::mem::take(&mut rows[row])
        };
        let id = |place| self.row(place).id.to_owned();
        let (mut groups, mut done) = (vec![], 0);
        for first in in_id_order(&self.parts, "") {
            if !reach(&mut sweep, first) {
                continue;
            }
            let (mut queue, mut pairs) = (VecDeque::from([first]), vec![]);
            while let Some(from) = queue.pop_front() {
                progress(done, total)?;
                done += 1;
                for (place, distance, _) in sweep.run(&[sweep.noted(from)], usize::MAX / 8, radius).0 {
                    reach(&mut sweep, place);
                    pairs.push(Pair { a: id(from), b: id(place), distance });
                    // An exact copy has the same neighbours, which have just been reached.
                    if self.row(place).words == self.row(from).words {
                        done += 1;
                    } else {
                        queue.push_back(place);
                    }
                }
            }
            if !pairs.is_empty() {
                let mut ids: Vec<_> = pairs.iter().map(|pair| pair.b.clone()).chain([id(first)]).collect();
                ids.sort_unstable();
                groups.push(Group { ids, pairs });
            }
        }
        Ok(Duplicates { radius, groups })
    }

    /// The extractor's measured radius, which holds only in the space that it was measured in.
    fn default_radius(&self) -> Result<f64> {
        let settings = &self.setup.settings;
        let tuned = settings.extractor.as_ref().filter(|extractor| extractor.tuned_space() == settings.space);
        let message = "give a `radius`: there is a default only for an extractor in its own tuned space";
        tuned.map(|tuned| tuned.duplicate_radius()).ok_or_else(|| Error::invalid("invalid_query", message).at("radius"))
    }
}
