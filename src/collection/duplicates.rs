//! The groups of items that are connected by steps no longer than a radius.
//!
//! It is a breadth-first walk in which each item is searched for once, among the items not yet
//! reached. So each item is reached once, and a group of n has n − 1 pairs however many of its
//! items are alike. Idle threads search ahead for the items that come next, and only such a search
//! that was cut short is made again.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::Progress;
use super::descriptor_index::DescriptorIndex;
use super::filter::Filter;
use super::generation::{Generation, Place, in_id_order};
use super::query::{Aspect, Ranked, Searcher, Strategy, check_radius};
use crate::error::{Error, Result};

/// Searches made at a time for each thread.
const AHEAD: usize = 16;
/// A search ahead of its turn stops at this many hits, since its neighbours in the batch may find
/// the same ones.
const FEW: usize = 32;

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
    pub fn duplicates(
        &self,
        radius: Option<f64>,
        filter: Option<&Filter>,
        progress: Progress,
    ) -> Result<Duplicates> {
        check_radius("radius", radius)?;
        let radius = radius.map_or_else(|| self.default_radius(), Ok)?;
        let lens = self.setup.aspect(Aspect::All)?;
        let mut walk = Traversal::new(self, &lens, radius, filter)?;
        let order: Vec<_> =
            in_id_order(&self.parts, "").filter(|&place| walk.is_unreached(place)).collect();
        let id = |place| self.row(place).id.to_owned();
        let (mut groups, mut done) = (vec![], 0);
        for (number, &first) in order.iter().enumerate() {
            if !walk.reach(first) {
                continue;
            }
            let (mut queue, mut pairs) = (VecDeque::from([first]), vec![]);
            while let Some(from) = queue.pop_front() {
                progress(done, order.len())?;
                done += 1;
                for (place, distance, _) in walk.step(from, &queue, &order[number + 1..]) {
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
                let mut ids: Vec<_> =
                    pairs.iter().map(|pair| pair.b.clone()).chain([id(first)]).collect();
                ids.sort_unstable();
                groups.push(Group { ids, pairs });
            }
        }
        Ok(Duplicates { radius, groups })
    }

    /// The extractor's measured radius, which holds only in the space that it was measured in.
    fn default_radius(&self) -> Result<f64> {
        let settings = &self.setup.settings;
        let tuned = settings
            .extractor
            .as_ref()
            .filter(|extractor| extractor.tuned_space() == settings.space);
        let message =
            "give a `radius`: there is a default only for an extractor in its own tuned space";
        tuned
            .map(|tuned| tuned.duplicate_radius())
            .ok_or_else(|| Error::invalid("invalid_query", message).at("radius"))
    }
}

/// What has not been reached yet, and the searches that were made ahead of their turn.
struct Traversal<'a> {
    searcher: Searcher<'a>,
    radius: f64,
    /// For each part: whether each row is unreached, and its slot in the mask.
    rows: Vec<(Vec<bool>, Vec<u32>)>,
    ahead: HashMap<Place, Vec<Ranked>>,
}

impl<'a> Traversal<'a> {
    fn new(
        generation: &'a Generation,
        lens: &'a Arc<DescriptorIndex>,
        radius: f64,
        filter: Option<&Filter>,
    ) -> Result<Self> {
        let (mut searcher, mut all) = (Searcher::new(generation, lens, Strategy::Index)?, vec![]);
        for (part, view) in generation.parts.iter().zip(&searcher.views) {
            let mut rows = filter.map_or_else(
                || vec![true; part.segment.rows.count()],
                |f| part.segment.matching(f),
            );
            part.removed.ones().for_each(|row| rows[row] = false);
            searcher.masks.push(Arc::new(view.table.mask(|row| rows[row])));
            all.push((rows, view.table.slots()));
        }
        Ok(Self { searcher, radius, rows: all, ahead: HashMap::new() })
    }

    fn is_unreached(&self, (part, row): Place) -> bool {
        self.rows[part].0[row]
    }

    /// Returns whether this is the first time.
    fn reach(&mut self, (part, row): Place) -> bool {
        let (unreached, slots) = &mut self.rows[part];
        Arc::make_mut(&mut self.searcher.masks[part]).forbid(slots[row]);
        std::mem::take(&mut unreached[row])
    }

    /// Reaches the neighbours of an item. The items that come next, in its group and after it, keep
    /// the other threads busy.
    fn step(&mut self, from: Place, queue: &VecDeque<Place>, later: &[Place]) -> Vec<Ranked> {
        let threads = rayon::current_num_threads();
        if threads > 1 && !self.ahead.contains_key(&from) {
            let later =
                later.iter().take(4 * AHEAD * threads).filter(|&&place| self.is_unreached(place));
            let next = [&from].into_iter().chain(queue).chain(later).take(AHEAD * threads);
            let next: Vec<_> = next.filter(|place| !self.ahead.contains_key(place)).collect();
            let search = |&place| (place, self.searcher.run_from(place, FEW, self.radius).0);
            let found: Vec<_> = next.into_par_iter().map(search).collect();
            self.ahead.extend(found);
        }
        let whole = self.ahead.remove(&from).filter(|hits| hits.len() < FEW);
        let mut hits =
            whole.unwrap_or_else(|| self.searcher.run_from(from, usize::MAX / 8, self.radius).0);
        hits.retain(|&(place, ..)| self.reach(place));
        hits
    }
}
