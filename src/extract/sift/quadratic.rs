//! Places an extreme between the samples of a function of place and scale (Brown and Lowe, 2002).

use std::array::from_fn;

/// The quadratic through a sample and its neighbours.
pub struct Quadratic {
    pub hessian: [[f32; 3]; 3],
    /// From the sample to the extreme.
    pub offset: [f32; 3],
    /// The value there.
    pub peak: f32,
}

impl Quadratic {
    #[inline]
    pub fn around(at: [usize; 3], value: impl Fn([usize; 3]) -> f32) -> Self {
        let sample = |moves: &[(usize, isize)]| {
            let mut at = at;
            moves.iter().for_each(|&(axis, step)| at[axis] = at[axis].wrapping_add_signed(step));
            value(at)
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
        Self { hessian, offset, peak: sample(&[]) + dot(slope, offset) / 2.0 }
    }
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
