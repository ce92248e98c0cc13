//! Runs one query through one index of every segment, and ranks what is found by exact distance.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

pub use super::nearest::Ranked;
use super::nearest::{Candidate, GroupKey, Nearest};
use super::query::Strategy;
use crate::cancel::Cancel;
use crate::collection::schema::IndexSpec;
use crate::collection::segment::{
    DescriptorColumn, Index, LiveSegment, RowAddress, SegmentTable, Storage,
};
use crate::error::Result;
use crate::index::{Collector, Mask, Search, Structure, Table, Tables, Work};
use crate::metadata::{Filter, Groups, Path, Selection};
use crate::space::{Interval, Operand};

/// With at most this many groups for each one wanted, most rows lose to a nearer row of their own
/// group.
const FEW_GROUPS: usize = 2;
/// Rows that take fewer nanoseconds than this to compare are not worth a mask and an index.
const SHORT_LIST_EFFORT: usize = 20_000;

pub struct Searcher<'a> {
    pub segments: &'a [LiveSegment],
    pub spec: &'a IndexSpec,
    pub cancel: &'a Cancel,
    pub strategy: Strategy,
    /// One for each segment, unless that lacks the descriptor.
    pub readers: Vec<Option<Reader<'a>>>,
    /// Items that must not be hits.
    pub excluded: Vec<RowAddress>,
}

/// One index of one segment, with what a query allows of it.
pub struct Reader<'a> {
    pub live: &'a LiveSegment,
    pub column: &'a DescriptorColumn,
    table: Arc<SegmentTable>,
    /// The rows that pass a filter.
    pub selected: Option<(Filter, Arc<Selection>)>,
    /// The caller's own choice of entries, which takes the place of a filter.
    pub mask: Option<Mask>,
    pub groups: Option<Arc<Groups>>,
}

impl Reader<'_> {
    pub fn table(&self) -> &Table {
        &self.table.table
    }

    #[inline]
    pub fn group(&self, row: usize) -> Option<GroupKey> {
        self.groups.as_ref()?.group(row)
    }

    /// The filter's mask, which is kept for the next query.
    fn filter_mask(&self, filter: &Filter, selection: &Selection) -> Arc<Mask> {
        let segment = &self.live.segment;
        let key = [&self.table.blob.name, filter.text()].concat();
        segment.cache.get_or_make(&segment.fields, &key, || {
            let mask = self.table().mask(|entry| selection.contains(self.column.row_of(entry)));
            let bytes = mask.bytes();
            (mask, bytes)
        })
    }
}

