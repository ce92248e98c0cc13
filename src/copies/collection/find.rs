//! The items of a collection that match one picture.

use std::collections::HashSet;

use rayon::prelude::*;

use super::candidates::{self, ALL, COPY_RADIUS, EDIT_RADIUS};
use super::library::{Key, Library, Shelf};
use crate::copies::pair::evidence::Evidence;
use crate::copies::pair::judge::judge;
use crate::copies::pair::level::Match;
use crate::copies::pixels::windows::{Gist, Windows};
use crate::error::Result;

/// The nearest fingerprints that are compared on pixels at first. While they keep matching, twice
/// as many are.
const FIRST_ROUND: usize = 48;
/// The same for the fingerprints that are too far for a copy, and for the likeliest crops.
const EDITS_TRIED: usize = 12;

/// Two machines may differ by this in the fingerprint of one file.
const ROUNDING: f32 = 1e-3;

/// Stops looking further once it has `enough`. `lookalikes` are tried as edits.
pub fn find(
    library: &dyn Library,
    query: &Evidence,
    level: Match,
    lookalikes: &[Key],
    enough: usize,
) -> Result<Vec<(Key, Match)>> {
    let shelf = Shelf::new(library);
    let mut tried = HashSet::new();
    let mut found = vec![];
    let mut try_all = |mut items: Vec<Key>, found: &mut Vec<(Key, Match)>| -> Result<()> {
        items.retain(|&item| {
            tried.insert(item) && !library.provenance(item).is_distinct_from(&query.provenance)
        });
        let same = items
            .extract_if(.., |&mut item| library.provenance(item).is_same_file(&query.provenance));
        found.extend(same.map(|item| (item, Match::Identical)));
        if level > Match::Identical {
            let levels = shelf.map(&items, |item| judge(query, item, level).level())?;
            found.extend(
                items.into_iter().zip(levels).filter_map(|(item, level)| Some((item, level??))),
            );
        }
        Ok(())
    };
    let queries = candidates::queries(query, level);
    let nearest = |wanted, radius| -> Vec<Key> {
        library.nearest(&queries, wanted, radius).iter().map(|near| near.item).collect()
    };
    if level == Match::Identical {
        try_all(nearest(ALL, ROUNDING), &mut found)?;
        return Ok(found);
    }
    for wanted in (0..).map(|round| FIRST_ROUND << round) {
        let before = found.len();
        let near = nearest(wanted, COPY_RADIUS);
        let is_all = near.len() < wanted;
        try_all(near, &mut found)?;
        if is_all || found.len() >= enough || 2 * (found.len() - before) < wanted / 2 {
            break;
        }
    }
    if level >= Match::Edited {
        let near = nearest(found.len() + EDITS_TRIED, EDIT_RADIUS);
        try_all([near, lookalikes.to_vec(), likely_crops(library, query)].concat(), &mut found)?;
    }
    Ok(found)
}

/// The pictures that are likeliest to be a part of the query, or to hold it as a part.
fn likely_crops(library: &dyn Library, query: &Evidence) -> Vec<Key> {
    let own = &query.framings[0].fingerprint;
    let windows = Windows::new(own);
    let gist = [Gist::new(own)];
    let score = |&item: &Key| {
        let Some(other) = library.fingerprint(item).filter(|_| library.check().is_ok()) else {
            return 0.0;
        };
        windows.best_scores(&[Gist::new(&other)])[0].max(Windows::new(&other).best_scores(&gist)[0])
    };
    let pictures = library.pictures();
    let scores: Vec<f32> = pictures.par_iter().map(score).collect();
    candidates::likeliest(&scores, EDITS_TRIED).map(|place| pictures[place]).collect()
}
