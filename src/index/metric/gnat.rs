//! The geometric near-neighbour access tree (Brin, 1995).
//!
//! A node divides its rows among split points that lie far apart, and keeps the range of distances
//! from every split point to every cell. Measuring one split point can then rule out other cells,
//! whose own split points are never measured.

use std::io::{self, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;

use super::frontier::Frontier;
use super::partition::{self, Extent, Member};
use super::ruler::{Frame, Ruler};
use super::span::Span;
use crate::index::mask::Mask;
use crate::index::method::{QueryState, Structure};
use crate::index::refiner::Refiner;
use crate::memory::{Array, write_counted};

/// As in the paper, a larger cell gets a higher degree: one split point for so many rows.
const ROWS_A_SPLIT_POINT: usize = 8;
const MAX_DEGREE: usize = 32;
const LEAF_ROWS: usize = 24;
/// Split points are chosen among this many times as many random rows.
const CANDIDATES: usize = 3;

/// It has either cells or a bucket of rows.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Node {
    cells: Extent,
    /// For each split point, the range to each cell.
    ranges: Extent,
    bucket: Extent,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    split_point: u32,
    child: Node,
}

pub struct Gnat {
    frame: Arc<Frame>,
    root: Node,
    cells: Array<Cell>,
    ranges: Array<Span>,
    buckets: Array<Member>,
}

#[derive(Default)]
struct Draft {
    cells: Vec<Cell>,
    ranges: Vec<Span>,
    buckets: Vec<Member>,
}

pub fn write(ruler: &Ruler, out: &mut dyn Write) -> io::Result<()> {
    let mut draft = Draft::default();
    let root = draft.node(ruler, Member::all(ruler), 0);
    write_counted(out, &[root])?;
    write_counted(out, &draft.cells)?;
    write_counted(out, &draft.ranges)?;
    write_counted(out, &draft.buckets)
}

impl Draft {
    fn node(&mut self, ruler: &Ruler, mut members: Vec<Member>, depth: usize) -> Node {
        if members.len() <= LEAF_ROWS {
            return Node { bucket: Extent::append(&mut self.buckets, members), ..Node::default() };
        }
        let degree = MAX_DEGREE.min(members.len() / ROWS_A_SPLIT_POINT);
        spread_out(ruler, &mut members[..CANDIDATES * degree], degree);
        let split_points: Vec<_> = members[..degree].iter().map(|member| member.row).collect();
        let objects: Vec<_> =
            split_points.iter().map(|&row| ruler.column.get(row as usize)).collect();
        let among = ruler.spans(&split_points, &objects);
        let cells = partition::split(ruler, &members, degree, depth);
        // A cell's range covers its own split point, so that ruling the cell out rules that out
        // too.
        let range = |from: usize, to: usize| cells[to].ranges[from].hull(among[to * degree + from]);
        let table = (0..degree * degree).map(|place| range(place / degree, place % degree));
        let ranges = Extent::append(&mut self.ranges, table);
        let cell = |cell: partition::Cell| Cell {
            split_point: cell.seed.row,
            child: self.node(ruler, cell.members, depth + 1),
        };
        let cells: Vec<_> = cells.into_iter().map(cell).collect();
        Node { cells: Extent::append(&mut self.cells, cells), ranges, ..Node::default() }
    }
}

/// Brings `count` candidates to the front, each the farthest from those before it.
fn spread_out(ruler: &Ruler, candidates: &mut [Member], count: usize) {
    let mut nearest = vec![f32::INFINITY; candidates.len()];
    for next in 1..count {
        let last = ruler.column.get(candidates[next - 1].row as usize);
        let rows: Vec<_> = candidates[next..].iter().map(|member| member.row).collect();
        for (nearest, span) in nearest[next..].iter_mut().zip(ruler.spans(&rows, &[last])) {
            *nearest = nearest.min(span.middle());
        }
        let farthest = (next..nearest.len()).max_by(|&a, &b| nearest[a].total_cmp(&nearest[b]));
        let farthest = farthest.expect("there are more candidates than split points");
        candidates.swap(next, farthest);
        nearest.swap(next, farthest);
    }
}

impl Gnat {
    pub fn open(frame: Arc<Frame>, bytes: &mut Bytes) -> Option<Self> {
        Some(Self {
            frame,
            root: *Array::take_counted(bytes)?.first()?,
            cells: Array::take_counted(bytes)?,
            ranges: Array::take_counted(bytes)?,
            buckets: Array::take_counted(bytes)?,
        })
    }
}

impl Structure for Gnat {
    fn search(&self, refiner: Refiner, mask: Option<&Mask>, _: &mut QueryState) {
        let frontier = Frontier::new(&self.frame, refiner, mask);
        frontier.run((self.root, Span::UNKNOWN), |frontier, (node, to_parent)| {
            let cells = &self.cells[node.cells.range()];
            let table = &self.ranges[node.ranges.range()];
            let mut bounds = [0f32; MAX_DEGREE];
            let mut measured = [None; MAX_DEGREE];
            for (number, cell) in cells.iter().enumerate() {
                if !frontier.is_near(bounds[number]) {
                    continue;
                }
                let to_split_point = frontier.measure(cell.split_point);
                measured[number] = Some(to_split_point);
                for (bound, range) in
                    bounds.iter_mut().zip(&table[number * cells.len()..][..cells.len()])
                {
                    *bound = bound.max(to_split_point.gap(*range));
                }
            }
            for ((cell, bound), measured) in cells.iter().zip(bounds).zip(measured) {
                if let Some(to_split_point) = measured {
                    frontier.push(bound, (cell.child, to_split_point));
                }
            }
            let bucket = self.buckets[node.bucket.range()].iter();
            frontier.consider(bucket.map(|member| (to_parent.gap(member.to_seed), member.row)));
        });
    }
}