impl<'a> Searcher<'a> {
    pub fn new(
        segments: &'a [LiveSegment],
        spec: &'a Arc<IndexSpec>,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let reader = |live: &'a LiveSegment| -> Result<Option<Reader<'a>>> {
            // A merge that began before an index was added leaves a segment without its table.
            let table = match live.table(spec.key) {
                Some(table) => Some(table.clone()),
                None => Storage::Memory.reindex(live, &Index::untrained(spec))?,
            };
            let found = live.rows().column(spec.descriptor()).zip(table);
            Ok(found.map(|(column, table)| Reader {
                live,
                column,
                table,
                selected: None,
                mask: None,
                groups: None,
            }))
        };
        let readers = segments.iter().map(reader).collect::<Result<_>>()?;
        Ok(Self { segments, spec, cancel, strategy: Strategy::Index, readers, excluded: vec![] })
    }

    pub fn filter(&mut self, filter: &Filter) -> Result<()> {
        for reader in self.readers.iter_mut().flatten() {
            reader.selected =
                Some((filter.clone(), reader.live.segment.select(filter, self.cancel)?));
        }
        Ok(())
    }

    /// Lets only these rows be hits. It takes the place of a filter.
    pub fn keep_to(&mut self, addresses: impl Iterator<Item = RowAddress>) {
        let none = |live: &LiveSegment| FixedBitSet::with_capacity(live.removed.len());
        let mut allowed: Vec<_> = self.segments.iter().map(none).collect();
        addresses.for_each(|RowAddress { segment, row }| allowed[segment].insert(row));
        for (reader, allowed) in self.readers.iter_mut().zip(allowed) {
            let Some(reader) = reader else { continue };
            reader.mask = Some(reader.table().mask(|entry| allowed[reader.column.row_of(entry)]));
        }
    }

    pub fn group_by(&mut self, path: &Path) -> Result<()> {
        for reader in self.readers.iter_mut().flatten() {
            let segment = &reader.live.segment;
            reader.groups = Some(segment.fields.groups(&segment.rows, path, self.cancel)?);
        }
        Ok(())
    }

    /// The descriptor of a row, which must have it.
    pub fn operand(&self, address: RowAddress) -> Operand<'_> {
        let (table, entry) = self.entry(address);
        table.column().get(entry)
    }

    pub fn search_for<'q>(&'q self, query: Operand<'q>) -> Search<'q> {
        Search::new(&*self.spec.space, query)
    }

    /// A search whose query is a row, which must have the descriptor.
    pub fn search_from(&self, address: RowAddress) -> Search<'_> {
        let (table, entry) = self.entry(address);
        Search::from_row(&*self.spec.space, table, entry)
    }

    fn entry(&self, RowAddress { segment, row }: RowAddress) -> (&Table, usize) {
        let entry = |reader: &Reader| reader.column.entry_of(row);
        let reader = self.readers[segment].as_ref();
        let found = reader.and_then(|reader| Some((reader.table(), entry(reader)?)));
        found.expect("the row has the descriptor")
    }

    /// The best item of each of the `wanted` nearest groups within `radius`, by distance and then
    /// id. There is one search for each variant of the query. If it is cancelled, hits are missing.
    pub fn run(&self, searches: &mut [Search], wanted: usize, radius: f64) -> Vec<Ranked> {
        let mut nearest = Nearest::new(wanted, radius.min(self.spec.space.farthest_hit()));
        let together =
            self.strategy == Strategy::Index && self.run_together(searches, &mut nearest);
        for (segment, reader) in self.each_reader() {
            if together && reader.table().model().is_some() {
                continue;
            }
            for (variant, search) in searches.iter_mut().enumerate() {
                let nearest = &mut nearest;
                self.read(
                    search,
                    &mut Offers { searcher: self, reader, nearest, segment, variant },
                );
            }
        }
        nearest.rank(self.segments, |candidates| self.settle(searches, candidates))
    }

    /// The same for a row as the query, with the work that it took.
    pub fn run_from(&self, address: RowAddress, wanted: usize, radius: f64) -> (Vec<Ranked>, Work) {
        let mut searches = [self.search_from(address)];
        (self.run(&mut searches, wanted, radius), searches[0].work)
    }

    pub fn each_reader(&self) -> impl Iterator<Item = (usize, &Reader<'a>)> {
        let numbered = self.readers.iter().enumerate();
        numbered.filter_map(|(segment, reader)| Some((segment, reader.as_ref()?)))
    }

    /// Whether a row is live and not excluded.
    #[inline]
    pub fn admits(&self, reader: &Reader, address: RowAddress) -> bool {
        !reader.live.removed[address.row] && !self.excluded.contains(&address)
    }

    fn read(&self, search: &mut Search, offers: &mut Offers) {
        let reader = offers.reader;
        let table = reader.table();
        let mut cached = None;
        if let Some((filter, selection)) = &reader.selected {
            let is_short = selection.count() <= offers.nearest.wanted
                || selection.count() * search.probe.effort() <= SHORT_LIST_EFFORT;
            if is_short && self.strategy == Strategy::Index {
                let entries = selection.rows().filter_map(|row| reader.column.entry_of(row));
                let entries: Vec<_> = entries.map(|entry| entry as u32).collect();
                return search.among(table, Some(&entries), offers);
            }
            cached = Some(reader.filter_mask(filter, selection));
        }
        let mask = reader.mask.as_ref().or(cached.as_deref());
        match self.strategy {
            Strategy::Index => search.index(table, mask, offers),
            Strategy::Scan => search.scan(table, mask, offers),
        }
    }

    /// Returns whether the method has searched every table that has a structure.
    fn run_together(&self, searches: &mut [Search], nearest: &mut Nearest) -> bool {
        let Some(method) = &self.spec.method else { return false };
        searches.iter_mut().enumerate().all(|(variant, search)| {
            let query = search.query;
            let mut tables =
                AllTables { searcher: self, search, nearest, variant, indexed: vec![] };
            method.search_together(query, &mut tables)
        })
    }

    /// Replaces each interval by the distance.
    fn settle(&self, searches: &mut [Search], candidates: &mut [Candidate]) {
        // Copies have equal intervals, so sorting brings them together and one computation serves
        // them all.
        candidates.sort_unstable_by_key(|own| (own.variant, own.distance.low.to_bits()));
        let mut last = None;
        let mut distance = 0.0;
        for candidate in candidates.iter_mut().filter(|own| own.distance.low != own.distance.high) {
            if self.cancel.is_raised() {
                return;
            }
            let item = self.operand(candidate.address);
            let pair = Some((candidate.variant, item.words));
            if pair != last {
                distance = searches[candidate.variant].probe.distance(item);
                last = pair;
            }
            candidate.distance = Interval::exact(distance);
        }
    }
}

