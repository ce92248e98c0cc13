//! A short vector that is nearly the same for every copy of a picture.
//!
//! It holds the lowest cosine frequencies of the luma inside the margins, scaled to unit length.
//! Turning a picture only permutes them and changes signs, so one stored vector serves all eight
//! orientations. A fingerprint proposes pairs, and never confirms one.

use std::f32::consts::PI;
use std::sync::LazyLock;

use super::plane::{Plane, Rect, Span, Turn};
use super::vectors::{add_scaled, dot, squared_distance};
use crate::space::Descriptor;

/// Frequencies along each axis.
pub const ORDER: usize = 12;
pub const DIMS: usize = ORDER * ORDER;
/// The content is stretched to a square of this side first.
const SIDE: usize = 32;
const BLUR: f32 = 0.55;
/// Keeps the blur from reaching a margin.
const INSET: Span = Span { start: 0.03, end: 0.97 };
/// Pictures with less contrast than this many levels get a shorter vector, not amplified noise.
const CONTRAST_FLOOR: f32 = 0.25;
/// The first number is the mean brightness, from 0 to this.
const BRIGHTNESS_WEIGHT: f32 = 0.5;

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint(pub [f32; DIMS]);

/// The orthonormal cosine of a frequency, at a position from 0 to 1.
pub fn cosine(frequency: usize, position: f32) -> f32 {
    let scale = if frequency == 0 { 1.0 } else { 2f32.sqrt() };
    scale * (PI * frequency as f32 * position).cos()
}

/// Evens out the frequencies, since pictures hold most of their contrast in the lowest few.
pub fn weight(across: usize, down: usize) -> f32 {
    ((across * across + down * down) as f32).sqrt().sqrt()
}

static COSINES: LazyLock<[[f32; ORDER]; SIDE]> = LazyLock::new(|| {
    std::array::from_fn(|pixel| {
        let position = (pixel as f32 + 0.5) / SIDE as f32;
        std::array::from_fn(|frequency| cosine(frequency, position) / SIDE as f32)
    })
});

impl Fingerprint {
    pub fn new(luma: &Plane, part: Rect) -> Self {
        let square = luma.sample(part.map(|span| span.part(INSET)), [SIDE; 2], BLUR);
        let mut spectrum = [0.0; DIMS];
        for (y, vertical) in COSINES.iter().enumerate() {
            let mut row = [0.0; ORDER];
            for (value, horizontal) in square.row(y).iter().zip(&*COSINES) {
                add_scaled(&mut row, horizontal, *value);
            }
            for (sums, &cosine) in spectrum.chunks_exact_mut(ORDER).zip(vertical) {
                add_scaled(sums, &row, cosine);
            }
        }
        let brightness = spectrum[0] / 255.0;
        for (i, value) in spectrum.iter_mut().enumerate() {
            *value *= weight(i % ORDER, i / ORDER);
        }
        let length = dot(&spectrum, &spectrum).sqrt();
        spectrum.iter_mut().for_each(|value| *value /= length.max(CONTRAST_FLOOR));
        spectrum[0] = BRIGHTNESS_WEIGHT * brightness;
        Self(spectrum)
    }

    pub fn turned(&self, turn: Turn) -> Self {
        Self(std::array::from_fn(|i| {
            let [across, down] = [i % ORDER, i / ORDER];
            let negated = (turn.mirrored && across % 2 == 1) != (turn.flipped && down % 2 == 1);
            let value = self.0[if turn.transposed { across * ORDER + down } else { i }];
            if negated { -value } else { value }
        }))
    }

    pub fn distance(&self, other: &Self) -> f32 {
        squared_distance(&self.0, &other.0).sqrt()
    }
}

impl From<Fingerprint> for Descriptor {
    fn from(fingerprint: Fingerprint) -> Self {
        Self::Vector(fingerprint.0.to_vec())
    }
}
