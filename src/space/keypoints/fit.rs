//! Fits the map from an item to the query, by least squares.

use std::array::from_fn;

use super::homography::Homography;
use super::pair::Pair;
use super::point::Point;

/// The usual error in a keypoint's place and in its axis, as shares of its size.
const PLACE_ERROR: f32 = 0.2;
const AXIS_ERROR: f32 = 0.2;
/// A pair that misses by this many usual errors counts half.
const OUTLIER_ERRORS: f32 = 3.0;
const UNKNOWNS: usize = 8;

/// What a fit expects before it has seen anything. A few pairs would bend a picture at will.
#[derive(Clone, Copy)]
pub struct Stiffness {
    usual_stretch: f32,
    /// By how much the scale changes across an item.
    usual_perspective: f32,
}

impl Stiffness {
    /// For a copy that is only cut, turned and scaled, as most are.
    pub const RIGID: Self = Self { usual_stretch: 0.01, usual_perspective: 0.01 };
    pub const SUPPLE: Self = Self { usual_stretch: 1.0, usual_perspective: 0.07 };
}

#[derive(Default)]
pub struct Fit {
    /// The normal equations.
    rows: [[f64; UNKNOWNS + 1]; UNKNOWNS],
}

impl Fit {
    /// Axes count as well as places, so one pair is enough. Pairs that an `earlier` map misses
    /// count for less.
    pub fn of_pairs(pairs: &[Pair], stiffness: Stiffness, earlier: Option<&Homography>) -> Self {
        let mut fit = Self::default();
        let side = earlier.map_or(1.0, Homography::handedness);
        for Pair { item, query, weight } in pairs {
            let size = query.axis.length();
            let miss = earlier.map_or(0.0, |map| (map.map(item.place) - query.place).length());
            let trust = weight * trust(miss / (PLACE_ERROR * size));
            let weight = |error: f32| trust / (error * size * error * size);

            let at_place = Equation::both(item.place, query.place);
            at_place.iter().for_each(|equation| fit.add(equation, weight(PLACE_ERROR)));
            let across = [item.axis.quarter_turned(), query.axis.quarter_turned() * side];
            for [from, to] in [[item.axis, query.axis], across] {
                let at_tip = Equation::both(item.place + from, query.place + to);
                for (tip, place) in at_tip.iter().zip(&at_place) {
                    fit.add(&tip.minus(place), weight(AXIS_ERROR));
                }
            }
        }
        if let Some(Pair { item, query, .. }) = pairs.first() {
            let scale = query.axis.length() / item.axis.length();
            fit.expect(stiffness, scale, side.into());
        }
        fit
    }

    fn expect(&mut self, stiffness: Stiffness, scale: f32, side: f64) {
        let stretch = stiffness.usual_stretch * scale;
        let perspective = stiffness.usual_perspective;
        for (factors, error) in [
            ([1.0, 0.0, 0.0, 0.0, -side, 0.0, 0.0, 0.0, 0.0], stretch),
            ([0.0, 1.0, 0.0, side, 0.0, 0.0, 0.0, 0.0, 0.0], stretch),
            ([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0], perspective),
            ([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0], perspective),
        ] {
            self.add(&Equation(factors), (error * error).recip());
        }
    }

    /// Says that `from` belongs so far from `to` that the level changes by `change` on the way,
    /// where it has this `slope`.
    pub fn add_level(&mut self, from: Point, to: Point, slope: Point, change: f32, weight: f32) {
        let [x, y] = Equation::both(from, to);
        let mut along =
            Equation(from_fn(|at| f64::from(slope.x) * x.0[at] + f64::from(slope.y) * y.0[at]));
        along.0[UNKNOWNS] += f64::from(change);
        self.add(&along, weight);
    }

    #[inline]
    fn add(&mut self, equation: &Equation, weight: f32) {
        for (row, factor) in self.rows.iter_mut().zip(equation.0) {
            if factor != 0.0 {
                let factor = f64::from(weight) * factor;
                *row = from_fn(|column| row[column] + factor * equation.0[column]);
            }
        }
    }

    /// Gauss-Jordan elimination, written out because a library's would not give the same bits on
    /// every CPU. The matrix is positive definite, so it needs no pivoting.
    pub fn solve(mut self) -> Option<Homography> {
        for unknown in 0..UNKNOWNS {
            let pivot = self.rows[unknown];
            let unit = pivot.map(|value| value / pivot[unknown]);
            for row in &mut self.rows {
                *row = from_fn(|column| row[column] - row[unknown] * unit[column]);
            }
            self.rows[unknown] = unit;
        }
        let solution = self.rows.map(|row| row[UNKNOWNS] as f32);
        let [a, b, c, d, e, f, g, h] = solution;
        let is_finite = solution.iter().all(|value| value.is_finite());
        is_finite.then_some(Homography([[a, b, c], [d, e, f], [g, h, 1.0]]))
    }
}

/// How much a measurement counts that is off by this many usual errors.
pub fn trust(errors: f32) -> f32 {
    let outlying = errors / OUTLIER_ERRORS;
    (1.0 + outlying * outlying).recip()
}

/// The factor of each unknown, and what their sum should be.
struct Equation([f64; UNKNOWNS + 1]);

impl Equation {
    /// Says that `from` is mapped to `to`.
    fn both(from: Point, to: Point) -> [Self; 2] {
        let [x, y, u, v] = [from.x, from.y, to.x, to.y].map(f64::from);
        [
            Self([x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, u]),
            Self([0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, v]),
        ]
    }

    fn minus(&self, other: &Self) -> Self {
        Self(from_fn(|index| self.0[index] - other.0[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::keypoints::Pose;

    #[test]
    fn a_supple_fit_finds_a_view_in_perspective_despite_an_outlier() {
        let view = Homography([[0.7, 0.2, 0.1], [-0.1, 0.5, 0.3], [0.2, -0.1, 1.0]]);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut pairs = [(); 30].map(|()| {
            let place = Point { x: rng.f32(), y: rng.f32() };
            let axis = Point { x: 0.01, y: 0.0 };
            let query = Pose { place: view.map(place), axis: view.step(place, axis) };
            Pair { item: Pose { place, axis }, query, weight: 1.0 }
        });
        pairs[0].query.place.x += 0.1;

        let refit = |map: Option<Homography>, _| {
            Fit::of_pairs(&pairs, Stiffness::SUPPLE, map.as_ref()).solve()
        };
        let map = (0..3).fold(None, refit).unwrap();
        for Pair { item, query, .. } in &pairs[1..] {
            assert!((map.map(item.place) - query.place).length() < 0.002);
            assert!((map.inverse().map(query.place) - item.place).length() < 0.005);
        }
    }
}
