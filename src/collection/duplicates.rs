//! The groups of items that are connected by steps no longer than a radius.
//!
//! It is a breadth-first walk in which each item is searched for once, among the items not yet
//! reached. So each item is reached once, and a group of n has n − 1 pairs however many of its
//! items are alike. Idle threads search ahead for the items that come next, and only such a search
//! that was cut short is made again.

use std::collections::{HashMap, VecDeque};

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use super::generation::Generation;
use super::schema::DescriptorSchema;
use super::search::{Ranked, Searcher, check_radius};
use super::segment::{RowAddress, in_id_order};
use crate::cancel::Progress;
use crate::error::{Error, Result};
use crate::metadata::Filter;

/// Searches made at a time for each thread.
const AHEAD: usize = 16;
/// A search ahead of its turn stops at this many hits, since its neighbours in the batch may find
/// the same ones.
const FEW: usize = 32;
/// More hits than there can be, with room left for arithmetic.
const ALL: usize = usize::MAX / 8;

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
        using: Option<&str>,
        radius: Option<f64>,
        filter: Option<&Filter>,
        progress: &Progress,
    ) -> Result<Duplicates> {
        check_radius("radius", radius)?;
        let own = self.schema.descriptor(using)?;
        let radius = radius.map_or_else(|| default_radius(own), Ok)?;
        let searcher = Searcher::new(&self.segments, &own.index, &progress.cancel)?;
        let mut traversal = Traversal::new(searcher, radius, filter)?;
        let order: Vec<_> = in_id_order(&self.segments, "")
            .filter(|&address| traversal.is_unreached(address))
            .collect();
        let id = |address| self.row(address).id().to_owned();
        let words = |address| self.row(address).words(own.id());
        let mut groups = vec![];
        let mut done = 0;
        for (number, &first) in order.iter().enumerate() {
            if !traversal.reach(first) {
                continue;
            }
            let mut queue = VecDeque::from([first]);
            let mut pairs = vec![];
            while let Some(from) = queue.pop_front() {
                progress.report(done, order.len())?;
                done += 1;
                for Ranked { address, distance, .. } in
                    traversal.step(from, &queue, &order[number + 1..])
                {
                    pairs.push(Pair { a: id(from), b: id(address), distance });
                    // An exact copy has the same neighbours, which have just been reached.
                    if words(address) == words(from) {
                        done += 1;
                    } else {
                        queue.push_back(address);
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
        progress.cancel.check()?;
        Ok(Duplicates { radius, groups })
    }
}

/// The extractor's measured radius, which holds only in the space that it was measured in.
fn default_radius(own: &DescriptorSchema) -> Result<f64> {
    let settings = &own.settings;
    let tuned = settings.extractor.as_ref().filter(|own| own.tuned_space() == settings.space);
    let message =
        "give a `radius`: there is a default only for an extractor in its own tuned space";
    let missing = || Error::invalid("invalid_query", message).at("radius");
    tuned.map(|tuned| tuned.duplicate_radius()).ok_or_else(missing)
}

/// What has not been reached yet, and the searches that were made ahead of their turn.
struct Traversal<'a> {
    /// Its masks allow what is unreached.
    searcher: Searcher<'a>,
    radius: f64,
    /// For each segment, the slot of each entry in its mask.
    slots: Vec<Vec<u32>>,
    ahead: HashMap<RowAddress, Vec<Ranked>>,
}

impl<'a> Traversal<'a> {
    fn new(mut searcher: Searcher<'a>, radius: f64, filter: Option<&Filter>) -> Result<Self> {
        let mut slots = vec![vec![]; searcher.readers.len()];
        for (reader, slots) in searcher.readers.iter_mut().zip(&mut slots) {
            let Some(reader) = reader else { continue };
            let select = |filter| reader.live.segment.select(filter, searcher.cancel);
            let selection = filter.map(select).transpose()?;
            let takes_part = |row| {
                !reader.live.removed[row] && selection.as_ref().is_none_or(|own| own.contains(row))
            };
            reader.mask =
                Some(reader.table().mask(|entry| takes_part(reader.column.row_of(entry))));
            *slots = reader.table().slots();
        }
        Ok(Self { searcher, radius, slots, ahead: HashMap::new() })
    }

    /// The slot of a row that is unreached.
    fn slot(&self, RowAddress { segment, row }: RowAddress) -> Option<u32> {
        let reader = self.searcher.readers[segment].as_ref()?;
        let slot = self.slots[segment][reader.column.entry_of(row)?];
        reader.mask.as_ref()?.allows(slot as usize).then_some(slot)
    }

    fn is_unreached(&self, address: RowAddress) -> bool {
        self.slot(address).is_some()
    }

    /// Returns whether this is the first time.
    fn reach(&mut self, address: RowAddress) -> bool {
        let Some(slot) = self.slot(address) else { return false };
        let reader = self.searcher.readers[address.segment].as_mut();
        if let Some(mask) = reader.and_then(|reader| reader.mask.as_mut()) {
            mask.forbid(slot);
        }
        true
    }

    /// Reaches the neighbours of an item. The items that come next, in its group and after it, keep
    /// the other threads busy.
    fn step(
        &mut self,
        from: RowAddress,
        queue: &VecDeque<RowAddress>,
        later: &[RowAddress],
    ) -> Vec<Ranked> {
        let threads = rayon::current_num_threads();
        if threads > 1 && !self.ahead.contains_key(&from) {
            let later =
                later.iter().take(4 * AHEAD * threads).filter(|&&own| self.is_unreached(own));
            let next = [&from].into_iter().chain(queue).chain(later).take(AHEAD * threads);
            let next: Vec<_> = next.filter(|address| !self.ahead.contains_key(address)).collect();
            let search = |&address| (address, self.searcher.run_from(address, FEW, self.radius).0);
            let found: Vec<_> = next.into_par_iter().map(search).collect();
            self.ahead.extend(found);
        }
        let whole = self.ahead.remove(&from).filter(|hits| hits.len() < FEW);
        let mut hits = whole.unwrap_or_else(|| self.searcher.run_from(from, ALL, self.radius).0);
        hits.retain(|hit| self.reach(hit.address));
        hits
    }
}
