//! What the next commit will change, on top of the newest generation.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::cancel::Cancel;
use crate::collection::duplicates::{Matching, Previews, Specimen};
use crate::collection::generation::{Counts, Generation, no_item};
use crate::collection::schema::{FINGERPRINT, Schema};
use crate::collection::search::{Hit, Options, Query, Subject, Term};
use crate::collection::segment::Row;
use crate::copies::{Match, Provenance};
use crate::error::{Error, Kind, Result};
use crate::extract::Aspect;
use crate::metadata::{Documents, Filter, MergePatch};
use crate::store::{Changes, DescriptorId, FIRST_DESCRIPTOR, Item, Preview, Record};

pub struct Draft {
    pub generation: Arc<Generation>,
    entries: BTreeMap<String, Entry>,
    schema: Option<Arc<Schema>>,
    counts: Counts,
    /// For each descriptor, one that new ones must be comparable with.
    known: BTreeMap<DescriptorId, Vec<u32>>,
    has_known_ids: bool,
}

enum Entry {
    Put(Record),
    Edited(Item),
    Removed,
}

/// How much of an item a new one with its id replaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Replace {
    Everything,
    /// All but the descriptors without an extractor that the new one does not give.
    AllButOwnDescriptors,
}

/// What another item must be, in every respect that is given, to stand in the way of a new one.
#[derive(Clone, Copy)]
pub struct Unless {
    pub radius: Option<f64>,
    pub level: Option<Match>,
}

pub enum PutOutcome {
    Inserted,
    Replaced,
    /// With the item that stood in its way.
    Refused(Box<Hit>),
}

pub struct Move {
    pub from: String,
    pub to: String,
}

/// What a draft has come to.
pub struct Decided {
    pub changes: Changes,
    pub schema: Option<Arc<Schema>>,
    /// Whether any item takes the place of another.
    pub has_known_ids: bool,
}

impl Draft {
    pub(super) fn new(generation: Arc<Generation>) -> Self {
        Self {
            counts: generation.counts(),
            generation,
            entries: BTreeMap::new(),
            schema: None,
            known: BTreeMap::new(),
            has_known_ids: false,
        }
    }

