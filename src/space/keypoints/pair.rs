//! Pairs of keypoints that look alike, and which of them tell the same story.

use super::point::Point;
use super::pose::Pose;

/// Perspective and stretching move a keypoint by up to this share of its way from another.
const DRIFT: f32 = 0.36;
/// How far a keypoint's axis may be from the expected one, as a share of its length.
const AXIS_ERROR: f32 = 0.5;

/// A keypoint of an item and one of the query. For a mirrored copy, the query's pose is mirrored.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub item: Pose,
    pub query: Pose,
    /// How much their likeness counts.
    pub weight: f32,
}

/// The turn, scale and shift that one pair implies.
pub struct Similarity {
    seed: Pair,
    /// What becomes of a unit step to the right.
    across: Point,
}

impl Similarity {
    pub fn of(seed: Pair) -> Self {
        let (from, to) = (seed.item.axis, seed.query.axis);
        let across = Point { x: from.dot(to), y: from.cross(to) } * from.squared_length().recip();
        Self { seed, across }
    }

    fn step(&self, step: Point) -> Point {
        self.across * step.x + self.across.quarter_turned() * step.y
    }

    #[inline]
    pub fn explains(&self, pair: &Pair) -> bool {
        if !axes_agree(self.step(pair.item.axis), pair.query.axis) {
            return false;
        }
        let way = self.step(pair.item.place - self.seed.item.place);
        let miss = pair.query.place - self.seed.query.place - way;
        miss.squared_length()
            <= DRIFT * DRIFT * way.squared_length() + pair.query.axis.squared_length()
    }

    /// The total weight of the pairs that it explains.
    pub fn support(&self, pairs: &[Pair]) -> f32 {
        pairs.iter().filter(|pair| self.explains(pair)).map(|pair| pair.weight).sum()
    }
}

#[inline]
pub(super) fn axes_agree(a: Point, b: Point) -> bool {
    let mean_square = (a.squared_length() + b.squared_length()) / 2.0;
    (a - b).squared_length() <= AXIS_ERROR * AXIS_ERROR * mean_square
}
