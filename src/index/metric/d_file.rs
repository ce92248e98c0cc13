//! The D-file (Skopal and Bustos, 2009): a sequential scan with a cache of distances, and no index.
//!
//! Past queries are its pivots. A query measures its distance to each of them, and the distances
//! that they measured to rows then give lower bounds. What it has to measure itself is cached in
//! turn.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::frontier::Frontier;
use super::partition::Member;
use super::ruler::Frame;
use crate::index::lower_bounds::lowest_places;
use crate::index::mask::Mask;
use crate::index::method::{QueryState, Structure};
use crate::index::pivots::Pivot;
use crate::index::refiner::Refiner;

/// The cache may hold this much for each row, the past queries themselves included.
const BYTES_A_ROW: usize = 16 * size_of::<Member>();
/// Each past query costs a distance, so there is at most one for so many rows.
const ROWS_A_QUERY: usize = 16;
const MAX_QUERIES: usize = 256;
/// The most promising rows go first, this many for each hit wanted, to bring the limit down.
const FIRST_ROUND: usize = 16;

pub struct DFile {
    frame: Arc<Frame>,
    rows: usize,
    /// Oldest first. A search takes a copy of the list, and never holds the lock while it measures.
    cache: Mutex<VecDeque<Arc<PastQuery>>>,
}

struct PastQuery {
    query: Pivot,
    measured: Vec<Member>,
}

impl PastQuery {
    fn bytes(&self) -> usize {
        self.query.heap_bytes() + size_of_val(&*self.measured)
    }
}

impl DFile {
    pub fn new(frame: Arc<Frame>, rows: usize) -> Self {
        Self { frame, rows, cache: Mutex::default() }
    }

    /// The oldest queries give way, as they are the least likely to be like the next.
    fn remember(&self, past: PastQuery) {
        let mut cache = self.cache.lock();
        cache.push_back(Arc::new(past));
        let mut bytes: usize = cache.iter().map(|past| past.bytes()).sum();
        while bytes > self.anonymous_bytes()
            || cache.len() > MAX_QUERIES.min(self.rows / ROWS_A_QUERY)
        {
            bytes -= cache.pop_front().map_or(0, |oldest| oldest.bytes());
        }
    }
}

impl Structure for DFile {
    fn anonymous_bytes(&self) -> usize {
        self.rows * BYTES_A_ROW
    }

    fn search(&self, refiner: Refiner, mask: Option<&Mask>, _: &mut QueryState) {
        let query = Pivot::copy_of(refiner.query);
        let first_round = FIRST_ROUND * refiner.collector.wanted();
        let cache = self.cache.lock().clone();
        let mut measured = vec![];
        Frontier::new(&self.frame, refiner, mask).run((), |frontier, ()| {
            let mut bounds = vec![0f32; self.rows];
            for past in &cache {
                let to_past = frontier.measure_copy(past.query.operand());
                for member in &past.measured {
                    let bound = &mut bounds[member.row as usize];
                    *bound = bound.max(to_past.gap(member.to_seed));
                }
            }
            let promising = lowest_places(&bounds, first_round.min(self.rows), f64::INFINITY);
            for row in promising.into_iter().chain(0..self.rows as u32) {
                // NaN is within no limit, so no row is taken twice.
                let bound = std::mem::replace(&mut bounds[row as usize], f32::NAN);
                if frontier.matters(row, bound) {
                    measured.push(Member { row, to_seed: frontier.measure(row) });
                }
            }
        });
        if !measured.is_empty() {
            measured.shrink_to_fit();
            self.remember(PastQuery { query, measured });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::metric::span::Span;
    use crate::space::{Operand, SpaceSettings};

    #[test]
    fn the_cache_keeps_the_newest_queries_that_fit() {
        const ROWS: usize = 1000;
        let mut settings: SpaceSettings =
            serde_json::from_str(r#"{"kind": "lp", "dims": 1}"#).unwrap();
        let space = settings.build().unwrap();
        let precomputed = space.precompute(&[0]);
        let item = Operand { words: &[0], precomputed: &precomputed };
        let file = DFile::new(Arc::new(Frame::train(&*space, 0, &[item]).unwrap()), ROWS);
        for (count, kept) in [(ROWS, 15), (1, ROWS / ROWS_A_QUERY)] {
            for row in 0..100 {
                let measured = vec![Member { row, to_seed: Span::UNKNOWN }; count];
                file.remember(PastQuery { query: Pivot::copy_of(item), measured });
            }
            let cache = file.cache.lock();
            assert_eq!((cache.len(), cache[kept - 1].measured[0].row), (kept, 99));
        }
    }
}
