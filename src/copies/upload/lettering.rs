//! How small is a picture's smallest lettering? Below a few pixels, a 6 and an 8 look the same.

use crate::copies::pixels::plane::{Extremes, Plane, Turn};

/// Lines of type are looked for in upright strips of this width, which hold a few letters.
const STRIP: usize = 48;
/// A row of a strip with this range crosses ink.
const INK_CONTRAST: u8 = 40;
/// A row crosses letters if it rises and falls by this many times its range.
const LEAST_CROSSINGS: u32 = 4;
/// Anything thinner is a rule, and anything taller is no fine print.
const HEIGHTS: std::ops::RangeInclusive<usize> = 2..=40;
/// The smallest of every so many stretches of type is taken for something else.
const STRAYS: usize = 10;
/// Fewer stretches than this are chance.
const LEAST_STRETCHES: usize = 3;
const NARROW_LETTER: usize = 6;

/// The height in pixels of the smallest lines of type, whichever way they run.
pub fn height(luma: &Plane) -> Option<usize> {
    let upright = smallest(heights(luma));
    // Type that runs the other way shows only the widths of its letters.
    if upright.is_some_and(|height| height > NARROW_LETTER) {
        return upright;
    }
    upright.max(smallest(heights(&luma.turned(Turn::TRANSPOSED))))
}

fn smallest(mut heights: Vec<usize>) -> Option<usize> {
    let rank = heights.len() / STRAYS;
    (heights.len() >= LEAST_STRETCHES).then(|| *heights.select_nth_unstable(rank).1)
}

/// The heights of the stretches of rows, between plain ones, that cross letters.
fn heights(luma: &Plane) -> Vec<usize> {
    #[derive(Clone, Copy, Default)]
    struct Stretch {
        rows: usize,
        lettered_rows: usize,
    }
    let mut heights = vec![];
    let mut stretches = vec![Stretch::default(); luma.width / STRIP];
    for row in luma.values.chunks_exact(luma.width) {
        for (stretch, pixels) in stretches.iter_mut().zip(row.as_chunks::<STRIP>().0) {
            let range = Extremes::of(pixels).range();
            if range >= INK_CONTRAST {
                let travel: u32 =
                    pixels.iter().zip(&pixels[1..]).map(|(a, &b)| u32::from(a.abs_diff(b))).sum();
                stretch.rows += 1;
                stretch.lettered_rows += usize::from(travel >= LEAST_CROSSINGS * u32::from(range));
            } else {
                let Stretch { rows, lettered_rows } = std::mem::take(stretch);
                heights
                    .extend((HEIGHTS.contains(&rows) && 2 * lettered_rows >= rows).then_some(rows));
            }
        }
    }
    heights
}
