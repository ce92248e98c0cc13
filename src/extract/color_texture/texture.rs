//! Contrast and coarseness of each cell, from luma alone, so that a grey copy has the same ones.

use super::plane::{Grid, PIXELS, Plane, SAMPLES, Window, blur, halve};
use super::powers::ln;

/// Changes in luma well under this are taken for noise.
const FAINT: f32 = 0.01;

/// What each measure adds to contrast and to coarseness, fitted for retrieval. The first five,
/// which grow with the picture's contrast, cancel in coarseness.
const BLEND: [[f32; 2]; 8] = [
    [-0.09, -0.12], // fine steps
    [0.33, 0.21],   // broad steps
    [0.27, 0.02],   // slope
    [-0.10, -0.25], // peak slope
    [-0.22, 0.14],  // surrounding slope
    [0.36, 0.24],   // coherence
    [-0.28, -0.04], // coherence along an axis
    [0.00, -0.56],  // squareness
];

/// Enlarging a small picture makes its detail look coarser than it does in a large copy, by about
/// this much for each unit of detail and of enlargement, up to a limit.
const ENLARGEMENT_BIAS: f32 = 0.028;
const MOST_ENLARGEMENT: f32 = 2.0;

pub struct Texture {
    pub contrast: Grid,
    pub coarseness: Grid,
    /// The logarithm of how much detail lies around each cell, 0 where there is none.
    pub detail: Grid,
}

/// Takes luma from 0 to 1 for each pixel of the square.
#[inline(always)]
pub fn measure(luma: &[f32], enlargement: f32) -> Texture {
    let plane = Plane::<PIXELS>::new(luma);
    let [fine] = plane.pool(steps);
    let [broad] = Plane::<{ PIXELS / 2 }>::new(&halve::<PIXELS>(luma)).pool(steps);
    let [slope, slant, energy, upright, oblique] = plane.pool(gradient);
    let energy = blur(&energy);
    let upright = blur(&upright);
    let oblique = blur(&oblique);
    let mut surround = slope;
    for _ in 0..4 {
        surround = blur(&surround);
    }

    let bias = ENLARGEMENT_BIAS * enlargement.min(MOST_ENLARGEMENT);
    let mut texture =
        Texture { contrast: [0.0; SAMPLES], coarseness: [0.0; SAMPLES], detail: [0.0; SAMPLES] };
    for cell in 0..SAMPLES {
        let detail = level(surround[cell]);
        let total = energy[cell] + 4.0 * FAINT * FAINT;
        let measures = [
            level(fine[cell]),
            level(broad[cell]),
            level(slope[cell]),
            level(energy[cell].sqrt()),
            detail,
            (upright[cell] * upright[cell] + oblique[cell] * oblique[cell]).sqrt() / total,
            upright[cell].abs() / total,
            (slope[cell] - 2.0 * slant[cell]) / (slope[cell] + FAINT),
        ];
        let mut contrast = 0.0;
        let mut coarseness = 0.5 - bias * detail;
        for (measure, shares) in measures.into_iter().zip(BLEND) {
            contrast += shares[0] * measure;
            coarseness += shares[1] * measure;
        }
        texture.contrast[cell] = contrast;
        texture.coarseness[cell] = coarseness;
        texture.detail[cell] = detail;
    }
    texture
}

/// On this scale a change of exposure shifts all measures alike, and one hard edge does not
/// outweigh a whole texture.
#[inline(always)]
fn level(change: f32) -> f32 {
    ln(1.0 + change / FAINT)
}

/// The mean difference between a pixel and its four neighbours.
#[inline(always)]
fn steps([[_, up, _], [left, at, right], [_, down, _]]: Window) -> [f32; 1] {
    [(((at - left).abs() + (at - right).abs()) + ((at - up).abs() + (at - down).abs())) / 4.0]
}

/// The Sobel gradient's length, its lesser component, and its structure tensor.
#[inline(always)]
fn gradient([[a, b, c], [d, _, f], [g, h, i]]: Window) -> [f32; 5] {
    let falling = i - a;
    let rising = c - g;
    let x = (falling + rising + 2.0 * (f - d)) / 8.0;
    let y = (falling - rising + 2.0 * (h - b)) / 8.0;
    let energy = x * x + y * y;
    [
        energy.sqrt(),
        if x.abs() < y.abs() { x.abs() } else { y.abs() },
        energy,
        x * x - y * y,
        2.0 * x * y,
    ]
}
