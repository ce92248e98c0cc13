//! Ranks items by their neighbours that agree on one turn, scale and shift.

use std::cmp::Reverse;

use super::neighbours::{Address, Neighbour, neighbours};
use super::postings::Postings;
use crate::space::keypoints::{Pair, Similarity, View};

/// An item's weightiest neighbours, each of which is tried as the one that the others agree with.
const SEEDS: usize = 6;

pub struct Candidate {
    pub item: Address,
    pub votes: f32,
}

/// The likeliest items come first.
pub fn shortlist(
    query: View,
    tables: &[&Postings],
    allows: &dyn Fn(Address) -> bool,
) -> Vec<Candidate> {
    let features: Vec<_> = query.features().collect();
    let mut found = neighbours(&features, tables, allows);
    found.sort_unstable_by_key(|neighbour| (neighbour.item, neighbour.handedness));

    let mut pairs = vec![];
    let mut candidates: Vec<_> = found
        .chunk_by_mut(|a, b| a.item == b.item && a.handedness == b.handedness)
        .map(|neighbours| Candidate {
            item: neighbours[0].item,
            votes: votes(query, neighbours, &mut pairs),
        })
        .collect();
    // An item keeps the votes of its better handedness.
    candidates.dedup_by(|second, first| {
        let is_same = second.item == first.item;
        if is_same {
            first.votes = first.votes.max(second.votes);
        }
        is_same
    });
    candidates.sort_by(|a, b| b.votes.total_cmp(&a.votes));
    candidates
}

/// Takes the neighbours in one item and of one handedness, and room to work in.
fn votes(query: View, neighbours: &mut [Neighbour], pairs: &mut Vec<Pair>) -> f32 {
    if let [only] = neighbours {
        return only.weight;
    }
    // A stored keypoint votes once, however often the query repeats its pattern.
    neighbours.sort_unstable_by_key(|at| (at.pose, Reverse(at.weight.to_bits()), at.feature));
    let voters = neighbours.chunk_by(|a, b| a.pose == b.pose).map(|same| &same[0]);
    pairs.clear();
    pairs.extend(voters.map(|neighbour| Pair {
        item: neighbour.pose.unpack(),
        query: neighbour.handedness.pose(query.poses[usize::from(neighbour.feature)].unpack()),
        weight: neighbour.weight,
    }));
    pairs.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    pairs.iter().take(SEEDS).map(|&seed| Similarity::of(seed).support(pairs)).fold(0.0, f32::max)
}
