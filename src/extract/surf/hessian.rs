//! The fast-Hessian detector: peaks, in place and scale, of the determinant of box filters that
//! stand for a Gaussian's second derivatives.

use std::array::from_fn;

use fearless_simd::dispatch;

use super::integral::Integral;
use crate::extract::sift::quadratic::Quadratic;
use crate::space::simd;

/// Each octave's four filter sizes, and how far apart its samples are.
const OCTAVES: [([usize; 4], usize); 3] =
    [([9, 15, 21, 27], 2), ([15, 27, 39, 51], 2), ([27, 51, 75, 99], 4)];
/// The 9 × 9 filter stands for a Gaussian of this σ.
const SCALE_PER_SIZE: f32 = 1.2 / 9.0;
/// Balances the mixed derivative against the others, as the boxes only approximate them.
const MIXED_WEIGHT: f32 = 0.9;
/// In squared grey levels.
const LEAST_RESPONSE: f32 = 4.0;

pub struct Blob {
    /// In pixels from the top left corner.
    pub place: [f32; 2],
    pub scale: f32,
    pub response: f32,
}

/// The responses of one filter, at every `step`-th pixel. They are 0 where it leaves the picture.
#[derive(Clone)]
struct Layer {
    size: usize,
    step: usize,
    width: usize,
    responses: Vec<f32>,
}

pub fn blobs(integral: &Integral) -> Vec<Blob> {
    let mut blobs = vec![];
    let mut earlier: Vec<Layer> = vec![];
    for (sizes, step) in OCTAVES {
        let layers = sizes.map(|size| {
            let known = earlier.iter().find(|layer| layer.size == size && layer.step == step);
            known.cloned().unwrap_or_else(|| Layer::new(integral, size, step))
        });
        for layers in layers.windows(3) {
            find_peaks(integral, layers, &mut blobs);
        }
        earlier = layers.into();
    }
    blobs
}

impl Layer {
    fn new(integral: &Integral, size: usize, step: usize) -> Self {
        let width = integral.width.div_ceil(step);
        let mut responses = vec![0.0; width * integral.height.div_ceil(step)];
        let reach = size / 2;
        let mut row = vec![0.0; integral.width];
        if integral.width >= size {
            for y in
                (reach.next_multiple_of(step)..integral.height.saturating_sub(reach)).step_by(step)
            {
                // Every pixel of a row costs less than every other one, which vectors cannot skip.
                let inside = &mut row[reach..integral.width - reach];
                dispatch!(simd::level(), _ => respond(integral, size, y, inside));
                let samples = responses[y / step * width..].iter_mut();
                samples
                    .zip(row.iter().step_by(step))
                    .for_each(|(sample, &response)| *sample = response);
            }
        }
        Self { size, step, width, responses }
    }
}

/// The responses along a row, from the first pixel at which the filter fits.
#[inline(always)]
fn respond(integral: &Integral, size: usize, y: usize, out: &mut [f32]) {
    let lobe = size / 3;
    let centre = size / 2;
    let count = out.len();
    let top = y - centre;
    // A box within the filter, as the four runs of corners that it has along the row.
    let corners = |[left, right]: [usize; 2], [upper, lower]: [usize; 2]| {
        let run = |x: usize, y: usize| &integral.row(top + y)[x..][..count];
        [run(right, lower), run(left, lower), run(right, upper), run(left, upper)]
    };
    let whole = [0, size];
    let middle = [lobe, 2 * lobe];
    let broad = [centre + 1 - lobe, centre + lobe];
    let before = [centre - lobe, centre];
    let after = [centre + 1, centre + 1 + lobe];
    let xx = [corners(whole, broad), corners(middle, broad)];
    let yy = [corners(broad, whole), corners(broad, middle)];
    let xy = [
        corners(before, before),
        corners(after, after),
        corners(before, after),
        corners(after, before),
    ];
    let per_area = 1.0 / (size * size) as f32;
    for (x, out) in out.iter_mut().enumerate() {
        let sum = |[a, b, c, d]: [&[i32]; 4]| {
            a[x].wrapping_sub(b[x]).wrapping_sub(c[x]).wrapping_add(d[x]) as f32
        };
        let along_x = (sum(xx[0]) - 3.0 * sum(xx[1])) * per_area;
        let along_y = (sum(yy[0]) - 3.0 * sum(yy[1])) * per_area;
        let mixed = (sum(xy[0]) + sum(xy[1]) - sum(xy[2]) - sum(xy[3])) * (per_area * MIXED_WEIGHT);
        *out = along_x * along_y - mixed * mixed;
    }
}

/// Finds the samples of the middle one of three layers that exceed their 26 neighbours.
fn find_peaks(integral: &Integral, layers: &[Layer], blobs: &mut Vec<Blob>) {
    let Layer { size, step, width, responses } = &layers[1];
    let margin = (layers[2].size / 2).div_ceil(*step) + 1;
    let inside = |length: usize| margin..(length / step).saturating_sub(margin);
    for y in inside(integral.height) {
        for x in inside(integral.width) {
            let place = y * width + x;
            let response = responses[place];
            let is_crest = (response > LEAST_RESPONSE)
                & (response > responses[place - 1])
                & (response >= responses[place + 1])
                & (response > responses[place - width])
                & (response >= responses[place + width]);
            if !is_crest {
                continue;
            }
            let at = |[x, y, layer]: [usize; 3]| layers[layer].responses[y * width + x];
            let neighbours =
                (0..27).map(|number| [x + number % 3 - 1, y + number / 3 % 3 - 1, number / 9]);
            if neighbours.map(at).any(|other| other > response) {
                continue;
            }
            let fit = Quadratic::around([x, y, 1], at);
            if fit.offset.iter().all(|offset| offset.abs() < 1.0) {
                let place =
                    from_fn(|axis| ([x, y][axis] as f32 + fit.offset[axis]) * *step as f32 + 0.5);
                let size = *size as f32 + fit.offset[2] * (size - layers[0].size) as f32;
                blobs.push(Blob {
                    place,
                    scale: SCALE_PER_SIZE * size,
                    response: fit.peak.max(response),
                });
            }
        }
    }
}
