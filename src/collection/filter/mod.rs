//! Conditions on metadata. A condition is tested once for each distinct value of a field, not once
//! for each row.

mod column;
mod parse;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use self::column::Key;
pub use self::column::{Column, Path};

pub struct Filter {
    root: Node,
    key: Arc<str>,
}

enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Field(Path, Test),
}

enum Test {
    Exists,
    In(BTreeSet<Key>),
    /// The value is of the operand's type, and compares to it in one of these ways.
    Compare(Key, &'static [Ordering]),
}

/// Gives the column of a field.
type Columns<'a> = &'a dyn Fn(&Path) -> Arc<Column>;

impl Filter {
    /// Equal for filters that were written alike.
    pub fn key(&self) -> &Arc<str> {
        &self.key
    }

    /// Whether each of `rows` rows passes.
    pub fn evaluate(&self, rows: usize, columns: Columns) -> Vec<bool> {
        self.root.evaluate(rows, columns)
    }
}

impl Node {
    fn evaluate(&self, rows: usize, columns: Columns) -> Vec<bool> {
        let fold = |nodes: &[Node], start: bool, join: fn(bool, bool) -> bool| {
            nodes.iter().fold(vec![start; rows], |so_far, node| {
                so_far
                    .into_iter()
                    .zip(node.evaluate(rows, columns))
                    .map(|(a, b)| join(a, b))
                    .collect()
            })
        };
        match self {
            Self::All(nodes) => fold(nodes, true, |a, b| a & b),
            Self::Any(nodes) => fold(nodes, false, |a, b| a | b),
            Self::Not(node) => {
                node.evaluate(rows, columns).into_iter().map(|passes| !passes).collect()
            }
            Self::Field(path, test) => columns(path).select(|value| test.passes(value)),
        }
    }
}

impl Test {
    fn passes(&self, value: &Key) -> bool {
        let itself = match self {
            Self::Exists => true,
            Self::In(keys) => keys.contains(value),
            Self::Compare(key, orders) => {
                std::mem::discriminant(key) == std::mem::discriminant(value)
                    && orders.contains(&value.cmp(key))
            }
        };
        itself
            || matches!(value, Key::Array(elements) if elements.iter().any(|element| self.passes(element)))
    }
}
