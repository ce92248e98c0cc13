//! Where a picture's plain margins end.

use std::ops::Range;

use super::plane::{Extremes, Plane, Rect, Span};

/// Bars inside a frame inside a margin are as deep as margins go.
const MAX_LAYERS: usize = 3;
/// The tolerances whose boxes [`steady_content`] averages, for a picture of full contrast.
const STEADY_TOLERANCES: [f32; 6] = [12.0, 16.0, 20.0, 25.0, 30.0, 36.0];
/// A picture with a smaller range than this gets tolerances in proportion.
const FULL_CONTRAST: f32 = 128.0;
/// What compression leaves in a plain margin.
const NOISE: u8 = 4;

/// The columns, then the rows, of a part of a plane.
type Bounds = [Range<usize>; 2];

/// The box that is left when lines that vary by at most `tolerance` are taken off every side.
///
/// A plane that is plain throughout is all content.
pub fn content(plane: &Plane, tolerance: u8) -> Rect {
    fractions(plane, &peel(plane, whole(plane), tolerance))
}

/// A box of content that moves little when the picture is resized or compressed.
///
/// Any one tolerance has pictures that lie just at it, such as a faint cloud in a clear sky, so
/// this is the mean over several.
pub fn steady_content(plane: &Plane) -> Rect {
    let mut bounds = peel(plane, whole(plane), NOISE);
    let contrast = f32::from(extremes(plane, &inner(&bounds)).range());
    let scale = (contrast / FULL_CONTRAST).min(1.0);
    let mut mean = [Span { start: 0.0, end: 0.0 }; 2];
    for tolerance in STEADY_TOLERANCES {
        bounds = peel(plane, bounds, (tolerance * scale) as u8);
        for (mean, span) in mean.iter_mut().zip(fractions(plane, &bounds)) {
            mean.start += span.start / STEADY_TOLERANCES.len() as f32;
            mean.end += span.end / STEADY_TOLERANCES.len() as f32;
        }
    }
    mean
}

fn whole(plane: &Plane) -> Bounds {
    plane.size().map(|length| 0..length)
}

fn fractions(plane: &Plane, bounds: &Bounds) -> Rect {
    [0, 1].map(|axis| {
        let length = plane.size()[axis] as f32;
        Span { start: bounds[axis].start as f32 / length, end: bounds[axis].end as f32 / length }
    })
}

/// Leaves out the outermost pixels, in which a margin and its content mix.
fn inner(bounds: &Bounds) -> Bounds {
    bounds.clone().map(|range| if range.len() > 8 { range.start + 2..range.end - 2 } else { range })
}

fn extremes(plane: &Plane, [columns, rows]: &Bounds) -> Extremes {
    let rows = rows.clone().map(|y| Extremes::of(&plane.row(y)[columns.clone()]));
    rows.fold(Extremes::NONE, Extremes::join)
}

fn peel(plane: &Plane, mut bounds: Bounds, tolerance: u8) -> Bounds {
    for _ in 0..MAX_LAYERS {
        let before = bounds.clone();
        let [columns, rows] = inner(&before);
        let plain_row =
            |y: usize| Extremes::of(&plane.row(y)[columns.clone()]).range() <= tolerance;
        let plain_column = |x: usize| {
            let mut seen = Extremes::NONE;
            rows.clone().all(|y| {
                seen = seen.with(plane.at(x, y));
                seen.range() <= tolerance
            })
        };
        bounds = [trim(&before[0], plain_column), trim(&before[1], plain_row)];
        if bounds == before {
            break;
        }
    }
    bounds
}

/// Lines that are all plain, as in a striped flag, are all kept.
fn trim(lines: &Range<usize>, is_plain: impl Fn(usize) -> bool) -> Range<usize> {
    let Some(first) = lines.clone().find(|&line| !is_plain(line)) else {
        return lines.clone();
    };
    let last = (first..lines.end).rfind(|&line| !is_plain(line)).unwrap_or(first);
    first..last + 1
}
