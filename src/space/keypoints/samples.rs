//! The levels of two aligned pictures on one grid, and how they improve the alignment.

use super::fit::{Fit, trust};
use super::homography::Homography;
use super::point::{Point, Rectangle};
use super::summed_area::SummedArea;

const LONGEST_GRID: f32 = 128.0;
/// No level is trusted to within less than this.
const LEAST_LEVEL_ERROR: f32 = 2.0;
/// Overlays inflate the mean error, so outliers are judged against this share of it.
const INLYING_ERROR: f32 = 0.5;

#[derive(Clone, Copy)]
pub struct Levels {
    pub item: f32,
    pub query: f32,
}

pub struct Samples {
    /// The part of the item that the grid covers.
    pub overlap: Rectangle,
    pub across: usize,
    pub down: usize,
    /// Row by row, with `None` where the query ends.
    pub levels: Vec<Option<Levels>>,
}

impl Samples {
    /// The grid is as fine as the coarser of the two pictures.
    pub fn new(
        item: &SummedArea,
        query: &SummedArea,
        map: &Homography,
        overlap: Rectangle,
    ) -> Option<Self> {
        let overlap = item.whole_pixels(overlap);
        let size = overlap.most - overlap.least;
        let middle = overlap.least + size * 0.5;
        let right = Point { x: item.pixel_side(), y: 0.0 };
        let area = map.step(middle, right).cross(map.step(middle, right.quarter_turned()));
        let side_in_query = area.abs().sqrt();
        let coarsening = (query.pixel_side() / side_in_query).max(1.0);
        let count = |pixels: f32| (pixels / coarsening).round().min(LONGEST_GRID) as usize;
        let across = count(size.x * item.density.x);
        let down = count(size.y * item.density.y);
        if across < 2 || down < 2 {
            return None;
        }

        let mut samples = Self { overlap, across, down, levels: Vec::with_capacity(across * down) };
        for row in 0..down {
            for column in 0..across {
                let place = samples.place(column, row);
                let in_item = if coarsening == 1.0 {
                    item.level(place)
                } else {
                    item.mean(place, coarsening * item.pixel_side())
                };
                let in_query = query.mean(map.map(place), coarsening * side_in_query);
                samples
                    .levels
                    .push(in_item.zip(in_query).map(|(item, query)| Levels { item, query }));
            }
        }
        Some(samples)
    }

    fn spacing(&self) -> Point {
        let size = self.overlap.most - self.overlap.least;
        Point { x: size.x / self.across as f32, y: size.y / self.down as f32 }
    }

    fn place(&self, column: usize, row: usize) -> Point {
        let Point { x, y } = self.spacing();
        self.overlap.least + Point { x: (column as f32 + 0.5) * x, y: (row as f32 + 0.5) * y }
    }

    /// Adds what the levels say about where the item belongs, as Lucas and Kanade do.
    pub fn constrain(&self, fit: &mut Fit, map: &Homography) {
        let tone = Tone::matching(self.levels.iter().flatten());
        let spacing = self.spacing();
        let middle = self.place(self.across / 2, self.down / 2);
        let right = map.step(middle, Point { x: spacing.x, y: 0.0 });
        let below = map.step(middle, Point { x: 0.0, y: spacing.y });
        let per_area = right.cross(below).recip();

        let level = |index: usize| self.levels[index].map(|at| (at.item + tone.of(at.query)) / 2.0);
        let rise = |index: usize, by: usize| Some((level(index + by)? - level(index - by)?) / 2.0);
        for row in 1..self.down - 1 {
            for column in 1..self.across - 1 {
                let index = row * self.across + column;
                let (Some(here), Some(rightwards), Some(downwards)) =
                    (self.levels[index], rise(index, 1), rise(index, self.across))
                else {
                    continue;
                };
                let slope = (right * downwards - below * rightwards).quarter_turned() * per_area;
                let change = here.item - tone.of(here.query);
                let weight =
                    trust(change / (INLYING_ERROR * tone.error)) / (tone.error * tone.error);
                let place = self.place(column, row);
                fit.add_level(place, map.map(place), slope, change, weight);
            }
        }
    }
}

/// The straight line that gives the query's levels the mean and spread of the item's.
struct Tone {
    gain: f32,
    offset: f32,
    /// The usual difference that remains.
    error: f32,
}

impl Tone {
    fn matching<'a>(levels: impl Iterator<Item = &'a Levels> + Clone) -> Self {
        let count = levels.clone().count() as f32;
        let mean = |value: &dyn Fn(&Levels) -> f32| levels.clone().map(value).sum::<f32>() / count;
        let item = mean(&|at| at.item);
        let query = mean(&|at| at.query);
        let gain = mean(&|at| (at.item - item).abs()) / mean(&|at| (at.query - query).abs());
        let offset = item - gain * query;
        let error = mean(&|at| (at.item - gain * at.query - offset).abs());
        Self { gain, offset, error: error.max(LEAST_LEVEL_ERROR) }
    }

    fn of(&self, query: f32) -> f32 {
        self.gain * query + self.offset
    }
}
