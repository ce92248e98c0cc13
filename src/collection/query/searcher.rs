//! Runs a query over every part of a generation, and ranks what is found by its exact distance.

use std::collections::HashSet;
use std::sync::Arc;

use super::Strategy;
use super::nearest::{Candidate, Group, Nearest};
use crate::collection::descriptor_index::DescriptorIndex;
use crate::collection::filter::Column;
use crate::collection::generation::{Generation, Place};
use crate::collection::rows::Rows;
use crate::collection::segment::View;
use crate::error::Result;
use crate::index::{Collector, Mask, Search, Work};
use crate::space::{Interval, Operand};

/// With at most this many groups for each one wanted, most rows lose to a nearer row of their own
/// group.
const FEW_GROUPS: usize = 2;

pub struct Searcher<'a> {
    generation: &'a Generation,
    lens: &'a DescriptorIndex,
    strategy: Strategy,
    pub views: Vec<Arc<View>>,
    /// One for each part, or none.
    pub masks: Vec<Arc<Mask>>,
    /// The field to group by in each part, or none.
    pub columns: Vec<Arc<Column>>,
    pub except: Option<Place>,
}

/// A hit's place, distance and variant.
pub type Ranked = (Place, f64, usize);

impl<'a> Searcher<'a> {
    pub fn new(
        generation: &'a Generation,
        lens: &'a Arc<DescriptorIndex>,
        strategy: Strategy,
    ) -> Result<Self> {
        let views =
            generation.parts.iter().map(|part| part.segment.view(lens)).collect::<Result<_>>()?;
        Ok(Self { generation, lens, strategy, views, masks: vec![], columns: vec![], except: None })
    }

    fn rows(&self, part: usize) -> &'a Rows {
        &self.generation.parts[part].segment.rows
    }

    pub fn operand(&self, (part, row): Place) -> Operand<'_> {
        Operand {
            words: self.rows(part).words.row(row),
            precomputed: self.views[part].table.precomputed(row),
        }
    }

    /// The best item of each of the `wanted` nearest groups within `radius`, by distance and then
    /// id.
    pub fn run(&self, queries: &[Operand], wanted: usize, radius: f64) -> (Vec<Ranked>, Work) {
        self.rank(
            queries.iter().map(|&query| Search::new(&*self.lens.space, query)).collect(),
            wanted,
            radius,
        )
    }

    /// The same, with a stored item as the query.
    pub fn run_from(&self, place: Place, wanted: usize, radius: f64) -> (Vec<Ranked>, Work) {
        let search = Search::new(&*self.lens.space, self.operand(place));
        self.rank(vec![search.stored_at(&self.views[place.0].table, place.1)], wanted, radius)
    }

    fn rank(&self, mut searches: Vec<Search>, wanted: usize, radius: f64) -> (Vec<Ranked>, Work) {
        let mut nearest = Nearest::new(wanted, radius);
        for (part, view) in self.views.iter().enumerate() {
            let (words, mask) = (&self.rows(part).words, self.masks.get(part));
            for (variant, search) in searches.iter_mut().enumerate() {
                let column = self.columns.get(part).map(|column| &**column);
                let collector = &mut SegmentCollector {
                    searcher: self,
                    nearest: &mut nearest,
                    part,
                    variant,
                    column,
                };
                match self.strategy {
                    Strategy::Index => {
                        search.index(&view.table, words, mask.map(|mask| &**mask), collector)
                    }
                    Strategy::Scan => {
                        search.scan(&view.table, words, mask.map(|mask| &**mask), collector)
                    }
                }
            }
        }
        let mut candidates = nearest.finish();
        candidates
            .iter()
            .for_each(|&Candidate { place: (part, row), .. }| self.rows(part).prefetch_texts(row));
        self.settle(&mut searches, &mut candidates);
        candidates.retain(|candidate| candidate.distance.low <= radius);
        let id = |candidate: &Candidate| self.rows(candidate.place.0).id(candidate.place.1);
        candidates.sort_unstable_by(|a, b| {
            let order = a.distance.low.total_cmp(&b.distance.low);
            order.then_with(|| id(a).cmp(id(b))).then(a.variant.cmp(&b.variant))
        });
        let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
        let firsts =
            candidates.into_iter().filter(|candidate| seen.insert(candidate.group)).take(wanted);
        let ranked = firsts
            .map(|candidate| (candidate.place, candidate.distance.low, candidate.variant))
            .collect();
        (ranked, searches.iter().map(|search| search.work).sum())
    }

    /// Replaces each interval by the distance.
    fn settle(&self, searches: &mut [Search], candidates: &mut [Candidate]) {
        // Copies have equal intervals, so sorting brings them together and one computation serves
        // them all.
        candidates.sort_unstable_by_key(|candidate| {
            (candidate.variant, candidate.distance.low.to_bits())
        });
        let mut last: Option<((usize, &[u32]), f64)> = None;
        for candidate in candidates
            .iter_mut()
            .filter(|candidate| candidate.distance.low != candidate.distance.high)
        {
            let item = self.operand(candidate.place);
            let pair = (candidate.variant, item.words);
            let known = last.filter(|last| last.0 == pair).map(|last| last.1);
            let distance = known.unwrap_or_else(|| searches[candidate.variant].distance(item));
            last = Some((pair, distance));
            candidate.distance = Interval::exact(distance);
        }
    }
}

struct SegmentCollector<'a> {
    searcher: &'a Searcher<'a>,
    nearest: &'a mut Nearest,
    part: usize,
    variant: usize,
    column: Option<&'a Column>,
}

impl Collector for SegmentCollector<'_> {
    fn wanted(&self) -> usize {
        self.nearest.wanted.min(self.searcher.rows(self.part).count()).max(1)
    }

    fn limit(&self) -> f64 {
        self.nearest.limit
    }

    fn limit_for(&self, row: usize) -> Option<f64> {
        let out = self.searcher.generation.parts[self.part].removed[row]
            || self.searcher.except == Some((self.part, row));
        let group = self.column.and_then(|column| column.group(row));
        (!out).then(|| group.map_or(self.nearest.limit, |group| self.nearest.limit_of(group)))
    }

    fn has_group_limits(&self) -> bool {
        self.column.is_some_and(|column| column.groups().len() <= FEW_GROUPS * self.nearest.wanted)
    }

    fn offer(&mut self, row: usize, distance: Interval) {
        self.searcher.rows(self.part).prefetch_places(row);
        let own = (self.part as Group) << 32 | row as Group;
        let group = self.column.and_then(|column| column.group(row)).unwrap_or(own);
        self.nearest.offer(Candidate {
            place: (self.part, row),
            variant: self.variant,
            group,
            distance,
        });
    }
}
