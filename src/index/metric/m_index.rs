//! The M-index (Novak and Batko, 2009), with dynamic levels.
//!
//! Rows are clustered by their nearest pivot, a full cluster again by their second nearest, and so
//! on. Within a cluster they are in order of their key: the distance to that nearest pivot. A query
//! prunes by the double-pivot constraint, the range-pivot constraint, an interval of keys, and
//! pivot filtering.

use std::io::{self, Write};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;

use super::frontier::Frontier;
use super::partition::Extent;
use super::ruler::{Frame, PivotSpans, Ruler};
use super::span::Span;
use crate::index::mask::Mask;
use crate::index::method::{QueryState, Structure};
use crate::index::refiner::Refiner;
use crate::memory::{Array, write_counted};

const LEAF_ROWS: usize = 128;
const MAX_LEVELS: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cluster {
    /// The pivots that its rows are nearest to, in order. The first `levels` count.
    prefix: [u16; MAX_LEVELS],
    levels: u32,
    keys: Span,
    /// How unsure any of its rows' distances is, which blurs their order.
    blur: f32,
    /// It has either.
    children: Extent,
    rows: Extent,
}

pub struct MIndex {
    frame: Arc<Frame>,
    /// The root is the last.
    clusters: Array<Cluster>,
    rows: Array<u32>,
    spans: Array<Span>,
}

struct Draft {
    to_pivots: PivotSpans,
    clusters: Vec<Cluster>,
    rows: Vec<u32>,
}

pub fn write(ruler: &Ruler, out: &mut dyn Write) -> io::Result<()> {
    let mut draft = Draft { to_pivots: ruler.to_pivots(), clusters: vec![], rows: vec![] };
    let root = draft.cluster(ruler.all_rows(), &[]);
    draft.clusters.push(root);
    write_counted(out, &draft.clusters)?;
    write_counted(out, &draft.rows)?;
    write_counted(out, &draft.to_pivots.in_order(draft.rows.iter().copied()))
}

impl Draft {
    fn cluster(&mut self, mut rows: Vec<u32>, prefix: &[u16]) -> Cluster {
        let to_pivots = &self.to_pivots;
        let key = |row: u32| to_pivots.of(row)[prefix.first().map_or(0, |&first| first.into())];
        let spans = rows.iter().flat_map(|&row| to_pivots.of(row));
        let mut cluster = Cluster {
            levels: prefix.len() as u32,
            keys: rows.iter().map(|&row| key(row)).fold(Span::EMPTY, Span::hull),
            blur: spans.map(|span| span.high - span.low).fold(0.0, f32::max),
            ..Cluster::zeroed()
        };
        cluster.prefix[..prefix.len()].copy_from_slice(prefix);
        if rows.len() <= LEAF_ROWS || prefix.len() == MAX_LEVELS.min(to_pivots.pivots) {
            rows.sort_by(|&a, &b| key(a).low.total_cmp(&key(b).low));
            return Cluster { rows: Extent::append(&mut self.rows, rows), ..cluster };
        }
        let mut parts = vec![vec![]; to_pivots.pivots];
        for row in rows {
            parts[nearest_outside(to_pivots.of(row), prefix, Span::middle)].push(row);
        }
        let mut children = vec![];
        for (pivot, rows) in (0..).zip(parts).filter(|(_, rows)| !rows.is_empty()) {
            children.push(self.cluster(rows, &[prefix, &[pivot]].concat()));
        }
        Cluster { children: Extent::append(&mut self.clusters, children), ..cluster }
    }
}

/// The nearest pivot that is not in `prefix`. There must be one.
fn nearest_outside(spans: &[Span], prefix: &[u16], distance: fn(Span) -> f32) -> usize {
    let others = (0..spans.len()).filter(|&pivot| !prefix.contains(&(pivot as u16)));
    let nearest = others.min_by(|&a, &b| distance(spans[a]).total_cmp(&distance(spans[b])));
    nearest.expect("a cluster is split only while pivots are left")
}

impl Cluster {
    fn prefix(&self) -> &[u16] {
        &self.prefix[..self.levels as usize]
    }

    fn first_pivot(&self) -> usize {
        self.prefix[0].into()
    }
}

impl MIndex {
    pub fn open(frame: Arc<Frame>, bytes: &mut Bytes) -> Option<Self> {
        Some(Self {
            frame,
            clusters: Array::take_counted(bytes)?,
            rows: Array::take_counted(bytes)?,
            spans: Array::take_counted(bytes)?,
        })
    }

    /// The rows of a leaf whose keys are within `reach` of the query's.
    fn key_interval(&self, leaf: &Cluster, query: &[Span], reach: f32) -> std::ops::Range<usize> {
        let spans = &*self.spans;
        let own = query[leaf.first_pivot()];
        let low = |place: usize| spans[place * query.len() + leaf.first_pivot()].low;
        let places = leaf.rows.range();
        // Doubled for the rounding of these sums.
        let is_below = |place| own.low - low(place) - 2.0 * leaf.blur > reach;
        let start = first_where(places.clone(), |place| !is_below(place));
        start..first_where(start..places.end, |place| low(place) - own.high > reach)
    }
}

/// Where a test that is false and then true turns true.
fn first_where(mut places: std::ops::Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    while !places.is_empty() {
        let middle = places.start.midpoint(places.end);
        if test(middle) { places.end = middle } else { places.start = middle + 1 }
    }
    places.start
}

impl Structure for MIndex {
    fn search(&self, refiner: Refiner, mask: Option<&Mask>, state: &mut QueryState) {
        let mut frontier = Frontier::new(&self.frame, refiner, mask);
        let query = frontier.measure_pivots(state);
        let clusters = &*self.clusters;
        frontier.run(clusters.len() - 1, |frontier, number| {
            let cluster = &clusters[number];
            if cluster.children.range().is_empty() {
                let places = self.key_interval(cluster, query, frontier.reach());
                let spans = &self.spans[places.start * query.len()..places.end * query.len()];
                return frontier.filter(query, &self.rows[places], spans);
            }
            let rival = query[nearest_outside(query, cluster.prefix(), |span| span.high)];
            for number in cluster.children.range() {
                let child = &clusters[number];
                let own = query[usize::from(child.prefix[cluster.prefix().len()])];
                // Its rows are no farther from its own pivot than from the query's nearest.
                let double_pivot = (own.low - rival.high - 2.0 * child.blur) / 2.0;
                let range_pivot = query[child.first_pivot()].gap(child.keys);
                frontier.push(double_pivot.max(range_pivot), number);
            }
        });
    }
}
