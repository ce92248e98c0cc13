//! The name of a field.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::json::{Json, Type};
use crate::error::{Error, Result};

/// The field that stands for an item's id.
pub const ID: &str = "$id";

/// A field, with dots between the names of nested objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(Arc<[Box<str>]>);

impl Path {
    pub fn parse(dotted: &str) -> Result<Self> {
        if dotted.split('.').any(str::is_empty) {
            let message = format!("{dotted:?} is not a field: a name in it is empty");
            return Err(Error::invalid("invalid_filter", message));
        }
        Ok(Self(dotted.split('.').map(Box::from).collect()))
    }

    pub(super) fn is_id(&self) -> bool {
        matches!(self.names(), [name] if &**name == ID)
    }

    pub(super) fn names(&self) -> &[Box<str>] {
        &self.0
    }

    /// Whether `test` holds for a value of this field. There may be several, since a path leads
    /// through arrays.
    pub(super) fn any_value<'a>(
        &self,
        metadata: &'a str,
        mut test: impl FnMut(Json<'a>) -> bool,
    ) -> bool {
        any_below(Json::new(metadata), &self.0, &mut test)
    }

    pub(super) fn each_value<'a>(&self, metadata: &'a str, mut visit: impl FnMut(Json<'a>)) {
        self.any_value(metadata, |value| {
            visit(value);
            false
        });
    }
}

fn any_below<'a>(
    value: Json<'a>,
    names: &[Box<str>],
    test: &mut impl FnMut(Json<'a>) -> bool,
) -> bool {
    let Some((name, rest)) = names.split_first() else { return test(value) };
    match value.kind() {
        Type::Array => value.elements().any(|element| any_below(element, names, test)),
        _ => value.get(name).is_some_and(|member| any_below(member, rest, test)),
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.join("."))
    }
}
