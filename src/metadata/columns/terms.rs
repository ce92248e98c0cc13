//! Sorts the values of a field. They lie scattered through the rows, so it compares small summaries
//! of them, and reads the values themselves only where those tie.

use std::cmp::Ordering;

use crate::metadata::json::{Json, Type};
use crate::metadata::value::{Key, Reading, leading_bytes};

/// Strings that tie are ranked again by the bytes after those that they share, this many times.
const RERANKINGS: usize = 3;
/// Fewer than this are quicker to compare directly.
const FEWEST_TO_RERANK: usize = 4;

/// A value as it is written in some row.
pub struct Term<'a> {
    pub text: Json<'a>,
    pub row: u32,
    /// Its position before the terms were sorted.
    pub number: u32,
    pub rank: u64,
}

/// Calls `visit` for each distinct value in order, with the terms that spell it.
pub fn each_value(terms: &mut [Term], reading: Reading, visit: &mut dyn FnMut(&[Term])) {
    sort(terms, reading, RERANKINGS, visit);
}

fn sort(terms: &mut [Term], reading: Reading, rerankings: usize, visit: &mut dyn FnMut(&[Term])) {
    terms.sort_unstable_by_key(|term| term.rank);
    let order = |a: &Term, b: &Term| {
        if a.text == b.text {
            Ordering::Equal
        } else {
            reading.key(a.text).cmp(&reading.key(b.text))
        }
    };
    for tied in terms.chunk_by_mut(|a, b| a.rank == b.rank) {
        if rerankings > 0 && tied.len() >= FEWEST_TO_RERANK && is_text(&tied[0], reading) {
            rerank(tied);
            sort(tied, reading, rerankings - 1, visit);
        } else {
            tied.sort_unstable_by(order);
            tied.chunk_by(|a, b| order(a, b).is_eq()).for_each(&mut *visit);
        }
    }
}

fn is_text(term: &Term, reading: Reading) -> bool {
    term.text.kind() == Type::String && matches!(reading.key(term.text), Key::Text(_))
}

fn rerank(strings: &mut [Term]) {
    let first = strings[0].text.string();
    let mut shared = first.as_bytes();
    for term in &*strings {
        let text = term.text.string();
        if !text.as_bytes().starts_with(shared) {
            let count = text.bytes().zip(shared).take_while(|(a, b)| a == *b).count();
            shared = &shared[..count];
        }
    }
    for term in strings {
        term.rank = leading_bytes(&term.text.string().as_bytes()[shared.len()..]);
    }
}
