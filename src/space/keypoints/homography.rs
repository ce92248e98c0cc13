//! How a flat picture appears in another.

use std::array::from_fn;

use super::point::{Point, Rectangle};

/// No copy is stretched further than this, which is fourfold.
const GREATEST_STRETCH: f32 = 1.5;

/// A projective map, row by row.
#[derive(Clone, Copy, Debug)]
pub struct Homography(pub [[f32; 3]; 3]);

impl Homography {
    /// Takes what becomes of the origin, and of a unit step each way.
    pub fn affine(origin: Point, across: Point, down: Point) -> Self {
        Self([[across.x, down.x, origin.x], [across.y, down.y, origin.y], [0.0, 0.0, 1.0]])
    }

    #[inline]
    pub fn map(&self, point: Point) -> Point {
        let [x, y, depth] = self.0.map(|[a, b, c]| a * point.x + b * point.y + c);
        Point { x, y } * depth.recip()
    }

    /// What becomes of a short step from a point.
    pub fn step(&self, from: Point, step: Point) -> Point {
        self.map(from + step) - self.map(from)
    }

    /// The map that is this one followed by a mirror.
    pub fn mirrored(&self) -> Self {
        let [x, y, depth] = self.0;
        Self([x.map(|value| -value), y, depth])
    }

    /// Whether a picture is neither folded over nor stretched out of shape.
    pub fn is_plausible_on(&self, picture: Rectangle) -> bool {
        let stretches = picture.corners().map(|corner| self.stretch(corner));
        stretches.iter().all(|stretch| stretch.is_some_and(|stretch| stretch < GREATEST_STRETCH))
    }

    /// It is √s − 1/√s where one direction is stretched s times as much as another, and so about
    /// s − 1. `None` where the picture is folded over.
    pub fn stretch(&self, place: Point) -> Option<f32> {
        const SHORT: f32 = 0.01;
        let across = self.step(place, Point { x: SHORT, y: 0.0 });
        let down = self.step(place, Point { x: 0.0, y: SHORT }) * self.handedness();
        let area = across.cross(down);
        (area > 0.0).then(|| ((down - across.quarter_turned()).squared_length() / area).sqrt())
    }

    /// It is −1 for a map that mirrors, and otherwise 1.
    pub fn handedness(&self) -> f32 {
        let [[a, b, c], [d, e, f], [g, h, _]] = self.0;
        ((a - c * g) * (e - f * h) - (b - c * h) * (d - f * g)).signum()
    }

    pub fn inverse(&self) -> Self {
        let at = |row: usize, column: usize| self.0[row % 3][column % 3];
        // The adjugate will do, since a common factor changes nothing.
        Self(from_fn(|i| {
            from_fn(|j| at(j + 1, i + 1) * at(j + 2, i + 2) - at(j + 1, i + 2) * at(j + 2, i + 1))
        }))
    }
}
