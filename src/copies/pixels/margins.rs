//! Where a picture's plain margins end.

use std::ops::Range;

use super::overlay::Overlay;
use super::plane::{Extremes, Plane, Rect, Span, WHOLE, gap};

/// Bars inside a frame inside a margin are as deep as margins go.
const MAX_LAYERS: usize = 3;
/// A line that varies by at most this is plain, in a picture of full contrast.
const TOLERANCE: f32 = 20.0;
/// The multiples of it that give the boxes which a copy may have been given.
const TOLERANCES: [f32; 6] = [1.0, 0.35, 0.7, 1.3, 1.8, 2.6];
/// A box takes at least this share of each side, so that one pixel more or less matters little.
const LEAST_LENGTH: f32 = 0.1;
/// A box that is smaller than this share both ways is grown to it.
const SPECK: f32 = 0.25;
/// Boxes whose edges are within this many pixels of each other are one.
const SAME_BOX: f32 = 3.5;
/// A line of a caption's band has at least this share of its pixels at the band's level.
const BAND_SHARE: f32 = 0.3;
const BAND_NOISE: u8 = 12;
/// A band takes at most this share of a picture.
const MAX_BAND: f32 = 0.4;
/// A picture with a smaller range than this gets tolerances in proportion.
const FULL_CONTRAST: f32 = 128.0;
const NOISE_BLUR: f32 = 1.2;
const SMOOTHED_NOISE: u8 = 7;
/// The least contrast of a mark that is not the echo of an edge.
const MARK: u8 = 48;
/// The pixels by which an alignment may be off, and by which content may seem to reach into a
/// margin.
const MISALIGNMENT: f32 = 0.35;
const BLEED: f32 = 4.0;

/// The columns, then the rows, of a part of a plane.
type Bounds = [Range<usize>; 2];

/// The box that is left when lines that vary by at most `tolerance` are taken off every side.
///
/// A plane that is plain throughout is all content.
fn content(plane: &Plane, tolerance: u8) -> Rect {
    fractions(plane, &peel(plane, whole(plane), tolerance))
}

/// The box around everything that is not quite plain, once the noise of compression is smoothed
/// away.
pub fn smoothed_content(plane: &Plane) -> Rect {
    content(&plane.sample(WHOLE, plane.size(), NOISE_BLUR).rounded(), SMOOTHED_NOISE)
}

/// The box around every mark, however small.
pub fn printed_content(plane: &Plane) -> Rect {
    content(plane, MARK)
}

/// Whether each plane has only margins where the other does not reach. The edges may be off by
/// `slack` pixels of the coarser plane.
pub fn hold_all_outside(overlay: &Overlay, slack: f32, content: fn(&Plane) -> Rect) -> bool {
    let others = [overlay.placement.map(Span::inverse), overlay.placement];
    (0..2).all(|which| {
        let plane = overlay.planes[which];
        let own_pixel = plane.size().map(|length| 1.0 / length as f32);
        let reach = [0, 1].map(|axis| {
            let other = others[which][axis];
            let other_pixel = other.length() / overlay.planes[1 - which].size()[axis] as f32;
            other.grown((slack + MISALIGNMENT) * own_pixel[axis].max(other_pixel))
        });
        if reach.iter().all(|span| span.start <= 0.0 && span.end >= 1.0) {
            return true;
        }
        let content = content(plane);
        (0..2).all(|axis| {
            // Content bleeds into a margin, but only where there is one.
            let bleed = |margin: f32| if margin > 0.0 { BLEED * own_pixel[axis] } else { 0.0 };
            let Span { start, end } = content[axis];
            start + bleed(start) >= reach[axis].start && end - bleed(1.0 - end) <= reach[axis].end
        })
    })
}

/// The boxes inside a thumbnail's margins that it, or a copy of it, may be given. Its own is first.
///
/// Any one tolerance has pictures that lie just at it, such as a faint cloud in a clear sky.
pub fn possible_contents(plane: &Plane) -> Vec<Rect> {
    let usual = tolerance(plane);
    let mut boxes: Vec<Rect> = vec![];
    let pixel = 1.0 / plane.width.max(plane.height) as f32;
    for rect in TOLERANCES.map(|multiple| framed(plane, multiple * usual)) {
        if boxes.iter().all(|&other| gap(other, rect) > SAME_BOX * pixel) {
            boxes.push(rect);
        }
    }
    boxes
}

/// The box inside the margins and inside any bands above and below that hold a caption.
pub fn content_between_bands(plane: &Plane) -> Rect {
    let band = |rows: &mut dyn Iterator<Item = &[u8]>| {
        let mut rows = rows.take((MAX_BAND * plane.height as f32) as usize).peekable();
        let level = rows.peek().map_or(0, |row| row[0]);
        let at_level =
            |row: &[u8]| row.iter().filter(|it| it.abs_diff(level) <= BAND_NOISE).count();
        let counts =
            rows.map(at_level).take_while(|&count| count as f32 >= BAND_SHARE * plane.width as f32);
        // A band ends with a line that is clear of its caption.
        let clear = counts.zip(1..).filter(|&(count, _)| count >= plane.width * 9 / 10);
        clear.last().map_or(0, |(_, depth)| depth)
    };
    let rows = || plane.values.chunks_exact(plane.width);
    let between = band(&mut rows())..plane.height - band(&mut rows().rev());
    fractions(plane, &peel(plane, [0..plane.width, between], tolerance(plane) as u8))
}

fn tolerance(plane: &Plane) -> f32 {
    let bounds = peel(plane, whole(plane), TOLERANCE as u8);
    let contrast = f32::from(extremes(plane, &inner(&bounds)).range());
    TOLERANCE * (contrast / FULL_CONTRAST).min(1.0)
}

fn framed(plane: &Plane, tolerance: f32) -> Rect {
    let bounds = peel(plane, whole(plane), tolerance as u8);
    let rect = [0, 1].map(|axis| between_pixels(plane, &bounds, axis));
    let is_speck = rect.iter().all(|span| span.length() < SPECK);
    let least = if is_speck { SPECK } else { LEAST_LENGTH };
    rect.map(|span| span.grown((least - span.length()).max(0.0) / 2.0))
}

/// The content's span to a fraction of a pixel. An outermost line that it only partly covers varies
/// that much less than the next.
fn between_pixels(plane: &Plane, bounds: &Bounds, axis: usize) -> Span {
    let Range { start, end } = bounds[axis];
    let length = plane.size()[axis];
    let uncovered = |margin: usize, outermost: usize, next: usize| {
        let ground = line(plane, bounds, axis, margin).next().unwrap_or(0);
        let ink = |at| {
            line(plane, bounds, axis, at)
                .map(|value| u32::from(value.abs_diff(ground)))
                .sum::<u32>() as f32
        };
        1.0 - (ink(outermost) / ink(next).max(1.0)).min(1.0)
    };
    let is_wide = end - start > 2;
    let before = if is_wide && start > 0 { uncovered(start - 1, start, start + 1) } else { 0.0 };
    let after = if is_wide && end < length { uncovered(end, end - 1, end - 2) } else { 0.0 };
    Span {
        start: (start as f32 + before) / length as f32,
        end: (end as f32 - after) / length as f32,
    }
}

/// The values within `bounds` of the column (`axis` 0) or row `at`.
fn line(plane: &Plane, bounds: &Bounds, axis: usize, at: usize) -> impl Iterator<Item = u8> {
    bounds[1 - axis]
        .clone()
        .map(move |along| if axis == 0 { plane.at(at, along) } else { plane.at(along, at) })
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
