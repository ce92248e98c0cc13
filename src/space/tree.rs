//! The packed form of a tree: its node count, each node's depth, then the labels as strings, all in
//! preorder.

use super::strings::{self, PackedStrings};
use super::{Descriptor, Tree};
use crate::error::{Error, Result};

pub const MAX_NODES: usize = 512;
/// A level takes two of the 128 that JSON may nest, and a request or an export adds a few around
/// the tree.
pub const MAX_LEVELS: usize = 60;

#[derive(Clone, Copy)]
pub struct PackedTree<'a> {
    depths: &'a [u32],
    pub labels: PackedStrings<'a>,
}

impl<'a> PackedTree<'a> {
    /// Words that are cut short give no nodes.
    pub fn new(words: &'a [u32]) -> Self {
        let parts =
            words.split_first().and_then(|(&count, rest)| rest.split_at_checked(count as usize));
        let (depths, labels) = parts.unwrap_or_default();
        Self { depths, labels: PackedStrings::new(labels) }
    }

    /// Builds a value from the leaves up. `make` takes each node's number and its children's
    /// values, in postorder.
    pub fn fold<T>(self, make: &mut impl FnMut(usize, Vec<T>) -> T) -> T {
        self.fold_from(&mut 0, make)
    }

    fn fold_from<T>(self, next: &mut usize, make: &mut impl FnMut(usize, Vec<T>) -> T) -> T {
        let node = *next;
        *next += 1;
        let mut children = Vec::new();
        while self.depths.get(*next).is_some_and(|&depth| depth > self.depths[node]) {
            children.push(self.fold_from(next, make));
        }
        make(node, children)
    }
}

pub fn pack(descriptor: Descriptor) -> Result<Vec<u32>> {
    let Descriptor::Tree(tree) = descriptor else { return Err(descriptor.mismatch("tree")) };
    let (mut words, mut labels, mut waiting) = (vec![0], Vec::new(), vec![(&tree, 0)]);
    while let Some((node, depth)) = waiting.pop() {
        if depth == MAX_LEVELS {
            return Err(
                Error::too_large(format!("a tree may have at most {MAX_LEVELS} levels")).at("tree")
            );
        }
        words.push(depth as u32);
        labels.push(node.label.as_str());
        waiting.extend(node.children.iter().rev().map(|child| (child, depth + 1)));
    }
    if labels.len() > MAX_NODES {
        return Err(Error::too_large(format!(
            "a tree may have {MAX_NODES} nodes, not {}",
            labels.len()
        ))
        .at("tree"));
    }
    words[0] = labels.len() as u32;
    strings::pack(&labels, "tree", &mut words)?;
    Ok(words)
}

pub fn unpack(words: &[u32]) -> Option<Descriptor> {
    let tree = PackedTree::new(words);
    let mut labels = tree.labels.unpack()?;
    let shallow = tree.depths.iter().all(|&depth| (depth as usize) < MAX_LEVELS);
    (shallow && !labels.is_empty() && labels.len() == tree.depths.len()).then(|| {
        Descriptor::Tree(tree.fold(&mut |node, children| Tree {
            label: std::mem::take(&mut labels[node]),
            children,
        }))
    })
}
