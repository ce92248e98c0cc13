//! The worst local difference between two views, and how it stands out from the noise.
//!
//! A mean over the picture would hide a changed digit. Resizing and compression disturb every edge
//! a little, in proportion to its contrast, while a change disturbs one place much.

use super::plane::{Extremes, Plane};

/// The side of a cell, in pixels of a view.
const CELL: usize = 4;
/// A cell with more contrast than this holds an edge.
const EDGE_CONTRAST: u8 = 16;
/// Differences are rounded to this part of a level, to be handled as bytes.
const STEPS_PER_LEVEL: f32 = 4.0;
/// No noise explains a difference of this many times the cap.
const BEYOND_NOISE: f32 = 2.5;
/// Resizing and compression disturb nearly every uneven cell a little. Where no more than this
/// share are, two files were made in the same way, and a difference of this many levels is a
/// change.
const LONE_SHARE: f32 = 0.04;
const LONE_LEVELS: f32 = 3.0;
const UNEVEN_CONTRAST: u8 = 4;
const DISTURBANCE: f32 = 0.5;
/// The noise is the difference that this share of the cells with an edge stay below.
const NOISE_QUANTILE: f32 = 0.8;

/// A verdict on the worst difference. Differences count as shares of the contrast around them.
#[derive(Clone, Copy, Debug)]
pub struct Blemish {
    pub noise: f32,
    /// It is more than noise explains. One that is neither this nor tolerable is lost in noise.
    pub stands_out: bool,
    pub is_tolerable: bool,
}

/// How far the worst difference may go: `floor` plus `factor` times the noise, and at most `cap`.
pub struct Tolerance {
    /// The noise in a plain area counts as that of an edge with this contrast.
    pub plain_contrast: f32,
    pub floor: f32,
    pub factor: f32,
    pub cap: f32,
}

impl Blemish {
    pub fn new(views: [&Plane<f32>; 2], residual: Plane<f32>, tolerance: &Tolerance) -> Self {
        let mut magnitudes = residual;
        magnitudes.values.iter_mut().for_each(|value| *value = value.abs() * STEPS_PER_LEVEL);
        let differences = magnitudes.rounded().cells(CELL);
        let [first, second] = views.map(|view| contrasts(&view.rounded()));
        let mut worst = 0f32;
        let mut at_edges = vec![];
        let mut worst_levels = 0f32;
        let mut uneven = 0;
        let mut disturbed = 0;
        let contrasts = first.values.iter().zip(&second.values).map(|(&a, &b)| a.min(b));
        for (difference, contrast) in differences.values.iter().zip(contrasts) {
            let levels = f32::from(difference.high) / STEPS_PER_LEVEL;
            let share = levels / (f32::from(contrast) + tolerance.plain_contrast);
            worst = worst.max(share);
            worst_levels = worst_levels.max(levels);
            uneven += usize::from(contrast >= UNEVEN_CONTRAST);
            disturbed += usize::from(levels >= DISTURBANCE);
            if contrast > EDGE_CONTRAST {
                at_edges.push(share);
            }
        }
        let noise = quantile(&mut at_edges, NOISE_QUANTILE).unwrap_or(0.0);
        let is_lone = worst_levels >= LONE_LEVELS && disturbed as f32 <= LONE_SHARE * uneven as f32;
        let as_noise = if is_lone { 0.0 } else { tolerance.floor + tolerance.factor * noise };
        Self {
            noise,
            stands_out: worst > as_noise.min(BEYOND_NOISE * tolerance.cap),
            is_tolerable: worst <= as_noise.min(tolerance.cap),
        }
    }
}

/// The range of each cell together with the eight around it.
fn contrasts(plane: &Plane) -> Plane {
    let cells = plane.cells(CELL);
    let three = |at: usize, length: usize| [at.saturating_sub(1), at, (at + 1).min(length - 1)];
    let join = |[a, b, c]: [Extremes; 3]| a.join(b).join(c);
    let wide =
        Plane::from_fn(cells.size(), |x, y| join(three(x, cells.width).map(|x| cells.at(x, y))));
    Plane::from_fn(cells.size(), |x, y| join(three(y, cells.height).map(|y| wide.at(x, y))).range())
}

fn quantile(values: &mut [f32], share: f32) -> Option<f32> {
    let last = values.len().checked_sub(1)?;
    Some(*values.select_nth_unstable_by((last as f32 * share) as usize, f32::total_cmp).1)
}
