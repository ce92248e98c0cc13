//! The M-tree (Ciaccia, Patella and Zezula, 1997), and with pivots the PM-tree (Skopal, 2004).
//!
//! A routing entry is a ball: an object, a covering radius, and its distance to the routing object
//! above. That last lets a query rule the entry out before measuring its own distance to it. The
//! PM-tree also cuts each ball down to a ring around every global pivot.

use std::io::{self, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;

use super::frontier::Frontier;
use super::partition::{self, Extent, Member};
use super::ruler::{Frame, PivotSpans, Ruler};
use super::span::{Span, widest_gap};
use crate::index::mask::Mask;
use crate::index::method::{QueryState, Structure};
use crate::index::refiner::Refiner;
use crate::memory::{Array, write_counted};

const FANOUT: usize = 16;
const LEAF_ROWS: usize = 48;

/// It has either routing entries or ground entries.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Node {
    routing: Extent,
    ground: Extent,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Routing {
    object: Member,
    /// From the object to all that is below it.
    ball: Span,
    child: Node,
}

pub struct MTree {
    frame: Arc<Frame>,
    root: Node,
    routing: Array<Routing>,
    ground: Array<Member>,
    /// For each entry, a span for each pivot.
    rings: Array<Span>,
    ground_spans: Array<Span>,
}

#[derive(Default)]
struct Draft {
    routing: Vec<Routing>,
    ground: Vec<Member>,
    rings: Vec<Span>,
}

pub fn write(ruler: &Ruler, out: &mut dyn Write) -> io::Result<()> {
    let to_pivots = ruler.to_pivots();
    let mut draft = Draft::default();
    let root = draft.node(ruler, &to_pivots, Member::all(ruler), 0);
    write_counted(out, &[root])?;
    write_counted(out, &draft.routing)?;
    write_counted(out, &draft.ground)?;
    write_counted(out, &draft.rings)?;
    write_counted(out, &to_pivots.in_order(draft.ground.iter().map(|member| member.row)))
}

impl Draft {
    /// Loads from the top, around a random sample of the members (Ciaccia and Patella, 1998).
    fn node(
        &mut self,
        ruler: &Ruler,
        to_pivots: &PivotSpans,
        members: Vec<Member>,
        depth: usize,
    ) -> Node {
        if members.len() <= LEAF_ROWS {
            return Node { ground: Extent::append(&mut self.ground, members), ..Node::default() };
        }
        let seeds = FANOUT.min(members.len().div_ceil(LEAF_ROWS / 2));
        let mut entries = vec![];
        let mut rings = vec![];
        for (number, cell) in
            partition::split(ruler, &members, seeds, depth).into_iter().enumerate()
        {
            let rows = cell.members.iter().chain([&cell.seed]).map(|member| member.row);
            rings.extend(to_pivots.rings(rows));
            let ball = cell.ranges[number].hull(Span::zeroed()).ball();
            let child = self.node(ruler, to_pivots, cell.members, depth + 1);
            entries.push(Routing { object: cell.seed, ball, child });
        }
        self.rings.extend(rings);
        Node { routing: Extent::append(&mut self.routing, entries), ..Node::default() }
    }
}

impl MTree {
    pub fn open(frame: Arc<Frame>, bytes: &mut Bytes) -> Option<Self> {
        Some(Self {
            frame,
            root: *Array::take_counted(bytes)?.first()?,
            routing: Array::take_counted(bytes)?,
            ground: Array::take_counted(bytes)?,
            rings: Array::take_counted(bytes)?,
            ground_spans: Array::take_counted(bytes)?,
        })
    }
}

impl Structure for MTree {
    fn search(&self, refiner: Refiner, mask: Option<&Mask>, state: &mut QueryState) {
        let mut frontier = Frontier::new(&self.frame, refiner, mask);
        let query = frontier.measure_pivots(state);
        let by_pivots = |spans: &[Span], entry: usize| {
            widest_gap(query, &spans[entry * query.len()..][..query.len()])
        };
        let (routing, rings) = (&*self.routing, &*self.rings);
        let (ground, ground_spans) = (&*self.ground, &*self.ground_spans);
        frontier.run((self.root, Span::UNKNOWN), |frontier, (node, to_parent)| {
            for entry in node.routing.range() {
                let Routing { object, ball, child } = routing[entry];
                let by_parent = to_parent.gap(object.to_seed) - ball.high;
                let by_rings = by_pivots(rings, entry);
                if frontier.is_near(by_rings.max(by_parent)) {
                    let to_object = frontier.measure(object.row);
                    frontier.push(to_object.gap(ball).max(by_rings), (child, to_object));
                }
            }
            frontier.consider(node.ground.range().map(|entry| {
                let Member { row, to_seed } = ground[entry];
                (to_parent.gap(to_seed).max(by_pivots(ground_spans, entry)), row)
            }));
        });
    }
}