/// Takes one segment's offers for one variant of the query.
struct Offers<'a> {
    searcher: &'a Searcher<'a>,
    reader: &'a Reader<'a>,
    nearest: &'a mut Nearest,
    segment: usize,
    variant: usize,
}

impl Offers<'_> {
    #[inline]
    fn address(&self, entry: usize) -> RowAddress {
        RowAddress { segment: self.segment, row: self.reader.column.row_of(entry) }
    }
}

impl Collector for Offers<'_> {
    fn wanted(&self) -> usize {
        self.nearest.wanted.min(self.reader.column.entries()).max(1)
    }

    fn limit(&self) -> f64 {
        self.nearest.limit
    }

    fn limit_for(&self, entry: usize) -> Option<f64> {
        let address = self.address(entry);
        let matters = self.searcher.admits(self.reader, address) && !self.is_cancelled();
        matters.then(|| self.nearest.limit_of(self.reader.group(address.row)))
    }

    fn has_group_limits(&self) -> bool {
        let groups = self.reader.groups.as_ref();
        groups.is_some_and(|groups| groups.distinct().len() <= FEW_GROUPS * self.nearest.wanted)
    }

    fn is_cancelled(&self) -> bool {
        self.searcher.cancel.is_raised()
    }

    fn offer(&mut self, entry: usize, distance: Interval) {
        let address = self.address(entry);
        self.reader.live.rows().prefetch_starts(address.row);
        self.nearest.offer(address, self.variant, self.reader.group(address.row), distance);
    }
}

/// Shows a method all the tables at once.
struct AllTables<'a, 'q> {
    searcher: &'a Searcher<'a>,
    search: &'a mut Search<'q>,
    nearest: &'a mut Nearest,
    variant: usize,
    /// The segments whose structures have been handed out, with their readers.
    indexed: Vec<(usize, &'a Reader<'a>)>,
}

impl Tables for AllTables<'_, '_> {
    fn structures(&mut self) -> Vec<Arc<dyn Structure>> {
        let readers = self.searcher.each_reader();
        self.indexed = readers.filter(|(_, reader)| reader.table().model().is_some()).collect();
        self.indexed.iter().filter_map(|(_, reader)| reader.table().shared_structure()).collect()
    }

    fn allows(&self, table: usize, entry: usize) -> bool {
        let (segment, reader) = self.indexed[table];
        let row = reader.column.row_of(entry);
        self.searcher.admits(reader, RowAddress { segment, row })
            && reader.selected.as_ref().is_none_or(|(_, selection)| selection.contains(row))
            && reader.mask.as_ref().is_none_or(|mask| mask.allows(entry))
    }

    fn is_full(&self) -> bool {
        self.nearest.is_full()
    }

    fn refine(&mut self, table: usize, entry: usize) -> Option<f64> {
        let (segment, reader) = self.indexed[table];
        let Self { searcher, variant, .. } = *self;
        let mut offers = Offers { searcher, reader, nearest: self.nearest, segment, variant };
        let limit = offers.limit_for(entry)?;
        self.search.work.distances += 1;
        let distance = self.search.probe.distance(reader.table().column().get(entry));
        if distance <= limit {
            offers.offer(entry, Interval::exact(distance));
        }
        Some(distance)
    }
}
