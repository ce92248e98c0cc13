//! A silhouette as a series: along its outline, the distance from the centroid and how the outline
//! bends.
//!
//! The series starts at a place, and runs in a direction, that the shape itself decides. So
//! turning, scaling or mirroring the picture leaves it alone.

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
        Ok(Descriptor::Series(series(points)))
    }
}

/// Takes evenly spaced points around the origin, clockwise.
fn series(points: Vec<Point>) -> Series {
    let radii: Vec<_> = points.iter().map(|&point| [length(point)]).collect();
    let mean = radii.as_flattened().iter().sum::<f64>() / POINTS as f64;
    let broad = smoothed(&radii, START_REACH).into_flattened();
    let start =
        (0..POINTS).max_by(|&a, &b| broad[a].total_cmp(&broad[b])).expect("there are points");
    let lean: f64 = (1..POINTS)
        .map(|place| broad[(start + place) % POINTS] * (0.5 - place as f64 / POINTS as f64))
        .sum();
    let stride = if lean >= 0.0 { POINTS / STEPS } else { POINTS - POINTS / STEPS };

    let spacing = perimeter(&points) / POINTS as f64;
    let bend = |at: usize, reach: usize| {
        let before = points[(at + POINTS - reach) % POINTS];
        let (chord, arm) =
            (minus(points[(at + reach) % POINTS], before), minus(points[at], before));
        let height = (arm[0] * chord[1] - arm[1] * chord[0]) / length(chord).max(spacing);
        BEND_WEIGHT * height / (spacing * reach as f64)
    };
    let step = |at: usize| {
        [radii[at][0] / mean, bend(at, CHORDS[0]), bend(at, CHORDS[1])]
            .map(|value| value as f32)
            .to_vec()
    };
    Series::Points((0..STEPS).map(|index| step((start + index * stride) % POINTS)).collect())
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
