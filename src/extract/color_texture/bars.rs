//! Finds the uniform bars that letterboxing, padding and frames add around a picture.
//!
//! A plain background is not a bar: a bar ends in a straight edge, and what it frames has detail.

use std::ops::Range;

use crate::extract::picture::Picture;

/// How far a channel may stray in a bar. It allows for JPEG noise, yet tells white from a pale
/// backdrop.
const TOLERANCE: u8 = 8;
/// Resampling and JPEG ringing smear a bar's edge over this many lines.
const EDGE_LINES: usize = 4;
/// A line through a photograph changes colour more often than this; one through a block, blurred
/// edges and all, not.
const BUSY_CHANGES: usize = 7;

/// The columns or rows that lie inside any bars.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub lines: Range<usize>,
    /// How many of the lines cut before and after these were in a bar with a caption.
    captions: [usize; 2],
}

impl Extent {
    /// Where a point, from 0 to 1 across the lines, lies in the picture.
    ///
    /// A caption's bar may have been added to the picture or laid over it. Counting half of it is
    /// near both.
    pub fn place(&self, along: f32) -> f32 {
        let [before, after] =
            self.captions.map(|lines| lines as f32 / (2 * self.lines.len()) as f32);
        (before + along) / (before + 1.0 + after)
    }
}

/// The extents of the columns and of the rows.
pub fn content(picture: &Picture) -> [Extent; 2] {
    let [mut columns, mut rows] =
        [picture.width, picture.height].map(|n| Extent { lines: 0..n, captions: [0; 2] });
    // The second round finds bars that the first uncovered, such as a frame inside a letterbox.
    for _ in 0..2 {
        Lines { rgb: &picture.rgb, stride: picture.width, step: 1, span: columns.lines.clone() }
            .trim(&mut rows);
        Lines { rgb: &picture.rgb, stride: 1, step: picture.width, span: rows.lines.clone() }
            .trim(&mut columns);
    }
    [columns, rows]
}

/// The rows of a picture, or its columns.
struct Lines<'a> {
    rgb: &'a [[u8; 3]],
    /// Pixels from one line to the next.
    stride: usize,
    /// Pixels from one place in a line to the next.
    step: usize,
    span: Range<usize>,
}

/// The lines of one colour at one side.
struct Margin {
    color: [u8; 3],
    depth: usize,
    straight: bool,
    captioned: bool,
}

impl Lines<'_> {
    fn trim(&self, extent: &mut Extent) {
        let lines = extent.lines.clone();
        let first = self.margin(lines.clone());
        let last = self.margin(lines.clone().rev());
        let paired = first.depth > 0 && last.depth > 0 && alike(first.color, last.color);
        let cut = |own: &Margin, other: &Margin| {
            if own.straight && (paired || blank(own.color)) {
                own.depth
            } else if paired && other.straight {
                // This bar melts into the picture, so its twin tells its depth.
                own.depth.min(other.depth)
            } else {
                0
            }
        };
        let inner = lines.start + cut(&first, &last)..lines.end - cut(&last, &first);
        if inner != lines && inner.len() * 4 >= lines.len() && self.detailed(inner.clone()) {
            extent.lines = inner;
            for (caption, margin) in extent.captions.iter_mut().zip([first, last]) {
                *caption += if margin.captioned { margin.depth } else { 0 };
            }
        }
    }

    fn margin(&self, inwards: impl Iterator<Item = usize> + Clone) -> Margin {
        let color = inwards.clone().next().map_or([0; 3], |line| self.middle(line));
        let flat_after = |skipped| {
            inwards.clone().skip(skipped).take_while(|&line| self.flat(line, color)).count()
        };
        let edge_after =
            |depth| inwards.clone().skip(depth).take(EDGE_LINES).any(|line| self.edge(line, color));
        let depth = flat_after(0);
        if depth > 0 && blank(color) {
            // Look past a caption: uneven lines, then more of the bar.
            let reach = inwards.clone().count() / 4;
            let lines = inwards
                .clone()
                .take(reach)
                .take_while(|&line| self.strays(line, color) * 8 < self.span.len() * 7);
            let last_flat =
                lines.enumerate().skip(depth).filter(|&(_, line)| self.flat(line, color)).last();
            if let Some((index, _)) = last_flat.filter(|&(index, _)| edge_after(index + 1)) {
                return Margin {
                    color,
                    depth: index + 1,
                    straight: true,
                    captioned: index > depth + EDGE_LINES,
                };
            }
        }
        Margin { color, depth, straight: depth > 0 && edge_after(depth), captioned: false }
    }

    /// Whether many lines change colour often, which those of a flag or a painted block do not.
    fn detailed(&self, lines: Range<usize>) -> bool {
        let busy = |&line: &usize| {
            let mut color = self.middle(line);
            let changes = |&pixel: &[u8; 3]| {
                let changed = !alike(pixel, color);
                color = if changed { pixel } else { color };
                changed
            };
            self.pixels(line).filter(changes).nth(BUSY_CHANGES).is_some()
        };
        let probed = lines.step_by(4);
        probed.clone().filter(busy).count() * 4 > probed.len()
    }

    /// Whether a line stands out from a bar. Its ends are left out, as they may lie in the sides of
    /// a frame.
    fn edge(&self, line: usize, color: [u8; 3]) -> bool {
        let end = self.span.len() / 8;
        let middle = Lines { span: self.span.start + end..self.span.end - end, ..*self };
        // A black or white bar may melt into shadows or highlights.
        middle.strays(line, color) * 16 > middle.span.len() * if blank(color) { 11 } else { 15 }
    }

    fn flat(&self, line: usize, color: [u8; 3]) -> bool {
        self.pixels(line).filter(|&pixel| !alike(pixel, color)).nth(self.span.len() / 16).is_none()
    }

    fn strays(&self, line: usize, color: [u8; 3]) -> usize {
        self.pixels(line).filter(|&pixel| !alike(pixel, color)).count()
    }

    fn middle(&self, line: usize) -> [u8; 3] {
        self.rgb[line * self.stride + self.span.start.midpoint(self.span.end) * self.step]
    }

    fn pixels(&self, line: usize) -> impl Iterator<Item = [u8; 3]> {
        self.span.clone().map(move |place| self.rgb[line * self.stride + place * self.step])
    }
}

fn alike(a: [u8; 3], b: [u8; 3]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.abs_diff(b) <= TOLERANCE)
}

fn blank(color: [u8; 3]) -> bool {
    alike(color, [0; 3]) || alike(color, [255; 3])
}
