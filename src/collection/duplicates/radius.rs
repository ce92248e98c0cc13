//! The groups of items that are connected by steps no longer than a radius.
//!
//! It is a breadth-first walk in which each item is searched for once, among the items not yet
//! reached. So each item is reached once, and a group of n has n − 1 pairs however many of its
//! items are alike. Idle threads search ahead for the items that come next, and only such a search
//! that was cut short is made again.

use std::collections::{HashMap, HashSet, VecDeque};

use rayon::prelude::*;

use crate::cancel::Progress;
use crate::collection::generation::Generation;
use crate::collection::schema::DescriptorSchema;
use crate::collection::search::{Ranked, Searcher};
use crate::collection::segment::RowAddress;
use crate::copies::Provenance;
use crate::error::Result;

/// Searches made at a time for each thread.
const AHEAD: usize = 16;
/// A search ahead of its turn stops at this many hits, since its neighbours in the batch may find
/// the same ones.
const FEW: usize = 32;
/// More hits than there can be, with room left for arithmetic.
const ALL: usize = usize::MAX / 8;

/// It joins an item to the one it was first reached from.
pub struct Step {
    pub from: RowAddress,
    pub to: RowAddress,
    pub distance: f64,
}

/// The steps that span each group of two or more of the items in `order`. No group holds two that
/// were declared distinct.
pub fn trees(
    generation: &Generation,
    own: &DescriptorSchema,
    order: &[RowAddress],
    radius: f64,
    progress: &Progress,
) -> Result<Vec<Vec<Step>>> {
    let mut searcher = Searcher::new(&generation.segments, &own.index, &progress.cancel)?;
    searcher.keep_to(order.iter().copied());
    let mut traversal = Traversal::new(searcher, radius);
    let words = |address| generation.row(address).words(own.id());
    let tags_of = |address| Provenance::from_text(generation.row(address).provenance()).distinct;
    let mut trees = vec![];
    let mut done = 0;
    for (number, &first) in order.iter().enumerate() {
        if !traversal.reach(first) {
            continue;
        }
        let mut queue = VecDeque::from([first]);
        let mut tags: HashSet<String> = tags_of(first).into_iter().collect();
        let mut steps = vec![];
        while let Some(from) = queue.pop_front() {
            progress.report(done, order.len())?;
            done += 1;
            for Ranked { address: to, distance, .. } in
                traversal.near(from, &queue, &order[number + 1..])
            {
                let own_tags = tags_of(to);
                if own_tags.iter().any(|tag| tags.contains(tag)) || !traversal.reach(to) {
                    continue;
                }
                tags.extend(own_tags);
                steps.push(Step { from, to, distance });
                // An exact copy has the same neighbours, which have just been reached.
                if words(to) == words(from) {
                    done += 1;
                } else {
                    queue.push_back(to);
                }
            }
        }
        if !steps.is_empty() {
            trees.push(steps);
        }
    }
    Ok(trees)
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
    fn new(searcher: Searcher<'a>, radius: f64) -> Self {
        let readers = searcher.readers.iter();
        let slots = readers.map(|reader| reader.as_ref().map_or(vec![], |own| own.table().slots()));
        Self { slots: slots.collect(), searcher, radius, ahead: HashMap::new() }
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

    /// The neighbours of an item that were unreached when it was searched for. The items that come
    /// next, in its group and after it, keep the other threads busy.
    fn near(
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
        whole.unwrap_or_else(|| self.searcher.run_from(from, ALL, self.radius).0)
    }
}
