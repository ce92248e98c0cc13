//! One test of one field.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::ops::RangeInclusive;

use crate::metadata::path::Path;
use crate::metadata::value::{Key, Reading};

#[derive(Debug)]
pub struct Condition {
    pub path: Path,
    pub reading: Reading,
    pub test: Test,
}

#[derive(Debug)]
pub enum Test {
    /// The keys are sorted and distinct.
    In(Vec<Key<'static>>),
    Range(Range),
    /// The text is in folded case.
    Contains(String),
}

/// Keys that stand together when sorted.
#[derive(Debug)]
pub enum Range {
    /// Those of the operand's type that compare to it in one of these ways.
    Compare(Key<'static>, RangeInclusive<Ordering>),
    Prefix(String),
}

impl Condition {
    pub fn matches(&self, id: &str, metadata: &str) -> bool {
        if self.path.is_id() {
            return self.test.passes(&Key::Text(id.into()));
        }
        let mut passes =
            |value| self.reading.includes(value) && self.test.passes(&self.reading.key(value));
        self.path.any_value(metadata, |value| value.itself_or_any_element(&mut passes))
    }
}

impl Test {
    pub fn contains(text: &str) -> Self {
        Self::Contains(fold_case(text))
    }

    pub fn passes(&self, key: &Key) -> bool {
        match self {
            Self::In(keys) => keys.binary_search_by(|operand| operand.cmp(key)).is_ok(),
            Self::Range(range) => range.locate(key) == Equal,
            Self::Contains(part) => {
                matches!(key, Key::Text(text) if fold_case(text).contains(part.as_str()))
            }
        }
    }
}

impl Range {
    /// Whether `key` is before the range, in it or after it.
    pub fn locate(&self, key: &Key) -> Ordering {
        match self {
            Self::Compare(operand, orders) => {
                key.cmp_types(operand).then_with(|| match key.cmp(operand) {
                    order if order < *orders.start() => Less,
                    order if order > *orders.end() => Greater,
                    _ => Equal,
                })
            }
            Self::Prefix(prefix) => match key {
                Key::Text(text) if text.starts_with(prefix.as_str()) => Equal,
                _ => key.cmp(&Key::Text(prefix.into())),
            },
        }
    }
}

/// Lower case alone would keep ß apart from SS, and a final sigma apart from any other.
fn fold_case(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_uppercase() } else { text.to_lowercase().to_uppercase() }
}
