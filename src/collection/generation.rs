//! A generation is everything a query needs, as of one commit. Once published, it never changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::schema::{FINGERPRINT, IndexKey, IndexSpec, Schema};
use super::segment::{Index, LiveSegment, Row, RowAddress, SegmentTable, in_id_order};
use crate::error::{Error, Kind, Result};
use crate::metadata::Documents;
use crate::store::{DescriptorId, Head, Position};

#[derive(Clone)]
pub struct Generation {
    /// `None` until something has been read from a snapshot or the database.
    pub position: Option<Position>,
    pub schema: Arc<Schema>,
    /// Largest first. An id is live in at most one.
    pub(super) segments: Vec<LiveSegment>,
    /// The schema's, its upcoming ones, and those of the aspects that searches have asked for.
    pub(super) indexes: Vec<Index>,
}

/// How many items there are, and how many of them have each descriptor.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counts {
    pub items: usize,
    pub holders: BTreeMap<DescriptorId, usize>,
}

impl Counts {
    pub fn none(schema: &Schema) -> Self {
        Self { items: 0, holders: schema.descriptors.iter().map(|own| (own.id(), 0)).collect() }
    }

    /// `None` for a collection that no commit has counted yet.
    pub fn of(head: &Head) -> Option<Self> {
        if head.position.version == 0 {
            Some(Self::default())
        } else {
            serde_json::from_str(&head.counts).ok()
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).expect("counts are JSON")
    }

    pub fn add(&mut self, row: Row) {
        self.items += 1;
        for (&descriptor, count) in &mut self.holders {
            *count += usize::from(row.words(descriptor).is_some());
        }
    }

    pub fn subtract(&mut self, row: Row) {
        self.items -= 1;
        for (&descriptor, count) in &mut self.holders {
            *count -= usize::from(row.words(descriptor).is_some());
        }
    }
}

/// What a generation keeps from the rest of the process.
#[derive(Default)]
pub(super) struct Footprint {
    pub anonymous_bytes: usize,
    pub mappings: usize,
}

impl Generation {
    pub(super) fn empty(schema: Arc<Schema>) -> Self {
        let mut empty = Self { position: None, schema, segments: vec![], indexes: vec![] };
        empty.adopt(empty.schema.clone());
        empty
    }

    pub fn items(&self) -> usize {
        self.segments.iter().map(|segment| segment.live).sum()
    }

    /// How many items have a descriptor.
    pub fn holders(&self, descriptor: DescriptorId) -> usize {
        self.segments.iter().map(|segment| segment.holders(descriptor)).sum()
    }

    pub(super) fn counts(&self) -> Counts {
        let holders = self.schema.descriptors.iter().map(|own| (own.id(), self.holders(own.id())));
        Counts { items: self.items(), holders: holders.collect() }
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub fn get(&self, id: &str) -> Result<Row<'_>> {
        self.find(id).ok_or_else(|| no_item(id))
    }

