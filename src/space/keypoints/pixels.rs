//! The check on pixels: once two pictures are aligned, where do their slopes agree?
//!
//! Slopes are compared by direction and hardly by steepness, so tone and lighting matter little,
//! and a bold caption counts for no more than the area that it covers.

use std::iter::Sum;
use std::ops::Range;

use super::point::{Point, Rectangle};
use super::samples::{Levels, Samples};

/// A slope of this many levels a sample, and this share of the rounding step, counts half. Gentler
/// ones are mostly noise.
const NOISE_SLOPE: f32 = 4.0;
const NOISE_PER_STEP: f32 = 0.6;
/// Rounding disturbs a slope by up to this share of the step's square, which is not held against
/// it.
const ROUNDING_VARIANCE: f32 = 0.2;
/// Where one picture is this many times as steep as the other, something may lie over it.
const COVERING_STEEPNESS: f32 = 2.0;

/// How well slopes agree over some samples.
#[derive(Clone, Copy, Debug, Default)]
pub struct Agreement {
    pub product: f32,
    /// About the number of samples at which there is something to see.
    pub detail: f32,
}

impl Agreement {
    /// It is 1 for equal pictures, and about 0 for unrelated ones.
    pub fn correlation(self) -> f32 {
        self.product / self.detail.max(f32::MIN_POSITIVE)
    }
}

impl Sum for Agreement {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            product: total.product + part.product,
            detail: total.detail + part.detail,
        })
    }
}

/// A part of a comparison's grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

/// The picture that may have a caption or a watermark over what the two share.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    OnItem,
    OnQuery,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    agreement: Agreement,
    /// Which picture is far steeper here, if either is.
    overlay: Option<Overlay>,
}

/// The agreement at each cell of a grid over the part of the item that the query shows.
pub struct Comparison {
    overlap: Rectangle,
    columns: usize,
    rows: usize,
    cells: Vec<Cell>,
}

impl Comparison {
    /// `step` is what the levels were rounded to.
    pub fn new(samples: &Samples, step: f32) -> Self {
        let noise = NOISE_SLOPE + NOISE_PER_STEP * step;
        let Samples { overlap, across, down, .. } = *samples;
        let rows = samples.levels.chunks(across);
        let mut slopes = Vec::with_capacity(samples.levels.len());
        for (upper, lower) in rows.clone().zip(rows.skip(1)) {
            let corners = upper.windows(2).zip(lower.windows(2));
            slopes.extend(
                corners.map(|(upper, lower)| Slopes::between(upper, lower).unwrap_or_default()),
            );
        }
        let rounding = ROUNDING_VARIANCE * step * step;
        let gain = gain(&slopes, noise);
        let cells = slopes
            .iter()
            .map(|slopes| compare(slopes.item, slopes.query * gain, noise, rounding))
            .collect();
        Self { overlap, columns: across - 1, rows: down - 1, cells }
    }

    pub fn whole(&self) -> Window {
        Window { columns: 0..self.columns, rows: 0..self.rows }
    }

    fn cells(&self, window: &Window) -> impl Iterator<Item = &Cell> {
        let rows = window.rows.clone().map(|row| &self.cells[row * self.columns..]);
        rows.flat_map(|row| &row[window.columns.clone()])
    }

    pub fn agreement(&self, window: &Window) -> Agreement {
        self.cells(window).map(|cell| cell.agreement).sum()
    }

    /// Leaves out the cells that an overlay would explain.
    pub fn agreement_under(&self, overlay: Overlay, window: &Window) -> Agreement {
        let uncovered = self.cells(window).filter(|cell| cell.overlay != Some(overlay));
        uncovered.map(|cell| cell.agreement).sum()
    }

    /// The least correlation in any square patch that has enough to see.
    pub fn worst_patch(&self, overlay: Overlay, window: &Window) -> f32 {
        const SIDE: usize = 10;
        const LEAST_DETAIL: f32 = 0.2 * (SIDE * SIDE) as f32;
        let spans = |range: &Range<usize>| {
            let end = range.end;
            range.clone().step_by(SIDE / 2).map(move |start| start..end.min(start + SIDE))
        };
        let patches = spans(&window.rows).flat_map(|rows| {
            spans(&window.columns).map(move |columns| Window { columns, rows: rows.clone() })
        });
        let agreements = patches.map(|patch| self.agreement_under(overlay, &patch));
        let telling = agreements.filter(|agreement| agreement.detail >= LEAST_DETAIL);
        telling.map(Agreement::correlation).fold(1.0, f32::min)
    }

    /// Where a window lies in the item.
    pub fn rectangle(&self, window: &Window) -> Rectangle {
        let size = self.overlap.most - self.overlap.least;
        let corner = |column: usize, row: usize| {
            let x = size.x * column as f32 / self.columns as f32;
            let y = size.y * row as f32 / self.rows as f32;
            self.overlap.least + Point { x, y }
        };
        Rectangle {
            least: corner(window.columns.start, window.rows.start),
            most: corner(window.columns.end, window.rows.end),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Slopes {
    item: Point,
    query: Point,
}

impl Slopes {
    /// Between two samples of one row and the two below them.
    #[inline]
    fn between(upper: &[Option<Levels>], lower: &[Option<Levels>]) -> Option<Self> {
        let corners = [upper[0]?, upper[1]?, lower[0]?, lower[1]?];
        let slope = |[a, b, c, d]: [f32; 4]| Point { x: b + d - a - c, y: c + d - a - b } * 0.5;
        Some(Self {
            item: slope(corners.map(|levels| levels.item)),
            query: slope(corners.map(|levels| levels.query)),
        })
    }
}

/// The factor that gives the query the item's contrast, judged where their slopes point one way.
fn gain(slopes: &[Slopes], noise: f32) -> f32 {
    const GREATEST_GAIN: f32 = 3.0;
    const GREATEST_TANGENT: f32 = 0.25;
    let mut item = noise;
    let mut query = noise;
    for slopes in slopes {
        if slopes.item.cross(slopes.query).abs() < GREATEST_TANGENT * slopes.item.dot(slopes.query)
        {
            item += slopes.item.length();
            query += slopes.query.length();
        }
    }
    (item / query).clamp(GREATEST_GAIN.recip(), GREATEST_GAIN)
}

#[inline]
fn compare(item: Point, query: Point, noise: f32, rounding: f32) -> Cell {
    let steepness = |slope: Point| (slope.squared_length() + noise * noise).sqrt();
    let overlay = match steepness(query) / steepness(item) {
        ratio if ratio > COVERING_STEEPNESS => Some(Overlay::OnQuery),
        ratio if ratio < COVERING_STEEPNESS.recip() => Some(Overlay::OnItem),
        _ => None,
    };
    let excused = rounding / (steepness(item) * steepness(query));
    let [item, query] = [item, query].map(|slope| slope * steepness(slope).recip());
    let product = item.dot(query);
    let discord = (item - query).squared_length() / 2.0;
    Cell {
        agreement: Agreement { product, detail: product + (discord - excused).max(0.0) },
        overlay,
    }
}