    pub fn get(&self, id: &str) -> Option<Row<'_>> {
        current(&self.generation, &self.entries, id)
    }

    pub fn put(&mut self, mut record: Record, replace: Replace) -> Result<PutOutcome> {
        self.check_comparable(&record.item)?;
        if replace == Replace::AllButOwnDescriptors || !record.item.provenance.is_empty() {
            self.carry_over(&mut record.item, replace);
        }
        let existed = self.set(record.item.id.clone(), Entry::Put(record));
        Ok(if existed { PutOutcome::Replaced } else { PutOutcome::Inserted })
    }

    /// Reads the generation, so nothing may have been drafted yet.
    pub fn put_unless(
        &mut self,
        mut record: Record,
        unless: Unless,
        previews: &Previews,
        cancel: &Cancel,
    ) -> Result<PutOutcome> {
        self.carry_over(&mut record.item, Replace::Everything);
        let Some(words) = record.item.descriptors.get(FIRST_DESCRIPTOR) else {
            let field = if unless.level.is_some() { "unless_duplicate" } else { "unless_within" };
            let message = format!("`{field}` needs the default descriptor, which this item lacks");
            return Err(Error::invalid("invalid_request", message).at(field));
        };
        let subject = Subject::Variants(vec![words.to_vec()]);
        let term = Term { descriptor: FIRST_DESCRIPTOR, aspect: Aspect::All, subject, weight: 1.0 };
        let except = Some(record.item.id.clone());
        let options = Options { k: Some(1), radius: unless.radius, except, ..Options::default() };
        let query = Query { terms: vec![term], options };
        let mut found = match unless.level {
            Some(level) => {
                let matching = Matching { level, specimen: Some(Specimen::of_record(&record)) };
                self.generation.search_matches(&query, &matching, previews, cancel)?
            }
            None => self.generation.search(&query, cancel)?,
        };
        match found.hits.pop() {
            Some(twin) => Ok(PutOutcome::Refused(Box::new(twin))),
            None => self.put(record, Replace::Everything),
        }
    }

    /// Gives the items a tag that they share, unless they have one already.
    pub fn mark_distinct(&mut self, ids: &[String]) -> Result<()> {
        let provenance = |id: &String| {
            Ok(Provenance::from_text(self.get(id).ok_or_else(|| no_item(id))?.provenance()))
        };
        let mut provenances: Vec<_> = ids.iter().map(provenance).collect::<Result<_>>()?;
        if Provenance::mark_distinct(&mut provenances)? {
            for (id, provenance) in ids.iter().zip(provenances) {
                self.edit(id, |item| {
                    item.provenance = provenance.to_text();
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Changes an item's metadata or provenance, and nothing else.
    pub fn edit(&mut self, id: &str, change: impl FnOnce(&mut Item) -> Result<()>) -> Result<()> {
        let mut item = self.get(id).ok_or_else(|| no_item(id))?.to_item();
        change(&mut item)?;
        self.has_known_ids = true;
        match self.entries.get_mut(id) {
            Some(Entry::Put(record)) => record.item = item,
            _ => drop(self.entries.insert(id.to_owned(), Entry::Edited(item))),
        }
        Ok(())
    }

    pub fn merge_metadata(&mut self, id: &str, patch: &MergePatch) -> Result<()> {
        self.edit(id, |item| {
            item.metadata = patch.apply(&item.metadata)?;
            Ok(())
        })
    }

    /// Returns whether there was such an item.
    pub fn remove(&mut self, id: String) -> bool {
        self.get(&id).is_some() && self.set(id, Entry::Removed)
    }

    /// Reads the generation, so nothing may have been drafted yet.
    pub fn remove_matching(&mut self, filter: &Filter, cancel: &Cancel) -> Result<usize> {
        let mut ids = vec![];
        for live in &self.generation.segments {
            let selection = live.segment.select(filter, cancel)?;
            let rows = selection.rows().filter(|&row| !live.removed[row]);
            ids.extend(rows.map(|row| live.rows().id(row).to_owned()));
        }
        Ok(ids.into_iter().map(|id| usize::from(self.remove(id))).sum())
    }

    /// The record of an item whose preview was read while it was `seen`. `None` when it has gone.
    pub fn record(&self, seen: Row, preview: Option<Preview>) -> Result<Option<Record>> {
        let Some(item) = self.get(seen.id()).map(Row::to_item) else { return Ok(None) };
        let is_same_file = item.provenance == seen.provenance()
            && item.descriptors.get(FINGERPRINT) == seen.words(FINGERPRINT)
            && item.has_thumbnail == preview.is_some();
        if !is_same_file {
            let message =
                format!("the item {:?} changed meanwhile; send the request again", item.id);
            return Err(Error::new(Kind::Conflict, "item_changed", message));
        }
        Ok(Some(Record { item, preview }))
    }

    /// Stores a record as it is, which has already been an item of this collection.
    pub fn put_back(&mut self, record: Record) {
        self.set(record.item.id.clone(), Entry::Put(record));
    }

    pub fn set_schema(&mut self, schema: Arc<Schema>) {
        self.schema = Some(schema);
    }

    /// `None` when nothing changes.
    pub(super) fn finish(self) -> Option<Decided> {
        if self.entries.is_empty() && self.schema.is_none() {
            return None;
        }
        let mut changes = Changes {
            definition: self.schema.as_ref().map(|schema| schema.definition.clone()),
            counts: self.counts.to_text(),
            ..Changes::default()
        };
        for (id, entry) in self.entries {
            match entry {
                Entry::Put(record) => changes.put.push(record),
                Entry::Edited(item) => changes.edited.push(item),
                Entry::Removed => changes.removed.push(id),
            }
        }
        Some(Decided { changes, schema: self.schema, has_known_ids: self.has_known_ids })
    }

    /// Returns whether the id had an item.
    fn set(&mut self, id: String, entry: Entry) -> bool {
        let old = current(&self.generation, &self.entries, &id);
        let existed = old.is_some();
        if let Some(old) = old {
            self.counts.subtract(old);
        }
        if let Entry::Put(Record { item, .. }) = &entry {
            self.counts.add(Row::New(item));
        }
        self.has_known_ids |= existed;
        self.entries.insert(id, entry);
        existed
    }

    fn check_comparable(&mut self, item: &Item) -> Result<()> {
        for own in &self.generation.schema.descriptors {
            let Some(words) = item.descriptors.get(own.id()) else { continue };
            let first = || self.generation.any(own.id()).unwrap_or(words).to_vec();
            let known = self.known.entry(own.id()).or_insert_with(first);
            own.space().check_comparable(known, words).map_err(|error| own.locate(error))?;
        }
        Ok(())
    }

    /// Gives a new item what it keeps of its namesake. What was said to be distinct from a file
    /// stays so when the same file comes again.
    fn carry_over(&self, new: &mut Item, replace: Replace) {
        let Some(old) = self.get(&new.id) else { return };
        if replace == Replace::AllButOwnDescriptors {
            for own in
                self.generation.schema.descriptors.iter().filter(|own| own.extractor.is_none())
            {
                if let (None, Some(words)) = (new.descriptors.get(own.id()), old.words(own.id())) {
                    new.descriptors.insert(own.id(), words.to_vec());
                }
            }
        }
        let before = Provenance::from_text(old.provenance());
        let mut now = Provenance::from_text(&new.provenance);
        if now.distinct.is_empty() && before.hash().is_some() && before.hash() == now.hash() {
            now.distinct = before.distinct;
            new.provenance = now.to_text();
        }
    }
}

fn current<'a>(
    generation: &'a Generation,
    entries: &'a BTreeMap<String, Entry>,
    id: &str,
) -> Option<Row<'a>> {
    match entries.get(id) {
        Some(Entry::Put(Record { item, .. }) | Entry::Edited(item)) => Some(Row::New(item)),
        Some(Entry::Removed) => None,
        None => generation.find(id),
    }
}
