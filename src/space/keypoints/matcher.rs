//! Finds the query's keypoints that are like an item's: anywhere, or where a map expects them.

use fearless_simd::{Level, dispatch};

use super::code::{Code, weigh};
use super::homography::Homography;
use super::layout::{Feature, View};
use super::pair::{Pair, axes_agree};
use super::point::{Point, Rectangle};
use super::pose::Pose;
use crate::space::simd;

/// Codes that are this far apart are not alike, if nothing else speaks for them.
const UNLIKE: u32 = 20;
/// The same for keypoints that already agree in place, size and direction.
const UNLIKE_IN_PLACE: u32 = 26;
/// How far from its expected place a keypoint is sought: a share of its size, and a share of the
/// query's side that covers the rounding of places.
const REACH_IN_SIZES: f32 = 0.9;
const LEAST_REACH: f32 = 0.002;
/// Keypoints are looked up in this many horizontal bands.
const BANDS: usize = 64;
/// A distance and a feature's index share a word, so that one minimum finds both.
const INDEX_BITS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handedness {
    Same,
    Mirrored,
}

impl Handedness {
    pub const BOTH: [Self; 2] = [Self::Same, Self::Mirrored];

    pub fn code(self, code: Code) -> Code {
        if self == Self::Same { code } else { code.mirrored() }
    }

    pub fn pose(self, pose: Pose) -> Pose {
        if self == Self::Same { pose } else { pose.mirrored() }
    }

    /// Turns a map into the query as it was matched into one into the query as it is.
    pub(super) fn map(self, map: Homography) -> Homography {
        if self == Self::Same { map } else { map.mirrored() }
    }
}

/// A pair that was found where a map expected it.
pub struct Inlier {
    pub pair: Pair,
    pub is_on_plain_ground: bool,
}

/// One half of every code, with its weights, laid out for SIMD.
struct Halves {
    bits: Vec<u32>,
    ones: Vec<u32>,
    twos: Vec<u32>,
}

impl Halves {
    fn new(features: &[Feature], half: fn(Code) -> u32) -> Self {
        Self {
            bits: features.iter().map(|feature| half(feature.code)).collect(),
            ones: features.iter().map(|feature| half(feature.weights.ones)).collect(),
            twos: features.iter().map(|feature| half(feature.weights.twos)).collect(),
        }
    }

    #[inline(always)]
    fn distances(&self, bits: u32) -> impl Iterator<Item = u32> {
        let weights = self.ones.iter().zip(&self.twos);
        self.bits
            .iter()
            .zip(weights)
            .map(move |(own, (&ones, &twos))| weigh(own ^ bits, ones, twos))
    }
}

pub struct Matcher {
    level: Level,
    frame: Rectangle,
    /// Band by band, and from left to right in each.
    features: Vec<Feature>,
    poses: Vec<Pose>,
    band_starts: Vec<usize>,
    even: Halves,
    odd: Halves,
    /// The total weight of each odd half.
    odd_weights: Vec<u32>,
}

fn band(y: f32) -> usize {
    ((y * BANDS as f32) as usize).min(BANDS - 1)
}

impl Matcher {
    pub fn new(query: View) -> Self {
        let mut features: Vec<_> = query.features().collect();
        features.sort_by_cached_key(|feature| {
            let place = feature.pose.unpack().place;
            (band(place.y), place.x.to_bits())
        });
        let poses: Vec<_> = features.iter().map(|feature| feature.pose.unpack()).collect();
        let start = |first| poses.partition_point(|pose| band(pose.place.y) < first);
        let odd_weight =
            |Feature { weights, .. }: &Feature| weigh(u32::MAX, weights.ones.odd, weights.twos.odd);
        Self {
            level: simd::level(),
            frame: Rectangle::from_origin(query.extent),
            band_starts: (0..=BANDS).map(start).collect(),
            even: Halves::new(&features, |code| code.even),
            odd: Halves::new(&features, |code| code.odd),
            odd_weights: features.iter().map(odd_weight).collect(),
            features,
            poses,
        }
    }

    /// For each handedness, each of the item's keypoints with the query's that is most like it.
    pub fn likely_pairs(&self, item: View) -> [Vec<Pair>; 2] {
        let mut pairs = [vec![], vec![]];
        dispatch!(self.level, _ => for (&code, pose) in item.codes.iter().zip(item.poses) {
            for (handedness, nearest) in Handedness::BOTH.into_iter().zip(self.nearest(code)) {
                let distance = nearest >> INDEX_BITS;
                if distance < UNLIKE {
                    let query = handedness.pose(self.poses[usize::from(nearest as u16)]);
                    let weight = 1.0 - distance as f32 / UNLIKE as f32;
                    pairs[handedness as usize].push(Pair { item: pose.unpack(), query, weight });
                }
            }
        });
        pairs
    }

    /// The least distance, with its feature's index, for each handedness.
    #[inline(always)]
    fn nearest(&self, code: Code) -> [u32; 2] {
        let mut same = u32::MAX;
        let mut mirrored = u32::MAX;
        let halves = self.even.distances(code.even).zip(self.odd.distances(code.odd));
        for (index, ((even, odd), odd_weight)) in halves.zip(&self.odd_weights).enumerate() {
            same = same.min(even.wrapping_add(odd) << INDEX_BITS | index as u32);
            let opposite = odd_weight.wrapping_sub(odd);
            mirrored = mirrored.min(even.wrapping_add(opposite) << INDEX_BITS | index as u32);
        }
        [same, mirrored]
    }

    /// The item's keypoints that have their like where `map` puts them.
    pub fn inliers(&self, item: View, map: &Homography, handedness: Handedness) -> Vec<Inlier> {
        let mut inliers = vec![];
        dispatch!(self.level, _ => for (&code, packed) in item.codes.iter().zip(item.poses) {
            let pose = packed.unpack();
            let mapped = Pose { place: map.map(pose.place), axis: map.step(pose.place, pose.axis) };
            let found = self.nearest_at(handedness.pose(mapped), handedness.code(code));
            if let Some((distance, index)) = found {
                let weight = 1.0 - distance as f32 / UNLIKE_IN_PLACE as f32;
                inliers.push(Inlier {
                    pair: Pair { item: pose, query: handedness.pose(self.poses[index]), weight },
                    is_on_plain_ground: packed.is_on_plain_ground()
                        || self.features[index].pose.is_on_plain_ground(),
                });
            }
        });
        inliers
    }

    /// The distance and index of the likest feature that has about this pose.
    #[inline(always)]
    fn nearest_at(&self, expected: Pose, code: Code) -> Option<(u32, usize)> {
        if !self.frame.contains(expected.place) {
            return None;
        }
        let reach = REACH_IN_SIZES * expected.axis.length() + LEAST_REACH;
        let Point { x, y } = expected.place;
        let mut nearest = None;
        let mut least = UNLIKE_IN_PLACE;
        for band in band(y - reach)..=band(y + reach) {
            let (start, end) = (self.band_starts[band], self.band_starts[band + 1]);
            let first = self.poses[start..end].partition_point(|pose| pose.place.x < x - reach);
            for index in (start + first..end).take_while(|&at| self.poses[at].place.x <= x + reach)
            {
                let (pose, feature) = (self.poses[index], self.features[index]);
                let distance = feature.weights.distance(feature.code, code);
                if distance < least
                    && (pose.place - expected.place).squared_length() <= reach * reach
                    && axes_agree(pose.axis, expected.axis)
                {
                    least = distance;
                    nearest = Some((distance, index));
                }
            }
        }
        nearest
    }
}
