//! One metadata field of a run of rows, as its distinct values and an index for each row.

use std::sync::OnceLock;

use indexmap::IndexSet;
use serde_json::{Number, Value};

use crate::error::{Error, Result};

/// A field, with dots between the names of nested objects.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Path(Vec<String>);

impl Path {
    pub fn parse(dotted: &str) -> Result<Self> {
        if dotted.split('.').any(str::is_empty) {
            return Err(Error::invalid(
                "invalid_filter",
                format!("{dotted:?} is not a field: a name in it is empty"),
            ));
        }
        Ok(Self(dotted.split('.').map(str::to_owned).collect()))
    }
}

/// A JSON value that can be sorted and hashed, and in which 1 equals 1.0.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Null,
    Bool(bool),
    /// The nearest float, in bits that sort as it does, and what a long integer differs from it by.
    Number(i64, i32),
    Text(Box<str>),
    Array(Box<[Key]>),
    Object(Box<[(String, Key)]>),
}

impl From<&Value> for Key {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => number_key(number),
            Value::String(text) => Self::Text(text.as_str().into()),
            Value::Array(values) => Self::Array(values.iter().map(Self::from).collect()),
            Value::Object(fields) => Self::Object(
                fields.iter().map(|(name, value)| (name.clone(), value.into())).collect(),
            ),
        }
    }
}

fn number_key(number: &Number) -> Key {
    let nearest = number.as_f64().unwrap_or_default();
    let magnitude = nearest.abs().to_bits() as i64;
    let rest = number.as_i128().map_or(0, |whole| (whole - nearest as i128) as i32);
    Key::Number(if nearest < 0.0 { -magnitude } else { magnitude }, rest)
}

pub struct Column {
    /// What a row has at the path: nothing, a value, or several if the path leads through an array.
    cells: Vec<Box<[Key]>>,
    cell_of_row: Vec<u32>,
    /// The number of rows without the field.
    pub missing: usize,
    groups: OnceLock<Vec<Option<u128>>>,
}

impl Column {
    pub fn new<'a>(path: &Path, metadata: impl Iterator<Item = &'a str>) -> Self {
        let (mut cells, mut missing) = (IndexSet::new(), 0);
        let cell = |text| {
            let mut found = vec![];
            collect(&serde_json::from_str(text).unwrap_or_default(), &path.0, &mut found);
            missing += usize::from(found.is_empty());
            cells.insert_full(found.into_boxed_slice()).0 as u32
        };
        let cell_of_row = metadata.map(cell).collect();
        Self { cells: cells.into_iter().collect(), cell_of_row, missing, groups: OnceLock::new() }
    }

    pub(super) fn select(&self, passes: impl Fn(&Key) -> bool) -> Vec<bool> {
        let verdicts: Vec<bool> = self.cells.iter().map(|cell| cell.iter().any(&passes)).collect();
        self.cell_of_row.iter().map(|&cell| verdicts[cell as usize]).collect()
    }

    /// A fingerprint of each distinct value, which is the same in every column. A missing field has
    /// none.
    pub fn groups(&self) -> &[Option<u128>] {
        let fingerprint = |cell: &[Key]| {
            let hash = blake3::hash(format!("{cell:?}").as_bytes());
            hash.as_bytes()
                .first_chunk()
                .filter(|_| !cell.is_empty())
                .copied()
                .map(u128::from_le_bytes)
        };
        self.groups.get_or_init(|| self.cells.iter().map(|cell| fingerprint(cell)).collect())
    }

    #[inline]
    pub fn group(&self, row: usize) -> Option<u128> {
        self.groups()[self.cell_of_row[row] as usize]
    }
}

fn collect(value: &Value, path: &[String], found: &mut Vec<Key>) {
    match (path.split_first(), value) {
        (None, value) => found.push(value.into()),
        (Some((name, rest)), Value::Object(fields)) => {
            fields.get(name).into_iter().for_each(|v| collect(v, rest, found))
        }
        (Some(_), Value::Array(values)) => {
            values.iter().for_each(|value| collect(value, path, found))
        }
        _ => {}
    }
}
