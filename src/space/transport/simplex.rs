//! The network simplex method for the transportation problem.
//!
//! All its arithmetic is exact: flows are integers, and costs lie on a grid coarse enough for their
//! sums. Supplies are perturbed so that no flow in a basis is zero. Every pivot therefore lowers
//! the cost, and the method ends.

use fearless_simd::{Level, Simd, dispatch};

use super::Problem;
use crate::space::kernel::cloud::{LANES, Lanes};
use crate::space::kernel::costs::{cheapest, least};

/// The integer that stands for the whole weight to be moved.
const UNIT: f64 = (1u128 << 80) as f64;
/// Low bits of a flow that hold the perturbation, which is at most the number of rows.
const SPARE_BITS: u32 = 16;
/// Rows searched for each entering arc.
const ROWS_SEARCHED: usize = 4;
const NONE: usize = usize::MAX;

/// A row or column in the spanning tree, with the flow on the arc to its parent.
#[derive(Clone, Copy)]
struct Node {
    flow: i128,
    parent: usize,
    depth: usize,
    first_child: usize,
    next: usize,
    previous: usize,
}

/// Nodes are numbered columns first, padded to whole tiles, then rows.
#[derive(Default)]
pub struct Simplex {
    nodes: Vec<Node>,
    /// The potentials of a tree arc's two ends add up to its cost. Padding is at −∞, so that it is
    /// never chosen.
    potentials: Vec<f64>,
    first_row: usize,
}

impl Simplex {
    /// Rounds the costs of `problem`, and finds a cheapest flow.
    pub fn solve(&mut self, level: Level, problem: &mut Problem) {
        // A reduced cost is a sum of at most one cost for each node. Below this power of two, the
        // sums are exact.
        let span = problem.greatest_cost * (problem.supplies.len() + problem.demands.len()) as f64;
        let shifter = f64::from_bits((2.0 * span).to_bits() >> 52 << 52);
        dispatch!(level, simd => {
            problem.costs.as_flattened_mut().iter_mut().for_each(|cost| *cost = (*cost + shifter) - shifter);
            self.start(simd, problem);
            self.improve(simd, problem);
        });
    }

