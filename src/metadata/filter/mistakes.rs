//! Refuses conditions that would be read as a value to equal. They would match nothing, and so,
//! under `$not`, everything.

use crate::error::{Error, Result};
use crate::metadata::json::{Json, Type};

pub const OPERATORS: &str = "$eq $ne $gt $gte $lt $lte $in $nin $exists $prefix $contains $not";

/// Operators that are also ordinary words, as in `{"in": 3, "cm": 7.62}`.
const WORDS: [&str; 5] = ["in", "exists", "prefix", "contains", "not"];

const ADVICE: &str = "to compare with this very value, put it under $eq";

/// Checks a value that stands alone after the name of a field.
pub fn check_bare_value(field: &str, value: Json) -> Result<()> {
    let is_object = |value: Json| value.kind() == Type::Object;
    let holds_filters = match field.to_ascii_lowercase().as_str() {
        "and" | "or" => value.elements().any(is_object),
        "not" => is_object(value),
        _ => false,
    };
    if holds_filters {
        let operator = field.to_ascii_lowercase();
        return Err(invalid(format!(
            "did you mean ${operator} for {field:?}? Otherwise, {ADVICE}"
        )));
    }
    check_members(field, value, false)
}

fn check_members(field: &str, value: Json, is_nested: bool) -> Result<()> {
    let members = value.by_name();
    let only_operators = members.keys().all(|name| intended_operator(name).is_some());
    for (name, &member) in &members {
        let is_data = !only_operators && WORDS.contains(&&**name);
        if let Some(operator) = intended_operator(name).filter(|_| !is_data) {
            let place = if is_nested { format!(" on the field {field:?}") } else { String::new() };
            let message = format!("did you mean {operator}{place}? Otherwise, {ADVICE}");
            return Err(invalid(message).at(&**name));
        }
        if member.kind() == Type::Object {
            check_members(&format!("{field}.{name}"), member, true)
                .map_err(|error| error.below(name))?;
        }
    }
    Ok(())
}

/// The operator that `name` is, with or without its `$`, here or in other query languages.
pub fn intended_operator(name: &str) -> Option<&'static str> {
    let name = name.trim().trim_start_matches(['$', '_']).to_ascii_lowercase();
    let name = match name.as_str() {
        "=" | "==" | "equals" => "eq",
        "!=" | "<>" | "neq" => "ne",
        ">" => "gt",
        ">=" => "gte",
        "<" => "lt",
        "<=" => "lte",
        "not_in" | "notin" => "nin",
        "starts_with" | "startswith" => "prefix",
        name => name,
    };
    OPERATORS.split(' ').find(|operator| operator[1..] == *name)
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_filter", message)
}
