//! The geometric check: where would the item have to lie in the query for its keypoints to match?

use super::fit::{Fit, Stiffness};
use super::homography::Homography;
use super::layout::View;
use super::matcher::{Handedness, Inlier, Matcher};
use super::pair::{Pair, Similarity};
use super::point::Rectangle;

/// The likest pairs, each of which is tried as the start of an alignment.
const SEEDS: usize = 32;
/// Alignments that are tried for each handedness. Lettering often gives the best-supported one.
const ATTEMPTS: usize = 2;
/// A seed is followed if the pairs that agree with it weigh this much, and this share of the best.
const LEAST_SUPPORT: f32 = 1.0;
const LEAST_SHARE_OF_BEST: f32 = 0.4;
/// Rounds in which a fit gives up the pairs that it misses.
const ROBUST_ROUNDS: usize = 2;
/// The most rounds in which a fit takes in more pairs.
const GROWING_ROUNDS: usize = 5;
/// Clearly more is this share of the weight, and this weight besides.
const SUPPLE_SHARE: f32 = 0.03;
const SUPPLE_WEIGHT: f32 = 1.0;

pub struct Alignment {
    /// From the item to the query.
    pub map: Homography,
    pub stiffness: Stiffness,
    pub inliers: Vec<Inlier>,
}

/// Pairs that one of them explains.
struct Consensus {
    handedness: Handedness,
    pairs: Vec<Pair>,
    support: f32,
}

/// The likeliest first.
pub fn alignments(matcher: &Matcher, item: View) -> impl Iterator<Item = Alignment> {
    let mut found = vec![];
    for (handedness, mut pairs) in Handedness::BOTH.into_iter().zip(matcher.likely_pairs(item)) {
        pairs.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        found.extend((0..ATTEMPTS).map_while(|_| take_consensus(&mut pairs, handedness)));
    }
    found.sort_by(|a, b| b.support.total_cmp(&a.support));
    let least = found.first().map_or(0.0, |best| LEAST_SHARE_OF_BEST * best.support);
    let promising = found.into_iter().filter(move |consensus| consensus.support >= least);
    promising.filter_map(move |consensus| align(matcher, item, &consensus))
}

fn take_consensus(pairs: &mut Vec<Pair>, handedness: Handedness) -> Option<Consensus> {
    let seeds = pairs.iter().take(SEEDS).map(|&seed| Similarity::of(seed));
    let (support, best) =
        seeds.map(|seed| (seed.support(pairs), seed)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let pairs = pairs.extract_if(.., |pair| best.explains(pair)).collect();
    (support >= LEAST_SUPPORT).then_some(Consensus { handedness, pairs, support })
}

/// A rigid alignment, unless a supple one matches clearly more.
fn align(matcher: &Matcher, item: View, consensus: &Consensus) -> Option<Alignment> {
    let weight = |found: &Alignment| found.inliers.iter().map(|at| at.pair.weight).sum::<f32>();
    let rigid = grow(matcher, item, consensus, Stiffness::RIGID);
    let bar =
        rigid.as_ref().map_or(0.0, |rigid| weight(rigid) * (1.0 + SUPPLE_SHARE) + SUPPLE_WEIGHT);
    grow(matcher, item, consensus, Stiffness::SUPPLE)
        .filter(|supple| weight(supple) > bar)
        .or(rigid)
}

fn grow(
    matcher: &Matcher,
    item: View,
    consensus: &Consensus,
    stiffness: Stiffness,
) -> Option<Alignment> {
    let mut map = Fit::of_pairs(&consensus.pairs, stiffness, None).solve()?;
    for _ in 0..ROBUST_ROUNDS {
        map = Fit::of_pairs(&consensus.pairs, stiffness, Some(&map)).solve()?;
    }
    let mut inliers = vec![];
    for _ in 0..GROWING_ROUNDS {
        if !map.is_plausible_on(Rectangle::from_origin(item.extent)) {
            return None;
        }
        let known = inliers.len();
        inliers = matcher.inliers(item, &map, consensus.handedness);
        if inliers.len() <= known {
            break;
        }
        let pairs: Vec<_> = inliers.iter().map(|inlier| inlier.pair).collect();
        map = Fit::of_pairs(&pairs, stiffness, Some(&map)).solve()?;
    }
    for inlier in &mut inliers {
        inlier.pair.query = consensus.handedness.pose(inlier.pair.query);
    }
    Some(Alignment { map: consensus.handedness.map(map), stiffness, inliers })
}