    /// Each arc of the solution as its row, its column and its share of the weight.
    pub fn flows(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.parent != NONE).map(
            |(index, node)| {
                let flow = (node.flow + (1 << (SPARE_BITS - 1))) >> SPARE_BITS;
                (
                    index.max(node.parent) - self.first_row,
                    index.min(node.parent),
                    flow as f64 / UNIT,
                )
            },
        )
    }

    /// Lets each row in turn fill its cheapest open columns. Every arc uses up one end, which
    /// becomes the child.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, problem: &Problem) {
        let (last, first_row) = (problem.demands.len() - 1, problem.groups * LANES);
        self.first_row = first_row;
        self.nodes.clear();
        let lone =
            Node { flow: 0, parent: NONE, depth: 0, first_child: NONE, next: NONE, previous: NONE };
        self.nodes.resize(first_row + problem.supplies.len(), lone);
        self.potentials.clear();
        self.potentials.resize(self.nodes.len(), f64::NEG_INFINITY);
        self.potentials[..=last].fill(0.0);

        // Until a node has a parent, its flow is what it has yet to send or take.
        let whole = |share: f64| ((share * UNIT) as i128).max(1) << SPARE_BITS;
        let mut surplus = 0;
        for (node, &demand) in self.nodes.iter_mut().zip(&problem.demands[..last]) {
            node.flow = whole(demand);
            surplus -= node.flow;
        }
        for (node, &supply) in self.nodes[first_row..].iter_mut().zip(&problem.supplies) {
            node.flow = whole(supply);
            surplus += node.flow;
            node.flow += 1;
        }
        // Rounding may leave the supply a hair short.
        self.nodes[first_row].flow += (-surplus).max(0);
        self.nodes[last].flow = surplus.max(0) + problem.supplies.len() as i128;

        let mut root = last;
        for row in first_row..self.nodes.len() {
            while self.nodes[row].parent == NONE {
                root = cheapest(simd, problem.row(row - first_row), self.column_potentials());
                let (child, parent) = if self.nodes[root].flow < self.nodes[row].flow {
                    (root, row)
                } else {
                    (row, root)
                };
                self.nodes[parent].flow -= self.nodes[child].flow;
                self.potentials[child] = f64::NEG_INFINITY;
                self.attach(child, parent);
            }
        }
        let mut child = self.nodes[root].first_child;
        while child != NONE {
            self.refresh(child, |potentials, node, parent| {
                problem.cost(node.max(parent) - first_row, node.min(parent)) - potentials[parent]
            });
            child = self.nodes[child].next;
        }
    }

    #[inline(always)]
    fn improve<S: Simd>(&mut self, simd: S, problem: &Problem) {
        let rows = problem.supplies.len();
        let (mut row, mut searched, mut best) = (0, 0, (0.0, 0));
        while searched < rows {
            let gain = least(simd, problem.row(row), self.column_potentials())
                - self.potentials[self.first_row + row];
            if gain < best.0 {
                best = (gain, row);
            }
            row = if row + 1 == rows { 0 } else { row + 1 };
            searched += 1;
            if searched >= ROWS_SEARCHED.min(rows) && best.0 < 0.0 {
                let column = cheapest(simd, problem.row(best.1), self.column_potentials());
                self.pivot(self.first_row + best.1, column, best.0);
                (searched, best) = (0, (0.0, 0));
            }
        }
    }

    #[inline(always)]
    fn column_potentials(&self) -> &[Lanes] {
        self.potentials[..self.first_row].as_chunks().0
    }

    /// Brings in the arc from `row` to `column`, whose reduced cost is `gain`.
    fn pivot(&mut self, row: usize, column: usize, gain: f64) {
        // On the way up from either end, flow falls on the arcs above nodes of that end's own kind.
        let first_row = self.first_row;
        let falls = |node: usize, end: usize| (node < first_row) == (end < first_row);
        let (mut moved, mut leaving, mut cut_end) = (i128::MAX, NONE, NONE);
        let mut climbers = [(row, row), (column, column)];
        while climbers[0].0 != climbers[1].0 {
            let deeper =
                usize::from(self.nodes[climbers[0].0].depth < self.nodes[climbers[1].0].depth);
            let (node, end) = climbers[deeper];
            if falls(node, end) && self.nodes[node].flow < moved {
                (moved, leaving, cut_end) = (self.nodes[node].flow, node, end);
            }
            climbers[deeper].0 = self.nodes[node].parent;
        }
        for (apex, end) in climbers {
            let (mut node, mut change) = (end, -moved);
            while node != apex {
                self.nodes[node].flow += change;
                (node, change) = (self.nodes[node].parent, -change);
            }
        }

        // The subtree below the leaving arc is hung from the entering one, which reverses the path
        // between them.
        let (mut node, mut parent, mut flow) = (cut_end, row + column - cut_end, moved);
        while parent != leaving {
            let old = self.nodes[node];
            self.detach(node);
            self.attach(node, parent);
            self.nodes[node].flow = flow;
            (node, parent, flow) = (old.parent, node, old.flow);
        }
        self.refresh(cut_end, |potentials, node, _| {
            potentials[node] + if falls(node, cut_end) { gain } else { -gain }
        });
    }

    /// Sets the depth and the potential of every node in a subtree, parents first.
    #[inline(always)]
    fn refresh(&mut self, top: usize, potential: impl Fn(&[f64], usize, usize) -> f64) {
        let mut node = top;
        loop {
            let Node { parent, first_child, .. } = self.nodes[node];
            self.nodes[node].depth = self.nodes[parent].depth + 1;
            self.potentials[node] = potential(&self.potentials, node, parent);
            if first_child != NONE {
                node = first_child;
                continue;
            }
            while node != top && self.nodes[node].next == NONE {
                node = self.nodes[node].parent;
            }
            if node == top {
                return;
            }
            node = self.nodes[node].next;
        }
    }

    fn attach(&mut self, node: usize, parent: usize) {
        let next = std::mem::replace(&mut self.nodes[parent].first_child, node);
        if next != NONE {
            self.nodes[next].previous = node;
        }
        self.nodes[node] = Node { parent, next, previous: NONE, ..self.nodes[node] };
    }

    fn detach(&mut self, node: usize) {
        let Node { parent, next, previous, .. } = self.nodes[node];
        if next != NONE {
            self.nodes[next].previous = previous;
        }
        if previous == NONE {
            self.nodes[parent].first_child = next;
        } else {
            self.nodes[previous].next = next;
        }
    }
}
