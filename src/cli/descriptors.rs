//! The option `--descriptor NAME=EXTRACTOR`.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::items::Schema;
use crate::extract::ExtractorKind;

/// The name of the descriptor that a collection's top-level settings describe.
pub const DEFAULT: &str = "default";

#[derive(Clone)]
pub struct NamedExtractor {
    name: String,
    kind: ExtractorKind,
}

impl FromStr for NamedExtractor {
    type Err = anyhow::Error;

    fn from_str(argument: &str) -> Result<Self> {
        let (name, kind) = argument
            .split_once('=')
            .context("expected a name and an extractor, such as words=siglip")?;
        Ok(Self { name: name.into(), kind: serde_json::from_value(kind.into())? })
    }
}

impl NamedExtractor {
    /// Fails if the collection has given the name to something else.
    pub fn is_in(&self, schema: &Schema) -> Result<bool> {
        let extractor = match schema.descriptors.get(&self.name) {
            Some(descriptor) => &descriptor.extractor,
            None if self.name == DEFAULT => &schema.extractor,
            None => return Ok(false),
        };
        ensure!(
            extractor.as_ref().is_some_and(|extractor| extractor.kind == self.kind),
            "the collection's descriptor `{}` is not made by {}; choose another name",
            self.name,
            json!(self.kind)
        );
        Ok(true)
    }
}

/// Where the settings of a descriptor lie among those of its collection.
pub fn nested(name: &str, settings: Value) -> Value {
    if name == DEFAULT { settings } else { json!({"descriptors": {name: settings}}) }
}

pub fn add_to<'a>(settings: &mut Value, named: impl IntoIterator<Item = &'a NamedExtractor>) {
    for NamedExtractor { name, kind } in named {
        json_patch::merge(settings, &nested(name, json!({"extractor": {"kind": kind}})));
    }
}
