//! The edit distance between ordered, labelled trees.

use std::collections::HashMap;
use std::sync::Arc;

use apted::{APTED, CostModel, Node};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::levenshtein::Levenshtein;
use super::sketch::Sketch;
use super::tree::{self, PackedTree};
use super::{Descriptor, Geometry, Interval, Operand, Probe, Space};
use crate::error::Result;

/// The fewest insertions, deletions and relabellings of nodes that turn one ordered tree into the
/// other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TreeEditSettings {}

impl TreeEditSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(TreeEdit))
    }
}

/// What is precomputed is a sketch of the labels.
struct TreeEdit;

impl Space for TreeEdit {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        tree::pack(descriptor)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        tree::unpack(words)
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Metric
    }

    fn precomputed_len(&self) -> usize {
        1
    }

    fn precompute_into(&self, words: &[u32], precomputed: &mut [f64]) {
        precomputed[0] = Sketch::of_multiset(PackedTree::new(words).labels.hashes).0;
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        let tree = PackedTree::new(query.words);
        let numbers = (0..tree.labels.count()).map(|node| (tree.labels.get(node), node)).collect();
        Box::new(TreeEditProbe {
            sketch: Sketch(query.precomputed[0]),
            preorder: Levenshtein::new(tree.labels.hashes),
            postorder: Levenshtein::new(&postorder(tree)),
            root: numbered(tree, &numbers),
            numbers,
        })
    }
}

fn postorder(tree: PackedTree) -> Vec<u32> {
    let mut hashes = Vec::with_capacity(tree.labels.count());
    tree.fold(&mut |node, _| hashes.push(tree.labels.hashes[node]));
    hashes
}

/// A number for each label of the query, since labels are compared in the innermost loop.
type Numbers<'a> = HashMap<Option<&'a [u8]>, usize>;

fn numbered(tree: PackedTree, numbers: &Numbers) -> Node<usize> {
    tree.fold(&mut |index, children| {
        let mut node =
            Node::new(numbers.get(&tree.labels.get(index)).copied().unwrap_or(usize::MAX));
        children.into_iter().for_each(|child| node.add_child(child));
        node
    })
}

struct UnitCosts;

impl CostModel<usize> for UnitCosts {
    fn del(&self, _: &Node<usize>) -> f32 {
        1.0
    }

    fn ins(&self, _: &Node<usize>) -> f32 {
        1.0
    }

    fn ren(&self, a: &Node<usize>, b: &Node<usize>) -> f32 {
        f32::from(a.node_data() != b.node_data())
    }
}

struct TreeEditProbe<'a> {
    sketch: Sketch,
    preorder: Levenshtein,
    postorder: Levenshtein,
    root: Node<usize>,
    numbers: Numbers<'a>,
}

impl Probe for TreeEditProbe<'_> {
    fn effort(&self) -> usize {
        500 + 20 * (self.sketch.size() as usize).pow(2)
    }

    fn distance(&mut self, item: Operand) -> f64 {
        let item = numbered(PackedTree::new(item.words), &self.numbers);
        APTED::new(UnitCosts).compute_edit_distance(&self.root, &item).into()
    }

    /// One edit of a tree is one edit of its labels in preorder, and one of its labels in
    /// postorder.
    fn estimate(&mut self, item: Operand, limit: f64) -> Interval {
        Interval::above(self.lower_bound(item), limit).unwrap_or_else(|| {
            let tree = PackedTree::new(item.words);
            let near = self.preorder.within(tree.labels.hashes, limit).is_some()
                && self.postorder.within(&postorder(tree), limit).is_some();
            Interval::exact_or_beyond(near.then(|| self.distance(item)), limit)
        })
    }

    fn lower_bound(&mut self, item: Operand) -> Option<f64> {
        Some(self.sketch.fewest_edits(Sketch(item.precomputed[0])).into())
    }

    fn lower_bounds(&mut self, precomputed_rows: &[f64], lower_bounds: &mut [f32]) -> bool {
        self.sketch.bound_each(precomputed_rows, lower_bounds, Sketch::fewest_edits)
    }
}