    pub fn find(&self, id: &str) -> Option<Row<'_>> {
        self.locate(id).map(|address| self.row(address))
    }

    /// The items after `after`, in id order.
    pub fn list(&self, after: &str) -> impl Iterator<Item = Row<'_>> + use<'_> {
        in_id_order(&self.segments, after).map(|address| self.row(address))
    }

    /// How many pictures lack the fingerprint that they should have.
    pub(super) fn unfingerprinted(&self) -> usize {
        if self.schema.fingerprint.is_none() {
            return 0;
        }
        self.segments
            .iter()
            .map(|live| live.pictures.saturating_sub(live.holders(FINGERPRINT)))
            .sum()
    }

    /// A descriptor of some item, if any has it.
    pub(super) fn any(&self, descriptor: DescriptorId) -> Option<&[u32]> {
        let segment = self.segments.iter().find(|segment| segment.holders(descriptor) > 0)?;
        segment.removed.zeroes().find_map(|row| segment.rows().get(row).words(descriptor))
    }

    pub(super) fn row(&self, address: RowAddress) -> Row<'_> {
        address.get(&self.segments)
    }

    pub(super) fn locate(&self, id: &str) -> Option<RowAddress> {
        RowAddress::of(id, &self.segments)
    }

    pub(super) fn index(&self, key: IndexKey) -> Option<&Index> {
        self.indexes.iter().find(|index| index.spec.key == key)
    }

    /// Whether a search through an index can start without building anything.
    pub(super) fn has_tables(&self, spec: &IndexSpec) -> bool {
        self.index(spec.key).is_some()
            && !self.segments.iter().any(|segment| segment.lacks_table(spec, |_| true))
    }

    pub(super) fn footprint(&self) -> Footprint {
        let tables = || self.segments.iter().flat_map(|segment| &segment.tables);
        let in_use = tables().filter_map(|table| table.model.as_ref());
        let newest = self.indexes.iter().filter_map(|index| index.model.as_ref());
        let mut models: Vec<_> = in_use.chain(newest).collect();
        models.sort_by_key(|saved| Arc::as_ptr(saved));
        models.dedup_by_key(|saved| Arc::as_ptr(saved));
        let blobs = (self.segments.iter().map(|segment| &segment.segment.blob))
            .chain(tables().map(|table| &table.blob))
            .chain(models.iter().map(|saved| &saved.blob));

        let mut footprint = Footprint::default();
        for blob in blobs {
            if blob.is_mapped {
                footprint.mappings += 1;
            } else {
                footprint.anonymous_bytes += blob.bytes.len();
            }
        }
        footprint.anonymous_bytes += tables().map(|own| own.table.anonymous_bytes()).sum::<usize>();
        footprint.anonymous_bytes +=
            models.iter().map(|own| own.model.anonymous_bytes()).sum::<usize>();
        footprint
    }
}

/// The steps by which the next generation is made from a copy of the current one.
impl Generation {
    /// Takes a schema, and keeps the indexes that it still has a use for.
    pub(super) fn adopt(&mut self, schema: Arc<Schema>) {
        let specs = || schema.indexes().chain(&schema.upcoming);
        let is_of_use = |key| specs().chain(schema.aspect_indexes()).any(|spec| spec.key == key);
        self.indexes.retain(|index| is_of_use(index.spec.key));
        specs().for_each(|spec| self.add_index(spec));
        self.schema = schema;
    }

    pub(super) fn add_index(&mut self, spec: &Arc<IndexSpec>) {
        if self.index(spec.key).is_none() {
            self.indexes.push(Index::untrained(spec));
        }
    }

    /// Does nothing if the index has gone.
    pub(super) fn update_index(&mut self, index: Index) {
        if let Some(own) = self.indexes.iter_mut().find(|own| own.spec.key == index.spec.key) {
            *own = index;
        }
    }

    /// Does nothing if the segment has gone.
    pub(super) fn attach(&mut self, segment: &LiveSegment, table: Arc<SegmentTable>) {
        if let Some(own) = self.segments.iter_mut().find(|own| own.is(segment)) {
            own.attach(table);
        }
    }

    /// The same, unless the maintainer has built a table meanwhile.
    pub(super) fn attach_if_lacking(&mut self, segment: &LiveSegment, table: Arc<SegmentTable>) {
        if self.segments.iter().any(|own| own.is(segment) && own.table(table.key).is_none()) {
            self.attach(segment, table);
        }
    }

    pub(super) fn remove(&mut self, id: &str) {
        if let Some(RowAddress { segment, row }) = self.locate(id) {
            self.segments[segment].remove(row);
        }
    }

    /// Adds a segment, whose items replace their namesakes.
    pub(super) fn insert(&mut self, new: LiveSegment) {
        (0..new.rows().count()).for_each(|row| self.remove(new.rows().id(row)));
        self.segments.push(new);
    }

    /// Puts `merged` in the place of `inputs`, carrying over what was removed from them in the
    /// meantime. Does nothing if an input has gone.
    pub(super) fn replace(&mut self, inputs: &[LiveSegment], mut merged: LiveSegment) {
        for input in inputs {
            let Some(now) = self.segments.iter().find(|own| own.is(input)) else { return };
            for row in now.removed.difference(&input.removed) {
                let merged_row = merged.find(input.rows().id(row));
                merged.remove(merged_row.expect("every live row was merged"));
            }
        }
        self.segments.retain(|own| !inputs.iter().any(|input| own.is(input)));
        if merged.live > 0 {
            self.segments.push(merged);
        }
    }

