//! Keypoints: the extremes of the difference of Gaussians, over place and scale.

use std::array::from_fn;

use fearless_simd::dispatch;

use super::plane::Plane;
use crate::space::simd;

/// With grey levels from 0 to 1.
const LEAST_CONTRAST: f32 = 0.004;
/// A point whose curvatures differ by more than this factor lies on an edge, along which it could
/// slide.
const EDGE_RATIO: f32 = 10.0;
const BORDER: usize = 4;
/// Moves to a neighbouring sample that a fit may take.
const MOVES: usize = 4;

pub struct Keypoint {
    /// x and y, in the octave's pixels.
    pub place: [f32; 2],
    pub level: usize,
    /// How far above its level it lies, from about −½ to ½.
    pub rise: f32,
    pub contrast: f32,
}

/// Takes the levels of one octave.
pub fn find(levels: &[Plane]) -> Vec<Keypoint> {
    let stack: Vec<_> = levels.windows(2).map(|pair| pair[1].minus(&pair[0])).collect();
    let Plane { width, height, .. } = stack[0];
    let (mut keypoints, mut marks) = (vec![], vec![0; width - 2 * BORDER]);
    for level in 1..stack.len() - 1 {
        for y in BORDER..height - BORDER {
            mark_extremes(&stack[level], y, &mut marks);
            let places = memchr::memchr_iter(1, &marks).map(|x| [BORDER + x, y, level]);
            keypoints.extend(
                places.filter(|&at| is_extreme(&stack, at)).filter_map(|at| fit(&stack, at)),
            );
        }
    }
    keypoints
}

/// Marks the samples of a row that stand out within their own level, which few do.
fn mark_extremes(plane: &Plane, y: usize, marks: &mut [u8]) {
    dispatch!(simd::level(), _ => {
        let count = marks.len();
        let run = |dx: usize, dy: usize| &plane.row(y + dy - 1)[BORDER + dx - 1..][..count];
        let around = [run(0, 0), run(1, 0), run(2, 0), run(0, 1), run(2, 1), run(0, 2), run(1, 2), run(2, 2)];
        let values = run(1, 1);
        for x in 0..count {
            let value = values[x];
            let (mut highest, mut lowest) = (value > LEAST_CONTRAST / 2.0, value < -LEAST_CONTRAST / 2.0);
            for neighbours in around {
                highest &= value >= neighbours[x];
                lowest &= value <= neighbours[x];
            }
            marks[x] = u8::from(highest | lowest);
        }
    })
}

fn is_extreme(stack: &[Plane], [x, y, level]: [usize; 3]) -> bool {
    let value = stack[level].row(y)[x];
    let beats = |row: &[f32]| row[x - 1..=x + 1].iter().all(|other| (value - other) * value >= 0.0);
    [level - 1, level + 1].iter().all(|&level| (y - 1..=y + 1).all(|y| beats(stack[level].row(y))))
}

/// Finds the extreme of a quadratic through the neighbouring samples.
fn fit(stack: &[Plane], mut at: [usize; 3]) -> Option<Keypoint> {
    let inside =
        [BORDER..stack[0].width - BORDER, BORDER..stack[0].height - BORDER, 1..stack.len() - 1];
    for _ in 0..=MOVES {
        let sample = |moves: &[(usize, isize)]| {
            let mut at = at;
            moves.iter().for_each(|&(axis, step)| at[axis] = at[axis].wrapping_add_signed(step));
            stack[at[2]].row(at[1])[at[0]]
        };
        let slope: [f32; 3] = from_fn(|axis| (sample(&[(axis, 1)]) - sample(&[(axis, -1)])) / 2.0);
        let curvature = |a: usize, b: usize| {
            let corner = |along, across| sample(&[(a, along), (b, across)]);
            if a == b {
                sample(&[(a, 1)]) + sample(&[(a, -1)]) - 2.0 * sample(&[])
            } else {
                (corner(1, 1) - corner(1, -1) - corner(-1, 1) + corner(-1, -1)) / 4.0
            }
        };
        let hessian = from_fn(|a| from_fn(|b| curvature(a, b)));
        let offset = solve(hessian, slope).map(|step| -step);
        // A little over ½, or an extreme midway between two samples would send the fit back and
        // forth.
        if offset.iter().all(|step| step.abs() < 0.6) {
            let contrast = (sample(&[]) + dot(slope, offset) / 2.0).abs();
            let [[xx, xy, _], [_, yy, _], _] = hessian;
            let round = (xx + yy) * (xx + yy) * EDGE_RATIO
                < (EDGE_RATIO + 1.0) * (EDGE_RATIO + 1.0) * (xx * yy - xy * xy);
            let place = from_fn(|axis| at[axis] as f32 + offset[axis]);
            let keypoint = Keypoint { place, level: at[2], rise: offset[2], contrast };
            return (round && contrast >= LEAST_CONTRAST).then_some(keypoint);
        }
        // A step that is not a number becomes 0, which is outside.
        at = from_fn(|axis| (at[axis] as f32 + offset[axis] + 0.5) as usize);
        if !inside.iter().zip(&at).all(|(range, at)| range.contains(at)) {
            break;
        }
    }
    None
}

/// Cramer's rule, for a symmetric matrix.
fn solve([a, b, c]: [[f32; 3]; 3], right: [f32; 3]) -> [f32; 3] {
    let cross = |u: [f32; 3], v: [f32; 3]| {
        from_fn(|i| u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3])
    };
    let cofactors = [cross(b, c), cross(c, a), cross(a, b)];
    cofactors.map(|row| dot(row, right) / dot(a, cofactors[0]))
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
