//! Reads filters from JSON.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::condition::{Condition, Range, Test};
use super::mistakes::{OPERATORS, check_bare_value, intended_operator, invalid};
use super::node::Node;
use crate::error::{Error, Result};
use crate::metadata::json::{Json, Type};
use crate::metadata::path::{ID, Path};
use crate::metadata::value::{Decimal, Key, Reading};

const MAX_CONDITIONS: usize = 256;
const MAX_DEPTH: usize = 16;

pub fn filter(value: Json) -> Result<Node> {
    Parser { conditions: 0 }.filter(value, 0)
}

struct Parser {
    conditions: usize,
}

impl Parser {
    fn filter(&mut self, value: Json, depth: usize) -> Result<Node> {
        each_member(value, depth, &mut |name, operand| match name {
            "$and" => self.filters(operand, depth).map(Node::all),
            "$or" => self.filters(operand, depth).map(Node::any),
            "$not" => self.filter(operand, depth + 1).map(Node::negated),
            _ if name.starts_with('$') && name != ID => {
                Err(invalid(format!("expected a field, $id, $and, $or or $not, but got {name}")))
            }
            _ => self.field(&Path::parse(name)?, operand, depth + 1),
        })
    }

    fn filters(&mut self, value: Json, depth: usize) -> Result<Vec<Node>> {
        if value.elements().next().is_none() {
            return Err(invalid("expected an array of at least one filter"));
        }
        value.elements().map(|filter| self.filter(filter, depth + 1)).collect()
    }

    fn field(&mut self, path: &Path, value: Json, depth: usize) -> Result<Node> {
        if !value.members().any(|member| member.name.string().starts_with('$')) {
            if matches!(value.kind(), Type::Array | Type::Object) {
                check_bare_value(&path.to_string(), value)?;
            }
            return self.operator(path, "$eq", value);
        }
        each_member(value, depth, &mut |name, operand| match name {
            "$not" => self.field(path, operand, depth + 1).map(Node::negated),
            _ => self.operator(path, name, operand),
        })
    }

    fn operator(&mut self, path: &Path, name: &str, operand: Json) -> Result<Node> {
        self.conditions += 1;
        if self.conditions > MAX_CONDITIONS {
            return Err(Error::too_large(format!(
                "a filter may have {MAX_CONDITIONS} conditions; $in counts as one"
            )));
        }
        let on_text = |test| Ok(condition(path, Reading::Scalars, test));
        match (name, operand.kind()) {
            ("$eq", _) => one_of(path, [operand]),
            ("$ne", _) => one_of(path, [operand]).map(Node::negated),
            ("$in", Type::Array) => one_of(path, operand.elements()),
            ("$nin", Type::Array) => one_of(path, operand.elements()).map(Node::negated),
            ("$in" | "$nin", _) => Err(invalid(format!("{name} takes an array"))),
            ("$exists", _) => match operand.text() {
                "true" => Ok(Node::Exists(path.clone())),
                "false" => Ok(Node::Exists(path.clone()).negated()),
                _ => Err(invalid("$exists takes true or false")),
            },
            ("$gt", _) => compare(path, name, operand, Greater..=Greater),
            ("$gte", _) => compare(path, name, operand, Equal..=Greater),
            ("$lt", _) => compare(path, name, operand, Less..=Less),
            ("$lte", _) => compare(path, name, operand, Less..=Equal),
            ("$prefix", Type::String) => {
                on_text(Test::Range(Range::Prefix(operand.string().into_owned())))
            }
            ("$contains", Type::String) => on_text(Test::contains(&operand.string())),
            ("$prefix" | "$contains", _) => Err(invalid(format!("{name} takes a string"))),
            _ => Err(invalid(match intended_operator(name) {
                Some(operator) => format!("unknown operator {name:?}; did you mean {operator}?"),
                None => format!("unknown operator {name:?}; expected one of {OPERATORS}"),
            })),
        }
    }
}

fn each_member(
    value: Json,
    depth: usize,
    read: &mut dyn FnMut(&str, Json) -> Result<Node>,
) -> Result<Node> {
    if depth > MAX_DEPTH {
        return Err(Error::too_large(format!("a filter may nest {MAX_DEPTH} levels deep")));
    }
    let members = value.by_name();
    if members.is_empty() {
        return Err(invalid("expected an object with at least one condition"));
    }
    let nodes = members
        .iter()
        .map(|(name, &operand)| read(name, operand).map_err(|error| error.below(name)));
    nodes.collect::<Result<_>>().map(Node::all)
}

fn one_of<'a>(path: &Path, operands: impl IntoIterator<Item = Json<'a>>) -> Result<Node> {
    let mut keys = BTreeMap::<Reading, BTreeSet<Key>>::new();
    for operand in operands {
        let reading = if path.is_id() { Reading::Scalars } else { Reading::of(operand) };
        let key = if path.is_id() { id(operand)? } else { reading.key(operand) };
        keys.entry(reading).or_default().insert(key.into_owned());
    }
    // Even an empty list has a condition, so that the filter still names its field.
    if keys.is_empty() {
        keys.insert(Reading::Scalars, BTreeSet::new());
    }
    let any_of = |(reading, keys)| condition(path, reading, Test::In(Vec::from_iter(keys)));
    Ok(Node::any(keys.into_iter().map(any_of).collect()))
}

/// An id is a string, or an integer read as its decimal text.
fn id(operand: Json) -> Result<Key> {
    let text = operand.text();
    let id = match operand.kind() {
        Type::String => Some(operand.string()),
        Type::Number if !text.contains(['.', 'e', 'E']) => Some(text.into()),
        Type::Number => Decimal::parse(text).as_integer().map(|whole| whole.to_string().into()),
        _ => None,
    };
    id.map(Key::Text)
        .ok_or_else(|| invalid("an id is a string or an integer; for several, use $in"))
}

fn compare(
    path: &Path,
    name: &str,
    operand: Json,
    orders: RangeInclusive<Ordering>,
) -> Result<Node> {
    if path.is_id() && operand.kind() != Type::String {
        return Err(invalid(format!("ids are ordered as text, so {name} takes a string here")));
    }
    if !matches!(operand.kind(), Type::Number | Type::String) {
        return Err(invalid(format!("{name} compares with a number or a string")));
    }
    let reading = if path.is_id() { Reading::Scalars } else { Reading::of(operand) };
    let against = |key: Key| {
        condition(path, reading, Test::Range(Range::Compare(key.into_owned(), orders.clone())))
    };
    let as_written = against(Reading::Scalars.key(operand));
    Ok(match reading {
        // A time meets other times as an instant, and other strings as text.
        Reading::Times => Node::any(vec![against(reading.key(operand)), as_written]),
        _ => as_written,
    })
}

fn condition(path: &Path, reading: Reading, test: Test) -> Node {
    Node::Condition(Arc::new(Condition { path: path.clone(), reading, test }))
}
