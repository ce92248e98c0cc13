//! One field of a segment as an inverted index: its distinct values in order, each with its rows.
//! A value is not copied, but named by a place where it is written.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::cache::{Room, Weighed};
use super::documents::{Documents, Source};
use super::terms::{self, Term};
use crate::error::Result;
use crate::metadata::json::Json;
use crate::metadata::path::Path;
use crate::metadata::value::{Key, Reading};

/// How many texts a build recognises when they come again. Sorting merges the repeats of others.
pub const REMEMBERED: usize = 3_500;
/// What it takes to remember one, in a table that may be half empty.
pub const REMEMBERED_BYTES: usize = 50;

pub struct Column {
    reading: Reading,
    /// One for each distinct value, in the order of their keys.
    places: Box<[Place]>,
    /// Where each value's rows begin in `rows`, and at last where they all end.
    starts: Box<[u32]>,
    rows: Box<[u32]>,
    /// No row has more than one value.
    pub is_single_valued: bool,
}

#[derive(Clone, Copy)]
struct Place {
    row: u32,
    offset: u32,
}

struct Occurrence {
    term: u32,
    row: u32,
}

struct Builder<'a> {
    reading: Reading,
    terms: Vec<Term<'a>>,
    occurrences: Vec<Occurrence>,
    remembered: HashMap<Json<'a>, u32, RandomState>,
}

impl Column {
    /// `None` if there is no room for it.
    pub fn build(
        source: Source,
        path: &Path,
        reading: Reading,
        room: &mut Room,
    ) -> Result<Option<Weighed<Self>>> {
        let mut builder =
            Builder { reading, terms: vec![], occurrences: vec![], remembered: HashMap::default() };
        for row in 0..source.documents.count() {
            source.cancel.check()?;
            path.each_value(source.documents.metadata(row), |value| builder.add(value, row as u32));
            if builder.occurrences.len() >= u32::MAX as usize || !room.grow_to(builder.peak_bytes())
            {
                return Ok(None);
            }
        }
        let column = builder.finish(source.documents);
        let bytes = size_of_val(&*column.places)
            + size_of_val(&*column.starts)
            + size_of_val(&*column.rows);
        Ok(Some(Weighed { value: column, bytes }))
    }

    /// The number of distinct values.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn key<'a>(&self, documents: &'a dyn Documents, value: usize) -> Key<'a> {
        let Place { row, offset } = self.places[value];
        self.reading.key(Json::at(documents.metadata(row as usize), offset as usize))
    }

    /// The rows that have one of these values. A row with several of them is repeated.
    pub fn rows(&self, values: &Range<usize>) -> &[u32] {
        &self.rows[self.starts[values.start] as usize..self.starts[values.end] as usize]
    }
}

impl<'a> Builder<'a> {
    /// Adds a value and, if it is an array, its elements.
    fn add(&mut self, value: Json<'a>, row: u32) {
        if self.reading.includes(value) {
            let known = self.remembered.get(&value).copied();
            let term = known.unwrap_or_else(|| self.add_term(value, row));
            self.occurrences.push(Occurrence { term, row });
        }
        value.elements().for_each(|element| self.add(element, row));
    }

    fn add_term(&mut self, text: Json<'a>, row: u32) -> u32 {
        let number = self.terms.len() as u32;
        self.terms.push(Term { rank: self.reading.key(text).rank(), text, row, number });
        if self.remembered.len() < REMEMBERED {
            self.remembered.insert(text, number);
        }
        number
    }

    /// The most that the build holds at once, if no more values come.
    fn peak_bytes(&self) -> usize {
        self.terms.len() * (size_of::<Term>() + size_of::<Place>() + size_of::<u32>())
            + self.occurrences.len() * (size_of::<Occurrence>() + size_of::<u32>())
            + self.remembered.len() * REMEMBERED_BYTES
    }

    fn finish(self, documents: &dyn Documents) -> Column {
        let Self { reading, mut terms, occurrences, .. } = self;
        let mut places = vec![];
        let mut value_of_term = vec![0; terms.len()];
        terms::each_value(&mut terms, reading, &mut |spellings| {
            for term in spellings {
                value_of_term[term.number as usize] = places.len() as u32;
            }
            let Term { text, row, .. } = spellings[0];
            let offset = text.offset_in(documents.metadata(row as usize)) as u32;
            places.push(Place { row, offset });
        });
        drop(terms);

        // A counting sort: each value's end moves back to its start as its rows are placed.
        let value = |occurrence: &Occurrence| value_of_term[occurrence.term as usize] as usize;
        let mut starts = vec![0; places.len() + 1];
        occurrences.iter().for_each(|occurrence| starts[value(occurrence)] += 1);
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut rows = vec![0; occurrences.len()];
        for occurrence in occurrences.iter().rev() {
            let start = &mut starts[value(occurrence)];
            *start -= 1;
            rows[*start as usize] = occurrence.row;
        }
        Column {
            reading,
            places: places.into(),
            starts: starts.into(),
            rows: rows.into(),
            is_single_valued: occurrences.is_sorted_by(|a, b| a.row < b.row),
        }
    }
}
