//! A silhouette as a series: along its outline, the distance from the centroid and how the outline
//! bends.
//!
//! The series starts at a place, and runs in a direction, that the shape itself decides. So
//! turning, scaling or mirroring the picture leaves it alone. Where that decision is close, a query
//! is read in each way that it could have fallen.

mod outline;

use std::array::from_fn;

use super::picture::{self, Picture};
use super::raster::fitted;
use super::recipe::{Extractor, PictureExtractor, Recipe};
use crate::error::Result;
use crate::space::dtw::DtwSettings;
use crate::space::{Descriptor, Series, SpaceSettings};

const SIDE: usize = 256;
/// Points along the outline while it is measured.
const POINTS: usize = 512;
const STEPS: usize = 128;
const WINDOW: usize = 6;
/// Bends are measured against the chord between the points this many places before and after.
const CHORDS: [usize; 2] = [8, 32];
const BEND_WEIGHT: f64 = 0.5;
/// The start is the greatest distance after smoothing over this many points either way.
const START_REACH: usize = 28;

/// A peak of the smoothed distance that is within this share of the mean distance of the greatest
/// could be a copy's start.
const CLOSE_PEAK: f64 = 0.02;
/// A copy could run against a lean of this share of the mean distance.
const SLIGHT_LEAN: f64 = 0.003;
const MOST_READINGS: usize = 16;

type Point = [f64; 2];

pub struct Shape;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 0.5,
    recognises: picture::recognises,
    build: |_| Ok(Extractor::Pictures(Box::new(Shape))),
};

fn space() -> SpaceSettings {
    SpaceSettings::Dtw(DtwSettings { window: Some(WINDOW) })
}

impl PictureExtractor for Shape {
    fn side(&self) -> usize {
        SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let outline = Outline::of(picture)?;
        Ok(outline.series(outline.walks()[0]))
    }

    fn readings(&self, picture: &Picture) -> Result<Vec<Descriptor>> {
        let outline = Outline::of(picture)?;
        let walks = outline.walks().into_iter().take(MOST_READINGS);
        Ok(walks.map(|walk| outline.series(walk)).collect())
    }
}

struct Outline {
    /// Evenly spaced around the origin, clockwise.
    points: Vec<Point>,
    radii: Vec<[f64; 1]>,
    mean_radius: f64,
}

/// One way round an outline.
#[derive(Clone, Copy)]
struct Walk {
    start: usize,
    is_clockwise: bool,
}

impl Outline {
    fn of(picture: &Picture) -> Result<Self> {
        let small = picture.width.max(picture.height) < SIDE;
        let corners =
            if small { outline::trace(&fitted(picture, SIDE)) } else { outline::trace(picture) }?;
        // Pixel steps make slanting lines seem longer than level ones, so they are smoothed before
        // lengths count.
        let pixels = spaced(&corners, perimeter(&corners) as usize);
        let mut points = spaced(&smoothed(&pixels, 4.min(pixels.len() / 4)), POINTS);
        let centroid: Point =
            from_fn(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / POINTS as f64);
        points.iter_mut().for_each(|point| *point = minus(*point, centroid));
        let radii: Vec<_> = points.iter().map(|&point| [length(point)]).collect();
        let mean_radius = radii.as_flattened().iter().sum::<f64>() / POINTS as f64;
        Ok(Self { points, radii, mean_radius })
    }

    /// The walk that is stored, and then those that nearly tie with it.
    fn walks(&self) -> Vec<Walk> {
        let broad = smoothed(&self.radii, START_REACH).into_flattened();
        let around = |place: usize| broad[place % POINTS];
        let is_peak = |&at: &usize| broad[at] >= around(at + 1).max(around(at + POINTS - 1));
        let mut peaks: Vec<_> = (0..POINTS).rev().filter(is_peak).collect();
        peaks.sort_by(|&a, &b| broad[b].total_cmp(&broad[a]));
        let least = broad[peaks[0]] - CLOSE_PEAK * self.mean_radius;
        let mut walks = vec![];
        for start in peaks.into_iter().take_while(|&start| broad[start] >= least) {
            let weighted = |place| around(start + place) * (0.5 - place as f64 / POINTS as f64);
            let lean: f64 = (1..POINTS).map(weighted).sum();
            let is_clockwise = lean >= 0.0;
            walks.push(Walk { start, is_clockwise });
            if lean.abs() < SLIGHT_LEAN * self.mean_radius * POINTS as f64 {
                walks.push(Walk { start, is_clockwise: !is_clockwise });
            }
        }
        walks
    }

    fn series(&self, Walk { start, is_clockwise }: Walk) -> Descriptor {
        let Self { points, radii, mean_radius } = self;
        let stride = if is_clockwise { POINTS / STEPS } else { POINTS - POINTS / STEPS };
        let spacing = perimeter(points) / POINTS as f64;
        let bend = |at: usize, reach: usize| {
            let before = points[(at + POINTS - reach) % POINTS];
            let chord = minus(points[(at + reach) % POINTS], before);
            let arm = minus(points[at], before);
            let height = (arm[0] * chord[1] - arm[1] * chord[0]) / length(chord).max(spacing);
            BEND_WEIGHT * height / (spacing * reach as f64)
        };
        let step = |at: usize| {
            [radii[at][0] / mean_radius, bend(at, CHORDS[0]), bend(at, CHORDS[1])]
                .map(|value| value as f32)
                .to_vec()
        };
        let steps = (0..STEPS).map(|index| step((start + index * stride) % POINTS));
        Descriptor::Series(Series::Points(steps.collect()))
    }
}

/// Points at equal distances along a closed path.
fn spaced(path: &[Point], count: usize) -> Vec<Point> {
    let spacing = perimeter(path) / count as f64;
    let (mut points, mut covered) = (Vec::with_capacity(count), 0.0);
    for (from, side) in sides(path) {
        let length = length(side);
        while points.len() < count && points.len() as f64 * spacing < covered + length {
            let share = (points.len() as f64 * spacing - covered) / length;
            points.push(from_fn(|axis| from[axis] + share * side[axis]));
        }
        covered += length;
    }
    points
}

/// Averages a closed sequence under a triangular window.
fn smoothed<const N: usize>(values: &[[f64; N]], reach: usize) -> Vec<[f64; N]> {
    let wrapped = [&values[values.len() - reach..], values, &values[..reach]].concat();
    let weight = |place: usize| {
        (reach + 1 - place.abs_diff(reach)) as f64 / ((reach + 1) * (reach + 1)) as f64
    };
    let weights: Vec<_> = (0..=2 * reach).map(weight).collect();
    let mean = |window: &[[f64; N]]| {
        from_fn(|axis| window.iter().zip(&weights).map(|(value, w)| value[axis] * w).sum())
    };
    wrapped.windows(weights.len()).map(mean).collect()
}

/// Each point of a closed path, with the way to the next.
fn sides(path: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    path.iter().zip(path.iter().cycle().skip(1)).map(|(&from, &to)| (from, minus(to, from)))
}

fn perimeter(path: &[Point]) -> f64 {
    sides(path).map(|(_, side)| length(side)).sum()
}

fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

fn length([x, y]: Point) -> f64 {
    (x * x + y * y).sqrt()
}
