//! What a filter says, and whether one item passes it.

mod condition;
mod mistakes;
mod node;
mod parse;

use std::sync::Arc;

pub(super) use self::condition::{Condition, Test};
pub(super) use self::node::Node;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::json::{self, Json, Type};
use super::path::Path;
use super::value::digest;
use crate::error::{Error, Result};

const MAX_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Filter {
    root: Arc<Node>,
    text: Arc<str>,
    /// Of the text, so that a long filter is not hashed again for each segment.
    digest: u128,
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json: &RawValue = serde_json::from_str(&self.text).expect("a filter is JSON");
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let filter = Self::parse(json.get()).map_err(D::Error::custom)?;
        filter.ok_or_else(|| D::Error::custom("the filter is empty"))
    }
}

impl Filter {
    /// `None` for `{}`, which lets everything through.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        if text.len() > MAX_BYTES {
            let message = format!("a filter may be {MAX_BYTES} bytes of JSON");
            return Err(Error::too_large(message).at("filter"));
        }
        json::depth(text).map_err(|error| mistakes::invalid(error.to_string()).at("filter"))?;
        let filter = Json::new(text);
        if filter.kind() == Type::Object && filter.members().next().is_none() {
            return Ok(None);
        }
        let root = parse::filter(filter).map_err(|error| error.below("filter"))?;
        Ok(Some(Self::new(root, json::on_one_line(filter.text()))))
    }

    /// JSON that means this filter. Equal texts are equal filters.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Both filters. Limits apply to each alone, so the joint text may be too much to parse.
    pub fn and(&self, other: &Self) -> Self {
        let root = Node::all(vec![self.root().clone(), other.root().clone()]);
        Self::new(root, format!(r#"{{"$and":[{},{}]}}"#, self.text, other.text))
    }

    /// Each field that the filter names, once.
    pub fn paths(&self) -> Vec<&Path> {
        let mut paths = self.root.paths();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn matches(&self, id: &str, metadata: &str) -> bool {
        self.root.matches(id, metadata)
    }

    pub(super) fn root(&self) -> &Node {
        &self.root
    }

    pub(super) fn digest(&self) -> u128 {
        self.digest
    }

    fn new(root: Node, text: String) -> Self {
        Self { root: Arc::new(root), digest: digest(text.as_bytes()), text: text.into() }
    }
}
