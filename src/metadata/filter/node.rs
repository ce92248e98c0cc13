//! Conditions, combined.

use std::sync::Arc;

use super::condition::{Condition, Test};
use crate::metadata::path::Path;

#[derive(Clone, Debug)]
pub enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Exists(Path),
    Condition(Arc<Condition>),
}

impl Node {
    /// Puts first what is likely to leave the fewest rows, since the rest may then need no column.
    pub fn all(nodes: Vec<Self>) -> Self {
        let mut flat = vec![];
        for node in nodes {
            match node {
                Self::All(nodes) => flat.extend(nodes),
                _ => flat.push(node),
            }
        }
        flat.sort_by_key(Self::breadth);
        <[Self; 1]>::try_from(flat).map_or_else(Self::All, |[only]| only)
    }

    pub fn any(nodes: Vec<Self>) -> Self {
        <[Self; 1]>::try_from(nodes).map_or_else(Self::Any, |[only]| only)
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Not(node) => *node,
            _ => Self::Not(Box::new(self)),
        }
    }

    pub fn matches(&self, id: &str, metadata: &str) -> bool {
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.matches(id, metadata)),
            Self::Any(nodes) => nodes.iter().any(|node| node.matches(id, metadata)),
            Self::Not(node) => !node.matches(id, metadata),
            Self::Exists(path) => path.is_id() || path.any_value(metadata, |_| true),
            Self::Condition(condition) => condition.matches(id, metadata),
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().flat_map(Self::paths).collect(),
            Self::Not(node) => node.paths(),
            Self::Exists(path) => vec![path],
            Self::Condition(condition) => vec![&condition.path],
        }
    }

    fn breadth(&self) -> Breadth {
        match self {
            Self::All(nodes) => nodes.iter().map(Self::breadth).min().unwrap_or(Breadth::Most),
            Self::Any(nodes) => nodes.iter().map(Self::breadth).max().unwrap_or(Breadth::Ids),
            Self::Not(_) | Self::Exists(_) => Breadth::Most,
            Self::Condition(condition) => match condition.test {
                Test::In(_) if condition.path.is_id() => Breadth::Ids,
                Test::In(_) => Breadth::Values,
                Test::Range(_) => Breadth::Range,
                Test::Contains(_) => Breadth::Most,
            },
        }
    }
}

/// A guess at how many rows a node has to look at.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Breadth {
    Ids,
    Values,
    Range,
    Most,
}
