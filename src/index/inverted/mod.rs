//! An inverted file over the codes of keypoints.
//!
//! A code's steadiest bits name its list, so nothing is trained. The query's keypoints find their
//! neighbours, the neighbours vote for items, and the items are confirmed in that order until
//! several in a row have failed. It is the one shortlist that may leave out a hit.

mod neighbours;
mod postings;
mod votes;

use std::any::Any;
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;

use self::neighbours::Address;
use self::postings::{BYTES_PER_ROW, Postings};
use self::votes::{Candidate, shortlist};
use super::column::Column;
use super::mask::Mask;
use super::method::{Earlier, Method, Model, QueryState, Structure, Tables};
use super::refiner::Refiner;
use crate::space::keypoints::{UNCONFIRMED, View};
use crate::space::{Operand, Space};

/// A search ends when this many candidates in a row are not confirmed.
const PATIENCE: usize = 16;
/// Votes rank hits only roughly. So this many more are confirmed than were asked for, and all that
/// have this share of the votes of the last one asked for.
const SPARE_HITS: usize = 6;
const CLOSE_VOTE: f32 = 0.8;

pub struct InvertedFile;

impl Method for InvertedFile {
    fn fewest_items(&self) -> usize {
        0
    }

    fn learns(&self) -> bool {
        false
    }

    fn train(&self, _space: &dyn Space, _sample: &[Operand]) -> Option<Arc<dyn Model>> {
        Some(Arc::new(Self))
    }

    fn load(&self, _space: &dyn Space, _bytes: &[u8]) -> Option<Arc<dyn Model>> {
        Some(Arc::new(Self))
    }

    fn search_together(&self, query: Operand, tables: &mut dyn Tables) -> bool {
        let structures = tables.structures();
        let postings: Vec<&Postings> = structures
            .iter()
            .map(|structure| (&**structure as &dyn Any).downcast_ref())
            .collect::<Option<_>>()
            .expect("an inverted file is searched through its own structures");
        let allows = |item: Address| tables.allows(item.table as usize, item.row as usize);
        let candidates = shortlist(View::packed(query.words), &postings, &allows);

        confirm_in_order(&candidates, tables);
        true
    }
}

fn confirm_in_order(candidates: &[Candidate], tables: &mut dyn Tables) {
    let mut failures = 0;
    let mut spare_hits = 0;
    // The votes of the last hit that was asked for, once there is one.
    let mut votes_to_beat = None;
    for &Candidate { item, votes } in candidates {
        let is_outvoted = votes_to_beat.is_some_and(|to_beat| votes < CLOSE_VOTE * to_beat);
        if failures >= PATIENCE || is_outvoted && spare_hits >= SPARE_HITS {
            return;
        }
        let Some(distance) = tables.refine(item.table as usize, item.row as usize) else {
            continue;
        };
        if distance >= UNCONFIRMED {
            failures += 1;
            continue;
        }
        failures = 0;
        if votes_to_beat.is_some() {
            spare_hits += 1;
        } else if tables.is_full() {
            votes_to_beat = Some(votes);
        }
    }
}

impl Model for InvertedFile {
    fn to_bytes(&self) -> Vec<u8> {
        vec![]
    }

    fn bytes_per_row(&self) -> usize {
        BYTES_PER_ROW
    }

    fn write(
        &self,
        _space: &dyn Space,
        column: Column,
        _earlier: Earlier,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        Postings::write(column.rows(), |row| column.words(row), out)
    }

    fn open(self: Arc<Self>, rows: usize, bytes: Bytes) -> Option<Arc<dyn Structure>> {
        Some(Arc::new(Postings::open(rows, bytes)?))
    }
}

impl Structure for Postings {
    /// Votes mean little within one segment, so on its own it rules nothing out.
    fn search(&self, mut refiner: Refiner, mask: Option<&Mask>, _state: &mut QueryState) {
        let allowed = mask.map(|mask| mask.rows(None));
        let count = allowed.as_ref().map_or(refiner.column.rows(), Vec::len);
        refiner.refine_all(allowed.as_deref(), 0..count);
    }
}
