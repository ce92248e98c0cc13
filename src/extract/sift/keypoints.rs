//! Keypoints: the extremes of the difference of Gaussians, over place and scale.

use std::array::from_fn;

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::plane::{LANES, Plane};
use super::quadratic::Quadratic;
use crate::space::simd;

/// Levels of an octave in which keypoints are sought.
pub const LEVELS: usize = 3;
const BORDER: usize = 4;
/// Moves to a neighbouring sample that a fit may take.
const MOVES: usize = 4;

/// What counts as a keypoint.
#[derive(Clone, Copy)]
pub struct Detector {
    /// The blur of an octave's first level, in its own pixels.
    pub first_sigma: f32,
    /// With grey levels from 0 to 1.
    pub least_contrast: f32,
    /// A point whose curvatures differ by more than this factor lies on an edge, along which it
    /// could slide.
    pub edge_ratio: f32,
}

impl Detector {
    /// The blur of a level, in its octave's pixels.
    pub fn sigma(&self, level: f32) -> f32 {
        self.first_sigma * libm::exp2f(level / LEVELS as f32)
    }
}

#[derive(Clone, Copy)]
pub struct Keypoint {
    /// x and y, in the octave's pixels.
    pub place: [f32; 2],
    pub level: usize,
    /// Its blur, in the octave's pixels.
    pub sigma: f32,
    pub contrast: f32,
}

/// Takes the levels of one octave.
pub fn find(detector: &Detector, levels: &[Plane]) -> Vec<Keypoint> {
    let Plane { width, height, .. } = levels[0];
    let mut keypoints = vec![];
    let mut marks = vec![0; (width - 2 * BORDER).div_ceil(LANES)];
    // Differences are made as they are needed: whole planes of them would not stay in the cache.
    let mut rows: [Vec<f32>; 3] = from_fn(|_| vec![0.0; width + LANES]);
    for level in 1..=LEVELS {
        for below in BORDER - 1..=height - BORDER {
            rows.rotate_left(1);
            subtract(levels[level + 1].row(below), levels[level].row(below), &mut rows[2]);
            if below > BORDER {
                mark_extremes(&rows, detector.least_contrast / 2.0, &mut marks);
                let columns = marked(&marks).map(|x| BORDER + x).filter(|&x| x < width - BORDER);
                let places = columns.map(|x| [x, below - 1, level]);
                keypoints.extend(
                    places
                        .filter(|&at| is_extreme(levels, at))
                        .filter_map(|at| fit(detector, levels, at)),
                );
            }
        }
    }
    keypoints
}

/// The difference of Gaussians.
#[inline(always)]
fn difference(levels: &[Plane], [x, y, level]: [usize; 3]) -> f32 {
    let index = y * levels[level].width + x;
    levels[level + 1].values[index] - levels[level].values[index]
}

fn subtract(a: &[f32], b: &[f32], differences: &mut [f32]) {
    dispatch!(simd::level(), _ => for ((difference, a), b) in differences.iter_mut().zip(a).zip(b) {
        *difference = a - b;
    })
}

/// Sets a bit for the samples of the middle row that stand out within their own level, which few
/// do.
fn mark_extremes(rows: &[Vec<f32>; 3], least: f32, marks: &mut [u16]) {
    dispatch!(simd::level(), simd => for (index, mark) in marks.iter_mut().enumerate() {
        let at = |dx: usize, dy: usize| {
            f32x16::from_slice(simd, &rows[dy][BORDER - 1 + index * LANES + dx..][..LANES])
        };
        let mut highest = f32x16::splat(simd, least.next_up());
        let mut lowest = -highest;
        for neighbours in [at(0, 0), at(1, 0), at(2, 0), at(0, 1), at(2, 1), at(0, 2), at(1, 2), at(2, 2)] {
            highest = highest.max(neighbours);
            lowest = lowest.min(neighbours);
        }
        *mark = (at(1, 1).simd_ge(highest) | at(1, 1).simd_le(lowest)).to_bitmask() as u16;
    })
}

/// The places of the bits that are set.
fn marked(marks: &[u16]) -> impl Iterator<Item = usize> {
    marks.iter().enumerate().flat_map(|(index, &mark)| {
        let rests = std::iter::successors(Some(mark), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|&rest| rest != 0)
            .map(move |rest| index * LANES + rest.trailing_zeros() as usize)
    })
}

fn is_extreme(levels: &[Plane], [x, y, level]: [usize; 3]) -> bool {
    let value = difference(levels, [x, y, level]);
    let beats = |at| (value - difference(levels, at)) * value >= 0.0;
    // The two nearest rule most samples out.
    beats([x, y, level - 1])
        && beats([x, y, level + 1])
        && [level - 1, level + 1]
            .into_iter()
            .all(|level| (y - 1..y + 2).all(|y| (x - 1..x + 2).all(|x| beats([x, y, level]))))
}

/// Finds the extreme of a quadratic through the neighbouring samples.
fn fit(detector: &Detector, levels: &[Plane], mut at: [usize; 3]) -> Option<Keypoint> {
    let Detector { least_contrast, edge_ratio, .. } = *detector;
    let inside =
        [BORDER..levels[0].width - BORDER, BORDER..levels[0].height - BORDER, 1..LEVELS + 1];
    for _ in 0..=MOVES {
        let Quadratic { hessian, offset, peak } =
            Quadratic::around(at, |at| difference(levels, at));
        // A little over ½, or an extreme midway between two samples would send the fit back and
        // forth.
        if offset.iter().all(|step| step.abs() < 0.6) {
            let contrast = peak.abs();
            let [[xx, xy, _], [_, yy, _], _] = hessian;
            let round = (xx + yy) * (xx + yy) * edge_ratio
                < (edge_ratio + 1.0) * (edge_ratio + 1.0) * (xx * yy - xy * xy);
            let place = from_fn(|axis| at[axis] as f32 + offset[axis]);
            let sigma = detector.sigma(at[2] as f32 + offset[2]);
            let keypoint = Keypoint { place, level: at[2], sigma, contrast };
            return (round && contrast >= least_contrast).then_some(keypoint);
        }
        // A step that is not a number becomes 0, which is outside.
        at = from_fn(|axis| (at[axis] as f32 + offset[axis] + 0.5) as usize);
        if !inside.iter().zip(&at).all(|(range, at)| range.contains(at)) {
            break;
        }
    }
    None
}
