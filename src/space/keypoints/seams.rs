//! Where does the shared part end, if not at the edge of a picture?
//!
//! A collage may show only the middle of an item, and its neighbours where the rest would be. Such
//! a part ends at a straight seam. Without one, what disagrees is held against the match: two
//! photographs of one room agree in places too.

use std::ops::Range;

use super::overlap::Overlap;
use super::pixels::{Agreement, Comparison, Overlay, Window};
use super::point::{Point, Rectangle};
use super::summed_area::SummedArea;

/// A strip along an edge disagrees if its correlation is below this.
const STRIP_CORRELATION: f32 = 0.25;
/// A strip is cut only if it falls short by this many samples' worth.
const LEAST_SHORTFALL: f32 = 3.0;
/// And by this much more for each line, so that a cut does not drift across a plain margin.
const SHORTFALL_PER_LINE: f32 = 0.2;
/// A seam shows along at least this share of its length.
const SEAM_SHARE: f32 = 0.55;
/// Where it shows, the level steps by this much, and this many times as much as beside it.
const LEAST_STEP: f32 = 5.0;
const SHARPNESS: f32 = 3.0;
/// A seam is sought up to this many cells from where the disagreement seems to start.
const SEAM_REACH: f32 = 2.0;

#[derive(Clone, Copy)]
enum Lines {
    Columns,
    Rows,
}

impl Lines {
    fn of(self, window: &Window) -> Range<usize> {
        match self {
            Self::Columns => window.columns.clone(),
            Self::Rows => window.rows.clone(),
        }
    }

    /// A window with these lines in place of its own.
    fn replaced(self, window: &Window, lines: Range<usize>) -> Window {
        match self {
            Self::Columns => Window { columns: lines, rows: window.rows.clone() },
            Self::Rows => Window { columns: window.columns.clone(), rows: lines },
        }
    }
}

/// The part of an overlap that the two pictures share.
pub fn shared_window(overlap: &Overlap) -> Window {
    let comparison = &overlap.comparison;
    let whole = comparison.whole();
    if overlap.has_one_frame {
        return whole;
    }
    let mut core = whole.clone();
    for lines in [Lines::Columns, Lines::Rows, Lines::Columns] {
        core = agreeing(comparison, lines, &lines.replaced(&core, lines.of(&whole)));
    }
    if core.columns.is_empty() || core.rows.is_empty() {
        return whole;
    }
    let between_seams = |lines: Lines| {
        let Range { start, end } = lines.of(&core);
        let last = lines.of(&whole).end;
        let is_cut = |strip: Range<usize>, line: usize| {
            !strip.is_empty()
                && !shows_through(comparison, &lines.replaced(&core, strip))
                && has_seam(overlap, lines, line, &core)
        };
        let start = if is_cut(0..start, start) { start } else { 0 };
        let end = if is_cut(end..last, end) { end } else { last };
        start..end
    };
    Window { columns: between_seams(Lines::Columns), rows: between_seams(Lines::Rows) }
}

/// Drops the lines at either end that disagree.
fn agreeing(comparison: &Comparison, lines: Lines, window: &Window) -> Window {
    let line = |at| comparison.agreement(&lines.replaced(window, at..at + 1));
    let each: Vec<_> = lines.of(window).map(line).collect();
    let start = lines_to_cut(each.iter());
    let end = each.len() - lines_to_cut(each[start..].iter().rev());
    lines.replaced(window, start..end)
}

/// Whether the shared picture shows between the letters of a caption, which has straight edges too.
fn shows_through(comparison: &Comparison, strip: &Window) -> bool {
    [Overlay::OnQuery, Overlay::OnItem].into_iter().any(|overlay| {
        let uncovered = comparison.agreement_under(overlay, strip);
        shortfall(uncovered) < -LEAST_SHORTFALL
    })
}

/// Whether either picture has a seam near the start of a line.
fn has_seam(overlap: &Overlap, lines: Lines, line: usize, window: &Window) -> bool {
    let edge = |at| overlap.comparison.rectangle(&lines.replaced(window, at..at));
    let Rectangle { least: from, most: to } = edge(line);
    let reach = (edge(line + 1).least - from) * SEAM_REACH;
    let ends = [from - reach, to - reach, from + reach, to + reach];
    has_seam_between(overlap.query, ends.map(|end| overlap.map.map(end)))
        || has_seam_between(overlap.item, ends)
}

/// Tries the lines from one to another, a pixel apart.
fn has_seam_between(picture: &SummedArea, [from, to, last_from, last_to]: [Point; 4]) -> bool {
    const MOST_STEPS: f32 = 64.0;
    let steps = ((last_from - from).length() / picture.pixel_side()).ceil().min(MOST_STEPS);
    (0..=steps as usize).map(|step| step as f32 / steps).any(|way| {
        let share = seam_share(picture, from + (last_from - from) * way, to + (last_to - to) * way);
        share >= SEAM_SHARE
    })
}

/// The share of a line along which a picture steps sharply from one level to another.
fn seam_share(picture: &SummedArea, from: Point, to: Point) -> f32 {
    const SAMPLES: usize = 32;
    let across = (to - from).quarter_turned() * (picture.pixel_side() / (to - from).length());
    let steps_at = |place: Point| {
        let level = |pixels: f32| picture.level(place + across * pixels);
        let [before, after] = [level(-1.0)?, level(1.0)?];
        let beside = (level(-2.0)? - before).abs().min((level(2.0)? - after).abs());
        Some((before - after).abs() >= LEAST_STEP + SHARPNESS * beside)
    };
    let places = (0..SAMPLES).map(|at| from + (to - from) * ((at as f32 + 0.5) / SAMPLES as f32));
    places.filter(|&place| steps_at(place) == Some(true)).count() as f32 / SAMPLES as f32
}

fn shortfall(agreement: Agreement) -> f32 {
    STRIP_CORRELATION * agreement.detail - agreement.product
}

/// How many of the first lines, taken together, fall furthest short of agreeing.
fn lines_to_cut<'a>(lines: impl Iterator<Item = &'a Agreement>) -> usize {
    let mut total = 0.0;
    let mut greatest = LEAST_SHORTFALL;
    let mut count = 0;
    for (index, &line) in lines.enumerate() {
        total += shortfall(line) - SHORTFALL_PER_LINE;
        if total > greatest {
            greatest = total;
            count = index + 1;
        }
    }
    count
}
