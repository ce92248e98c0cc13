//! Is a file as sharp as its size promises, or was it enlarged?
//!
//! Interpolation leaves nothing above the last frequency of the smaller picture, where a real
//! spectrum falls off gently. Taking the nearest pixel leaves lines that repeat instead.

use std::f32::consts::{PI, TAU};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::copies::pixels::plane::Plane;
use crate::copies::pixels::vectors::add_scaled;

/// The pixels in one stretch of a row whose spectrum is taken.
const STRETCH: usize = 32;
const BANDS: usize = 8;
/// Amplitudes are stored as logarithms, with this many steps to a doubling.
const STEPS_PER_OCTAVE: f32 = 8.0;
const LEAST_AMPLITUDE: f32 = 1.0 / 16.0;
/// The fall of a spectrum is measured from this share of the smaller picture's last frequency.
const FALL_FROM: f32 = 0.45;
/// An enlargement falls by this many steps more than half of what the smaller picture does.
const CLIFF: f32 = 10.0;
/// A smaller picture that falls by more steps than this is soft itself, and proves nothing.
const SOFT_FALL: f32 = 22.0;
/// Outside these ratios of size, too few bands lie on one side of the cliff.
const TELLING_SCALES: RangeInclusive<f32> = 1.4..=3.2;
/// A column repeats the last if it differs by less than this share of what its neighbours do.
const REPEAT_SHARE: f32 = 0.4;
/// A picture in which fewer columns than this percentage are new is a drawing, whatever its size.
const LEAST_NEW_COLUMNS: u8 = 85;
/// Crisp edges look like repeats too, so a drawing must have as few new columns as this.
const PIXEL_ART_COLUMNS: u8 = 36;
/// The larger file was sampled where the picture is plainer if it has this many steps less.
const PLAINER: f32 = 3.0;
/// Compression hides some repeats, but leaves this share.
const REPEATS_FOUND: f32 = 0.45;
const LEAST_REPEATED_SCALE: f32 = 1.4;
/// The rows over which columns are compared.
const ROWS_SEEN: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sharpness {
    /// The amplitude at each eighth of the last frequency.
    spectrum: [u8; BANDS],
    /// The percentage of columns that do not repeat the one before.
    new_columns: u8,
}

/// For each pixel, its windowed cosine at each band and then its sine.
static WAVES: LazyLock<[[f32; 2 * BANDS]; STRETCH]> = LazyLock::new(|| {
    std::array::from_fn(|pixel| {
        let window = (PI * (pixel as f32 + 0.5) / STRETCH as f32).sin().powi(2);
        std::array::from_fn(|wave| {
            let phase = TAU * (pixel * (wave % BANDS + 1)) as f32 / (2 * BANDS) as f32;
            window * if wave < BANDS { phase.cos() } else { phase.sin() }
        })
    })
});

impl Sharpness {
    /// Measures around `places` in a picture at full size.
    pub fn new(plane: &Plane, places: &[[usize; 2]]) -> Option<Self> {
        let mut energies = [0.0; BANDS];
        if let Some(last) = plane.width.checked_sub(STRETCH) {
            for (&[x, top], below) in itertools::iproduct!(places, [2, 5]) {
                let left = x.saturating_sub(STRETCH / 3).min(last);
                let mut sums = [0.0; 2 * BANDS];
                for (&pixel, waves) in plane.row(top + below)[left..].iter().zip(&*WAVES) {
                    add_scaled(&mut sums, waves, pixel.into());
                }
                for (band, energy) in energies.iter_mut().enumerate() {
                    *energy += sums[band].powi(2) + sums[band + BANDS].powi(2);
                }
            }
        }
        let logarithm = |energy: f32| {
            let amplitude = (energy / places.len() as f32).sqrt();
            (STEPS_PER_OCTAVE * (amplitude / LEAST_AMPLITUDE).log2()) as u8
        };
        Some(Self { spectrum: energies.map(logarithm), new_columns: new_columns(plane)? })
    }

    /// Whether this file holds nothing finer than the pixels of one that is `scale` times smaller.
    pub fn is_enlargement_of(&self, small: &Self, scale: f32, is_drawing: bool) -> bool {
        let repeats = f32::from(self.new_columns) / f32::from(small.new_columns.max(1));
        let has_repeats = small.new_columns >= LEAST_NEW_COLUMNS
            && (!is_drawing || self.new_columns <= PIXEL_ART_COLUMNS)
            && scale >= LEAST_REPEATED_SCALE
            && repeats <= 1.0 - REPEATS_FOUND * (1.0 - scale.recip());
        let natural_fall = small.fall(1.0);
        let has_cliff = TELLING_SCALES.contains(&scale)
            && natural_fall <= SOFT_FALL
            && self.at(FALL_FROM / scale) >= small.at(FALL_FROM) - PLAINER
            && self.fall(scale.recip()) >= CLIFF + natural_fall.max(0.0) / 2.0;
        has_repeats || has_cliff
    }

    /// The steps by which the spectrum falls on the way to a share of the last frequency.
    fn fall(&self, to: f32) -> f32 {
        self.at(FALL_FROM * to) - self.at(to)
    }

    fn at(&self, frequency: f32) -> f32 {
        let place = (frequency * BANDS as f32 - 1.0).clamp(0.0, (BANDS - 1) as f32);
        let band = (place as usize).min(BANDS - 2);
        let [lower, upper] = [band, band + 1].map(|band| f32::from(self.spectrum[band]));
        lower + (place - band as f32) * (upper - lower)
    }
}

/// `None` for a picture without any change along its rows.
fn new_columns(plane: &Plane) -> Option<u8> {
    let mut changes = vec![0u32; plane.width - 1];
    for y in (0..plane.height).step_by(plane.height.div_ceil(ROWS_SEEN)) {
        let row = plane.row(y);
        for (change, (a, &b)) in changes.iter_mut().zip(row.iter().zip(&row[1..])) {
            *change += u32::from(a.abs_diff(b));
        }
    }
    let telling = changes.iter().max()? / 16;
    let mut columns = 0;
    let mut new = 0;
    for three in changes.windows(3).filter(|three| three.iter().any(|&change| change > telling)) {
        columns += 1;
        new += usize::from(three[1] as f32 > REPEAT_SHARE * three[0].max(three[2]) as f32);
    }
    (100 * new).checked_div(columns).map(|share| share as u8)
}
