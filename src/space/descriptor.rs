//! Descriptors as users write them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Signature;
use super::keypoints::Keypoints;
use crate::error::Error;

/// What a space compares. It serialises as one field, such as `{"vector": [1, 2]}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Descriptor {
    Signature(Signature),
    Vector(Vec<f32>),
    Series(Series),
    Text(String),
    Set(Vec<String>),
    Tree(Tree),
    Keypoints(Keypoints),
}

/// A sequence of numbers, or of points that all have the same length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a series: an array of numbers, or an array of arrays of numbers")]
pub enum Series {
    Numbers(Vec<f32>),
    Points(Vec<Vec<f32>>),
}

/// An ordered tree with a label on each node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    pub label: String,
    #[serde(default)]
    #[schema(no_recursion)]
    pub children: Vec<Tree>,
}

impl Descriptor {
    /// The name of the JSON field that holds this kind.
    pub fn field(&self) -> &'static str {
        match self {
            Self::Signature(_) => "signature",
            Self::Vector(_) => "vector",
            Self::Series(_) => "series",
            Self::Text(_) => "text",
            Self::Set(_) => "set",
            Self::Tree(_) => "tree",
            Self::Keypoints(_) => "keypoints",
        }
    }

    /// The refusal from a space that takes the field `expected` instead.
    pub fn mismatch(&self, expected: &str) -> Error {
        let message = format!("this collection takes `{expected}`, not `{}`", self.field());
        Error::invalid("wrong_descriptor", message).at(self.field())
    }
}
