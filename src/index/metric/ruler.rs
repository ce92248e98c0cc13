//! Measures distances among the rows of a column, and to the global pivots.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::span::Span;
use crate::index::column::Column;
use crate::index::pivots::{self, Pivot};
use crate::space::{Interval, Operand, Probe, Space};

/// Rows that one thread takes at a time.
pub const SHARE: usize = 256;

/// What is learned from a sample.
#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub pivots: Vec<Pivot>,
    /// The usual distance between two items.
    typical: f64,
}

impl Frame {
    pub fn train(space: &dyn Space, pivots: usize, sample: &[Operand]) -> Option<Self> {
        let mut chosen = pivots::choose(space, pivots.max(1), sample);
        let typical = chosen.first()?.mean_distance;
        chosen.truncate(pivots);
        Some(Self { pivots: chosen, typical })
    }

    #[inline]
    pub fn span(&self, space: &dyn Space, probe: &mut dyn Probe, item: Operand) -> Span {
        self.widen(space, probe.estimate(item, f64::INFINITY))
    }

    #[inline]
    pub fn widen(&self, space: &dyn Space, estimate: Interval) -> Span {
        Span::new(space, estimate, self.typical)
    }
}

pub struct Ruler<'a> {
    pub space: &'a dyn Space,
    pub column: Column<'a>,
    pub frame: &'a Frame,
}

impl Ruler<'_> {
    pub fn all_rows(&self) -> Vec<u32> {
        (0..self.column.rows() as u32).collect()
    }

    /// From each of `rows` to each of `objects`, row by row.
    pub fn spans(&self, rows: &[u32], objects: &[Operand]) -> Vec<Span> {
        let mut spans = vec![Span::UNKNOWN; rows.len() * objects.len()];
        for (number, &object) in objects.iter().enumerate() {
            let mut probe = self.space.probe(object);
            for (&row, spans) in rows.iter().zip(spans.chunks_mut(objects.len())) {
                spans[number] =
                    self.frame.span(self.space, &mut *probe, self.column.get(row as usize));
            }
        }
        spans
    }

    pub fn to_pivots(&self) -> PivotSpans {
        let pivots: Vec<_> = self.frame.pivots.iter().map(Pivot::operand).collect();
        let rows = self.all_rows();
        let spans =
            rows.par_chunks(SHARE).flat_map_iter(|rows| self.spans(rows, &pivots)).collect();
        PivotSpans { spans, pivots: pivots.len() }
    }
}

/// From every row to every global pivot.
pub struct PivotSpans {
    spans: Vec<Span>,
    pub pivots: usize,
}

impl PivotSpans {
    pub fn of(&self, row: u32) -> &[Span] {
        &self.spans[row as usize * self.pivots..][..self.pivots]
    }

    pub fn in_order(&self, rows: impl Iterator<Item = u32>) -> Vec<Span> {
        rows.flat_map(|row| self.of(row)).copied().collect()
    }

    /// For each pivot, the ring that holds all of `rows`.
    pub fn rings(&self, rows: impl Iterator<Item = u32>) -> Vec<Span> {
        let mut rings = vec![Span::EMPTY; self.pivots];
        for row in rows {
            rings.iter_mut().zip(self.of(row)).for_each(|(ring, span)| *ring = ring.hull(*span));
        }
        rings
    }
}
