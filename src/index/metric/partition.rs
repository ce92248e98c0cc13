//! Splits rows into cells, each around the seed that is nearest to its rows.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::ruler::{Ruler, SHARE};
use super::span::Span;

/// Below this depth the nearest seed has stopped making progress, and rows are dealt out evenly.
/// Any cell is correct for any row, since only measured distances are stored.
const DEEPEST_BY_DISTANCE: usize = 16;

/// A row, with its distance to the seed of its cell.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Member {
    pub row: u32,
    pub to_seed: Span,
}

pub struct Cell {
    pub seed: Member,
    pub members: Vec<Member>,
    /// From each seed to all of this cell's members.
    pub ranges: Vec<Span>,
}

impl Member {
    /// All rows, in random order and with no seed yet.
    pub fn all(ruler: &Ruler) -> Vec<Self> {
        let mut rows = ruler.all_rows();
        fastrand::Rng::with_seed(0).shuffle(&mut rows);
        rows.into_iter().map(|row| Self { row, to_seed: Span::UNKNOWN }).collect()
    }
}

/// The first `seeds` members are the seeds. The others keep their order within each cell.
pub fn split(ruler: &Ruler, members: &[Member], seeds: usize, depth: usize) -> Vec<Cell> {
    let (seeds, others) = members.split_at(seeds);
    let objects: Vec<_> = seeds.iter().map(|seed| ruler.column.get(seed.row as usize)).collect();
    let empty = || {
        let cell = |&seed| Cell { seed, members: vec![], ranges: vec![Span::EMPTY; seeds.len()] };
        seeds.iter().map(cell).collect::<Vec<_>>()
    };
    let assign = |members: &[Member]| {
        let rows: Vec<_> = members.iter().map(|member| member.row).collect();
        let spans = ruler.spans(&rows, &objects);
        let mut cells = empty();
        for (turn, (&row, spans)) in rows.iter().zip(spans.chunks(seeds.len())).enumerate() {
            let chosen =
                if depth < DEEPEST_BY_DISTANCE { nearest(spans, turn) } else { turn % seeds.len() };
            cells[chosen].take(&[Member { row, to_seed: spans[chosen] }], spans);
        }
        cells
    };
    others.par_chunks(SHARE).map(assign).reduce(empty, |mut cells, more| {
        cells.iter_mut().zip(more).for_each(|(cell, more)| cell.take(&more.members, &more.ranges));
        cells
    })
}

/// Ties go to each seed in turn, so that equal rows still spread out.
fn nearest(spans: &[Span], turn: usize) -> usize {
    let seeds = (0..spans.len()).map(|number| (number + turn) % spans.len());
    seeds.min_by(|&a, &b| spans[a].middle().total_cmp(&spans[b].middle())).unwrap_or(0)
}

impl Cell {
    fn take(&mut self, members: &[Member], ranges: &[Span]) {
        self.members.extend_from_slice(members);
        self.ranges.iter_mut().zip(ranges).for_each(|(own, more)| *own = own.hull(*more));
    }
}

/// A run of some array.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    start: u32,
    end: u32,
}

impl Extent {
    /// Appends values, and says where they are.
    pub fn append<T>(to: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Self {
        let start = to.len() as u32;
        to.extend(values);
        Self { start, end: to.len() as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