    /// Puts the segments in order, and drops the tables of indexes that have gone.
    pub(super) fn tidy(&mut self) {
        self.segments.sort_by_key(|segment| std::cmp::Reverse(segment.rows().count()));
        for segment in &mut self.segments {
            let is_of_use = |key| self.indexes.iter().any(|index| index.spec.key == key);
            segment.tables.retain(|table| is_of_use(table.key));
        }
    }
}

pub fn no_item(id: &str) -> Error {
    Error::new(Kind::NotFound, "item_not_found", format!("there is no item with the id {id:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collection::schema::Settings;
    use crate::collection::segment::{Builder, Storage};
    use crate::extract::Models;
    use crate::metadata::Cache;
    use crate::store::{FIRST_DESCRIPTOR, Item};

    fn with_builder<T>(generation: &Generation, build: impl FnOnce(Builder) -> Result<T>) -> T {
        let cache = &Cache::new(0);
        let descriptors = generation.schema.descriptor_ids();
        build(Builder {
            storage: Storage::Memory,
            cache,
            descriptors,
            indexes: &generation.indexes,
        })
        .unwrap()
    }

    fn commit(generation: &mut Generation, ids: &[&str], metadata: &str) {
        let item = |id: &&str| Item {
            id: id.to_string(),
            descriptors: [(FIRST_DESCRIPTOR, vec![1f32.to_bits()])].into_iter().collect(),
            metadata: metadata.into(),
            ..Item::default()
        };
        let items: Vec<_> = ids.iter().map(item).collect();
        let rows: Vec<_> = items.iter().map(Row::New).collect();
        let segment = with_builder(generation, |builder| builder.build(&rows, &[], &[]));
        generation.insert(segment);
    }

    /// A generation of two segments, with a merge of them that has not been applied yet.
    fn merging() -> (Generation, Vec<LiveSegment>, LiveSegment) {
        let settings =
            Settings::requested(r#"{"space": {"kind": "lp", "dims": 1}}"#, None).unwrap();
        let schema = Schema::new(settings, &Models::default()).unwrap();
        let mut generation = Generation::empty(Arc::new(schema));
        commit(&mut generation, &["a", "c", "e"], "first");
        commit(&mut generation, &["b", "c", "d"], "second");
        let inputs = generation.segments.clone();
        let merged = with_builder(&generation, |builder| builder.merge(&inputs));
        (generation, inputs, merged)
    }

    fn contents(generation: &Generation) -> Vec<(&str, &str)> {
        generation.list("").map(|row| (row.id(), row.metadata())).collect()
    }

    #[test]
    fn what_is_removed_or_replaced_during_a_merge_stays_so() {
        let (mut generation, inputs, merged) = merging();
        generation.remove("a");
        generation.remove("c");
        commit(&mut generation, &["d"], "third");
        generation.replace(&inputs, merged);
        assert_eq!(contents(&generation), [("b", "second"), ("d", "third"), ("e", "first")]);
        assert_eq!(generation.segment_count(), 2);
        assert_eq!(generation.holders(FIRST_DESCRIPTOR), 3);
    }

    #[test]
    fn a_merge_whose_rows_have_all_gone_leaves_no_segment() {
        let (mut generation, inputs, merged) = merging();
        ["a", "b", "c", "d", "e"].into_iter().for_each(|id| generation.remove(id));
        generation.replace(&inputs, merged);
        assert_eq!(generation.segment_count(), 0);
    }

    #[test]
    fn a_merge_that_lost_an_input_to_another_changes_nothing() {
        let (mut generation, inputs, merged) = merging();
        let rival = with_builder(&generation, |builder| builder.merge(&inputs[1..]));
        generation.replace(&inputs[1..], rival);
        generation.remove("b");
        generation.replace(&inputs, merged);
        let expected = [("a", "first"), ("c", "second"), ("d", "second"), ("e", "first")];
        assert_eq!(contents(&generation), expected);
    }
}
