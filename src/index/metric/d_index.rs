//! The D-index (Dohnal, Gennaro, Savino and Zezula, 2003).
//!
//! Each level hashes rows with several ρ-split functions. One such function gives 0 to the rows
//! clearly inside a ball around its pivot, and 1 to those clearly outside. A row within ρ of the
//! rim of any is excluded, and goes on to the next level, or after the last to the exclusion
//! bucket. Buckets are read with pivot filtering.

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

/// A level has as many functions as leave about this many rows to a bucket.
const BUCKET_ROWS: usize = 32;
const MAX_FUNCTIONS: usize = 10;
const MAX_LEVELS: usize = 8;
/// ρ is set so that each function excludes one row in this many, around the median.
const EXCLUDED_ONE_IN: usize = 16;

/// The distances to its pivot that each of a function's outcomes covers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Function {
    pivot: u32,
    sides: [Span; 2],
    excluded: Span,
}

/// A level without functions has one bucket: the exclusion bucket.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Level {
    functions: Extent,
    buckets: Extent,
}

pub struct DIndex {
    frame: Arc<Frame>,
    levels: Array<Level>,
    functions: Array<Function>,
    buckets: Array<Extent>,
    rows: Array<u32>,
    spans: Array<Span>,
}

pub fn write(ruler: &Ruler, out: &mut dyn Write) -> io::Result<()> {
    let to_pivots = ruler.to_pivots();
    let mut levels = vec![];
    let mut functions = vec![];
    let mut buckets = vec![];
    let mut rows = vec![];
    let mut left = ruler.all_rows();
    while !left.is_empty() {
        let affordable = (left.len() / BUCKET_ROWS).checked_ilog2().unwrap_or(0) as usize;
        let count = if levels.len() < MAX_LEVELS {
            affordable.min(MAX_FUNCTIONS).min(to_pivots.pivots)
        } else {
            0
        };
        let pivots = (functions.len()..).take(count).map(|number| number % to_pivots.pivots);
        let hashed = hash(&to_pivots, left, pivots.collect());
        let extents = hashed.buckets.into_iter().map(|bucket| Extent::append(&mut rows, bucket));
        levels.push(Level {
            buckets: Extent::append(&mut buckets, extents),
            functions: Extent::append(&mut functions, hashed.functions),
        });
        left = hashed.excluded;
    }
    write_counted(out, &levels)?;
    write_counted(out, &functions)?;
    write_counted(out, &buckets)?;
    write_counted(out, &rows)?;
    write_counted(out, &to_pivots.in_order(rows.iter().copied()))
}

struct Hashed {
    functions: Vec<Function>,
    buckets: Vec<Vec<u32>>,
    excluded: Vec<u32>,
}

fn hash(to_pivots: &PivotSpans, rows: Vec<u32>, pivots: Vec<usize>) -> Hashed {
    let rims: Vec<_> = pivots.iter().map(|&pivot| rim(to_pivots, &rows, pivot)).collect();
    let unused = |&pivot: &usize| Function {
        pivot: pivot as u32,
        sides: [Span::EMPTY; 2],
        excluded: Span::EMPTY,
    };
    let mut functions: Vec<_> = pivots.iter().map(unused).collect();
    let mut buckets = vec![vec![]; 1 << pivots.len()];
    let mut excluded = vec![];
    for row in rows {
        let span = |number: usize| to_pivots.of(row)[pivots[number]];
        let is_on_rim = |&number: &usize| rims[number].contains(&span(number).middle());
        if let Some(number) = (0..pivots.len()).find(is_on_rim) {
            functions[number].excluded = functions[number].excluded.hull(span(number));
            excluded.push(row);
            continue;
        }
        let mut bucket = 0;
        for (number, function) in functions.iter_mut().enumerate() {
            let side = usize::from(span(number).middle() >= rims[number].end);
            function.sides[side] = function.sides[side].hull(span(number));
            bucket |= side << number;
        }
        buckets[bucket].push(row);
    }
    Hashed { functions, buckets, excluded }
}

/// From the median − ρ to the median + ρ.
fn rim(to_pivots: &PivotSpans, rows: &[u32], pivot: usize) -> std::ops::Range<f32> {
    let mut distances: Vec<_> = rows.iter().map(|&row| to_pivots.of(row)[pivot].middle()).collect();
    let half = rows.len() / (2 * EXCLUDED_ONE_IN);
    let mut at = |rank| *distances.select_nth_unstable_by(rank, f32::total_cmp).1;
    at(rows.len() / 2 - half)..at(rows.len() / 2 + half)
}

impl DIndex {
    pub fn open(frame: Arc<Frame>, bytes: &mut Bytes) -> Option<Self> {
        Some(Self {
            frame,
            levels: Array::take_counted(bytes)?,
            functions: Array::take_counted(bytes)?,
            buckets: Array::take_counted(bytes)?,
            rows: Array::take_counted(bytes)?,
            spans: Array::take_counted(bytes)?,
        })
    }
}

#[derive(Clone, Copy)]
enum Region {
    /// A level with all the later ones.
    Level(usize),
    Bucket(Extent),
}

impl Structure for DIndex {
    fn search(&self, refiner: Refiner, mask: Option<&Mask>, state: &mut QueryState) {
        let mut frontier = Frontier::new(&self.frame, refiner, mask);
        let query = frontier.measure_pivots(state);
        frontier.run(Region::Level(0), |frontier, region| match region {
            Region::Bucket(bucket) => {
                let places = bucket.range();
                let spans = &self.spans[places.start * query.len()..places.end * query.len()];
                frontier.filter(query, &self.rows[places], spans);
            }
            Region::Level(number) => {
                let Some(level) = self.levels.get(number) else { return };
                let functions = &self.functions[level.functions.range()];
                let gap = |function: &Function, span| query[function.pivot as usize].gap(span);
                let buckets = self.buckets[level.buckets.range()].iter().enumerate();
                for (hash, &bucket) in buckets.filter(|(_, bucket)| !bucket.range().is_empty()) {
                    let gaps =
                        (0..).zip(functions).map(|(bit, own)| gap(own, own.sides[hash >> bit & 1]));
                    frontier.push(gaps.fold(0.0, f32::max), Region::Bucket(bucket));
                }
                // Each row of the later levels lies on the rim of one of these functions.
                let to_rims = functions.iter().map(|function| gap(function, function.excluded));
                frontier.push(to_rims.fold(f32::MAX, f32::min), Region::Level(number + 1));
            }
        });
    }
}
