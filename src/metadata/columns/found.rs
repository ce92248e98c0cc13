//! Finds the values that pass a test among sorted ones: those of a column, or a segment's ids.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::column::Column;
use super::documents::Source;
use crate::error::Result;
use crate::metadata::filter::Test;
use crate::metadata::value::Key;

/// The values that pass. Their rows are counted without being visited.
pub struct Found {
    /// None for ids, where the n-th value is that of the n-th row.
    column: Option<Arc<Column>>,
    /// Ascending, disjoint and not empty.
    values: Vec<Range<usize>>,
}

impl Found {
    pub fn in_ids(source: Source, test: &Test) -> Result<Self> {
        let key = |row| Key::Text(source.documents.id(row).into());
        Ok(Self { column: None, values: search(source, test, source.documents.count(), key)? })
    }

    pub fn in_column(source: Source, test: &Test, column: Arc<Column>) -> Result<Self> {
        let values =
            search(source, test, column.count(), |value| column.key(source.documents, value))?;
        Ok(Self { column: Some(column), values })
    }

    /// Keeps only what `other` also found, if that can be told from the values. It is how the two
    /// ends of a range come to select few rows, although each alone selects many.
    pub fn try_intersect(&mut self, other: &Self) -> bool {
        let same_values = match (&self.column, &other.column) {
            (Some(own), Some(others)) => Arc::ptr_eq(own, others) && own.is_single_valued,
            (own, others) => own.is_none() && others.is_none(),
        };
        let ([kept], true) = (&other.values[..], same_values) else { return false };
        for values in &mut self.values {
            *values = values.start.max(kept.start)..values.end.min(kept.end);
        }
        self.values.retain(|values| !values.is_empty());
        true
    }

    /// No fewer than the rows, since a row counts once for each of its values.
    pub fn most_rows(&self) -> usize {
        let rows = |values: &Range<usize>| match &self.column {
            Some(column) => column.rows(values).len(),
            None => values.len(),
        };
        self.values.iter().map(rows).sum()
    }

    /// In no order, and perhaps repeated.
    pub fn list(&self) -> Vec<u32> {
        let values = self.values.iter();
        match &self.column {
            Some(column) => values.flat_map(|values| column.rows(values)).copied().collect(),
            None => values.cloned().flatten().map(|row| row as u32).collect(),
        }
    }

    pub fn add_to(&self, bits: &mut FixedBitSet) {
        for values in &self.values {
            match &self.column {
                Some(column) => {
                    column.rows(values).iter().for_each(|&row| bits.insert(row as usize))
                }
                None => bits.insert_range(values.clone()),
            }
        }
    }
}

/// The positions of the passing keys, among `count` distinct ones in order.
fn search<'a>(
    source: Source,
    test: &Test,
    count: usize,
    key: impl Fn(usize) -> Key<'a>,
) -> Result<Vec<Range<usize>>> {
    let mut found: Vec<Range<usize>> = vec![];
    let mut add = |values: Range<usize>| match found.last_mut() {
        _ if values.is_empty() => {}
        Some(last) if last.end == values.start => last.end = values.end,
        _ => found.push(values),
    };
    match test {
        Test::Range(range) => {
            let start = partition_point(0..count, |value| range.locate(&key(value)).is_lt());
            add(start..partition_point(start..count, |value| range.locate(&key(value)).is_le()));
        }
        Test::In(operands) => {
            each_equal(operands, 0..count, &key, &mut |value| add(value..value + 1))
        }
        Test::Contains(_) => {
            for value in 0..count {
                source.cancel.check()?;
                if test.passes(&key(value)) {
                    add(value..value + 1);
                }
            }
        }
    }
    Ok(found)
}

/// Visits, in order, the positions whose key is among the sorted `operands`. Each key that is read
/// splits both, so the work follows the shorter of the two.
fn each_equal<'a>(
    operands: &[Key],
    positions: Range<usize>,
    key: &impl Fn(usize) -> Key<'a>,
    visit: &mut impl FnMut(usize),
) {
    if operands.is_empty() || positions.is_empty() {
        return;
    }
    let middle = positions.start.midpoint(positions.end);
    let middle_key = key(middle);
    let place = operands.binary_search_by(|operand| operand.cmp(&middle_key));
    let (less, rest) = operands.split_at(place.unwrap_or_else(|place| place));
    each_equal(less, positions.start..middle, key, visit);
    if place.is_ok() {
        visit(middle);
    }
    each_equal(&rest[usize::from(place.is_ok())..], middle + 1..positions.end, key, visit);
}

/// The first of `positions` that is not before the sought one.
fn partition_point(mut positions: Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    while !positions.is_empty() {
        let middle = positions.start.midpoint(positions.end);
        if is_before(middle) {
            positions.start = middle + 1;
        } else {
            positions.end = middle;
        }
    }
    positions.start
}
