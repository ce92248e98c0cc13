//! For each keypoint of a query, the stored keypoints with the nearest codes.

use fearless_simd::dispatch;

use super::postings::{Key, Postings, Run, TAIL, key};
use crate::memory::prefetch;
use crate::space::keypoints::{Code, Feature, Handedness, PackedPose, Weights};
use crate::space::simd;

/// Codes that are this far apart are no neighbours.
const TOO_FAR: usize = 18;
/// A keypoint keeps this many neighbours, and any that tie with the last.
const NEIGHBOURS: u32 = 8;
/// A key is also tried with up to this many of its doubtful bits flipped, in every combination.
const DOUBTFUL_BITS: usize = 5;
/// A vote is worth this power of its keypoint's size, up to this share of the query's side.
const SIZE_POWER: f32 = 0.25;
const LARGE: f32 = 0.02;
/// How many lists ahead the memory is asked for.
const LOOKAHEAD: usize = 6;

/// Where an item is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub table: u32,
    pub row: u32,
}

pub struct Neighbour {
    pub item: Address,
    pub pose: PackedPose,
    /// The index of the query's keypoint.
    pub feature: u16,
    pub handedness: Handedness,
    distance: u8,
    /// It is highest for a near code with few rivals. Lettering has rivals everywhere.
    pub weight: f32,
}

/// One list that a keypoint wants read.
struct Visit {
    key: Key,
    feature: u16,
    handedness: Handedness,
    /// The distance between this key and the keypoint's own.
    head_start: u8,
}

/// The neighbours that one keypoint has so far.
#[derive(Clone)]
struct Tally {
    at_distance: [u32; TOO_FAR],
    /// Only distances below this still count.
    limit: usize,
    within_limit: u32,
}

impl Tally {
    fn add(&mut self, distance: usize) {
        self.at_distance[distance] += 1;
        self.within_limit += 1;
        while self.within_limit - self.at_distance[self.limit - 1] >= NEIGHBOURS {
            self.limit -= 1;
            self.within_limit -= self.at_distance[self.limit];
        }
    }

    fn weight(&self, distance: usize) -> f32 {
        let rivals: u32 = self.at_distance[..self.limit.min(distance + 2)].iter().sum();
        (1.0 - distance as f32 / TOO_FAR as f32) / (rivals as f32).sqrt().sqrt()
    }
}

pub fn neighbours(
    features: &[Feature],
    tables: &[&Postings],
    allows: &dyn Fn(Address) -> bool,
) -> Vec<Neighbour> {
    let tally = Tally { at_distance: [0; TOO_FAR], limit: TOO_FAR, within_limit: 0 };
    let mut search = Search {
        features,
        visits: visits(features),
        allows,
        tallies: vec![tally; features.len()],
        found: vec![],
    };
    for (table, postings) in tables.iter().enumerate() {
        postings.runs.iter().for_each(|run| search.read(table as u32, run));
    }
    let Search { tallies, mut found, .. } = search;
    let worths: Vec<_> = features.iter().map(worth).collect();
    found.retain_mut(|neighbour| {
        let tally = &tallies[usize::from(neighbour.feature)];
        neighbour.weight =
            tally.weight(neighbour.distance.into()) * worths[usize::from(neighbour.feature)];
        usize::from(neighbour.distance) < tally.limit
    });
    found
}

/// A query has few large keypoints, so they seldom agree on an item by chance.
fn worth(feature: &Feature) -> f32 {
    libm::powf(feature.pose.unpack().axis.length().min(LARGE), SIZE_POWER)
}

struct Search<'a> {
    features: &'a [Feature],
    /// In the order of their keys.
    visits: Vec<Visit>,
    allows: &'a dyn Fn(Address) -> bool,
    tallies: Vec<Tally>,
    found: Vec<Neighbour>,
}

impl Search<'_> {
    fn read(&mut self, table: u32, run: &Run) {
        let lists: Vec<_> = run.lists(self.visits.iter().map(|visit| visit.key)).collect();
        let (postings, poses) = (&run.postings[..], &run.poses[..]);
        dispatch!(simd::level(), _ => for (index, visit) in self.visits.iter().enumerate() {
            if let Some(ahead) = lists.get(index + LOOKAHEAD) {
                prefetch(&postings[ahead.start..ahead.end.min(ahead.start + 32)]);
            }
            let feature = &self.features[usize::from(visit.feature)];
            let code = visit.handedness.code(feature.code);
            let weights = feature.weights.only(Code { even: TAIL, odd: TAIL });
            let tally = &mut self.tallies[usize::from(visit.feature)];
            let list = lists[index].clone();
            for (posting, pose) in postings[list.clone()].iter().zip(&poses[list]) {
                let distance = usize::from(visit.head_start) + weights.distance(code, posting.0) as usize;
                if distance < tally.limit {
                    let item = Address { table, row: (run.first_row + posting.row()) as u32 };
                    if (self.allows)(item) {
                        tally.add(distance);
                        let Visit { feature, handedness, .. } = *visit;
                        let distance = distance as u8;
                        self.found.push(Neighbour { item, pose: *pose, feature, handedness, distance, weight: 0.0 });
                    }
                }
            }
        })
    }
}

fn visits(features: &[Feature]) -> Vec<Visit> {
    let mut visits = vec![];
    for (index, feature) in features.iter().enumerate() {
        let ones = key(feature.weights.ones);
        let twos = key(feature.weights.twos);
        for flip in flips(feature.weights) {
            let head_start = ((flip & ones).count_ones() + 2 * (flip & twos).count_ones()) as u8;
            visits.extend(Handedness::BOTH.map(|handedness| Visit {
                key: key(handedness.code(feature.code)) ^ flip,
                feature: index as u16,
                handedness,
                head_start,
            }));
        }
    }
    visits.sort_unstable_by_key(|visit| visit.key);
    visits
}

/// The sets of bits in which a copy's key is likeliest to differ, starting with none.
fn flips(weights: Weights) -> Vec<Key> {
    let each = |bits: Key| (0..Key::BITS).map(|bit| 1 << bit).filter(move |bit| bits & bit != 0);
    let ones = key(weights.ones);
    let twos = key(weights.twos);
    let mut flips = vec![0];
    for bit in each(!ones & !twos).take(DOUBTFUL_BITS) {
        for index in 0..flips.len() {
            flips.push(flips[index] | bit);
        }
    }
    flips.extend(each(ones & !twos));
    flips
}
