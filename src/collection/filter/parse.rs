//! Reads filters from JSON.

use std::cmp::Ordering::{Equal, Greater, Less};

use serde_json::Value;

use super::{Filter, Key, Node, Path, Test};
use crate::error::{Error, Result};

const MAX_BYTES: usize = 256 << 10;
const MAX_CONDITIONS: usize = 256;
const MAX_DEPTH: usize = 16;

impl Filter {
    /// `None` for `{}`, which lets everything through.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        if text.len() > MAX_BYTES {
            return Err(
                Error::too_large(format!("a filter may be {MAX_BYTES} bytes of JSON")).at("filter")
            );
        }
        let value: Value =
            serde_json::from_str(text).map_err(|error| invalid(error.to_string()).at("filter"))?;
        if value.as_object().is_some_and(|fields| fields.is_empty()) {
            return Ok(None);
        }
        let root =
            Parser { conditions: 0 }.filter(&value, 0).map_err(|error| error.below("filter"))?;
        Ok(Some(Self { root, key: value.to_string().into() }))
    }
}

struct Parser {
    conditions: usize,
}

impl Parser {
    fn filter(&mut self, value: &Value, depth: usize) -> Result<Node> {
        self.each_field(value, depth, &mut |parser, name, operand| match name {
            "$and" => parser.filters(operand, depth).map(Node::All),
            "$or" => parser.filters(operand, depth).map(Node::Any),
            "$not" => parser.filter(operand, depth + 1).map(not),
            _ if name.starts_with('$') => {
                Err(invalid(format!("expected a field, $and, $or or $not, but got {name}")))
            }
            _ => parser.field(&Path::parse(name)?, operand, depth + 1),
        })
    }

    fn filters(&mut self, value: &Value, depth: usize) -> Result<Vec<Node>> {
        let filters = value.as_array().filter(|filters| !filters.is_empty());
        let filters = filters.ok_or_else(|| invalid("expected an array of at least one filter"))?;
        filters.iter().map(|filter| self.filter(filter, depth + 1)).collect()
    }

    fn field(&mut self, path: &Path, value: &Value, depth: usize) -> Result<Node> {
        if !value.as_object().is_some_and(|fields| fields.keys().any(|name| name.starts_with('$')))
        {
            return self.operator(path, "$eq", value);
        }
        self.each_field(value, depth, &mut |parser, name, operand| match name {
            "$not" => parser.field(path, operand, depth + 1).map(not),
            _ => parser.operator(path, name, operand),
        })
    }

    fn each_field(
        &mut self,
        value: &Value,
        depth: usize,
        read: &mut dyn FnMut(&mut Self, &str, &Value) -> Result<Node>,
    ) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Err(Error::too_large(format!("a filter may nest {MAX_DEPTH} levels deep")));
        }
        let fields = value.as_object().filter(|fields| !fields.is_empty());
        let fields =
            fields.ok_or_else(|| invalid("expected an object with at least one condition"))?;
        let nodes = fields
            .iter()
            .map(|(name, operand)| read(self, name, operand).map_err(|error| error.below(name)));
        nodes.collect::<Result<_>>().map(Node::All)
    }

    fn operator(&mut self, path: &Path, name: &str, operand: &Value) -> Result<Node> {
        self.conditions += 1;
        if self.conditions > MAX_CONDITIONS {
            return Err(Error::too_large(format!(
                "a filter may have {MAX_CONDITIONS} conditions; $in counts as one"
            )));
        }
        let compare = |orders| match operand {
            Value::Number(_) | Value::String(_) => Ok(Test::Compare(operand.into(), orders)),
            _ => Err(invalid(format!("{name} compares with a number or a string"))),
        };
        let test = match (name, operand) {
            ("$eq" | "$ne", _) => Test::In([operand.into()].into()),
            ("$in" | "$nin", Value::Array(values)) => {
                Test::In(values.iter().map(Key::from).collect())
            }
            ("$in" | "$nin", _) => return Err(invalid(format!("{name} takes an array"))),
            ("$exists", Value::Bool(_)) => Test::Exists,
            ("$exists", _) => return Err(invalid("$exists takes true or false")),
            ("$gt", _) => compare(&[Greater])?,
            ("$gte", _) => compare(&[Greater, Equal])?,
            ("$lt", _) => compare(&[Less])?,
            ("$lte", _) => compare(&[Less, Equal])?,
            _ => {
                let known = "$eq $ne $gt $gte $lt $lte $in $nin $exists $not";
                return Err(invalid(format!("unknown operator {name:?}; expected one of {known}")));
            }
        };
        let node = Node::Field(path.clone(), test);
        let negated =
            matches!((name, operand), ("$ne" | "$nin", _) | ("$exists", Value::Bool(false)));
        Ok(if negated { not(node) } else { node })
    }
}

fn not(node: Node) -> Node {
    Node::Not(Box::new(node))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_filter", message)
}
