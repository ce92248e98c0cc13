//! What a file's pixels betray of its past: compression, recompression and enlargement.
//!
//! The evidence is in the cosine transforms of 8 × 8 blocks at full size. JPEG leaves their values
//! at multiples of its steps, which survive a later, finer compression.

use std::cmp::Reverse;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::sharpness::Sharpness;
use crate::copies::pixels::fingerprint::cosine;
use crate::copies::pixels::plane::{Extremes, Plane};
use crate::copies::pixels::vectors::{add_scaled, dot};

const BLOCK: usize = 8;
/// Blocks that are looked at, and the busiest of them, which are transformed.
const MAX_SEEN: usize = 4096;
const MAX_TRANSFORMED: usize = 64;
/// The first five frequencies after the mean, in zigzag order, across and down.
const PROBED: [[usize; 2]; 5] = [[1, 0], [0, 1], [0, 2], [1, 1], [2, 0]];
/// That of JPEG quality 25.
const MAX_STEP: u8 = 26;
/// The log-likelihood at which a step is believed.
const ENOUGH_EVIDENCE: f32 = 5.0;
/// What one value that fits no multiple of a step takes from its log-likelihood.
const MISFIT_PENALTY: f32 = 1.1;
/// Adding this and taking it away again rounds a float, in a way that vectorises.
const ROUNDER: f32 = 8_388_608.0;
/// Rounding pixels to whole numbers moves a value by up to this.
const ROUNDING: f32 = 0.6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The sum of the file's own steps at the probed frequencies; 0 if it is not JPEG.
    pub step: u16,
    /// The same for an earlier, coarser compression; 0 if there is no sign of one.
    pub earlier_step: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<Sharpness>,
}

impl History {
    /// `sample` is the picture at full size, or its top.
    pub fn new(steps: Option<&[u8; 64]>, sample: Option<&Plane>) -> Self {
        let own: [u8; PROBED.len()] = std::array::from_fn(|i| steps.map_or(0, |all| all[i + 1]));
        let step = own.iter().copied().map(u16::from).sum();
        let Some(sample) = sample else { return Self { step, ..Self::default() } };
        let corners = busiest_blocks(sample);
        let blocks: Vec<_> =
            corners.iter().map(|&corner| transform(rows(sample, corner))).collect();
        let found = own.into_iter().enumerate().filter_map(|(place, own)| {
            let values: Vec<f32> = blocks.iter().map(|block| block[place].abs()).collect();
            earlier_step(&values, own)
        });
        let found: Vec<u16> = found.map(u16::from).collect();
        let earlier_step = match found.len() {
            0 | 1 => 0,
            count => found.iter().sum::<u16>() * PROBED.len() as u16 / count as u16,
        };
        Self { step, earlier_step, sharpness: Sharpness::new(sample, &corners) }
    }

    pub fn coarsest_step(&self) -> u16 {
        self.step.max(self.earlier_step)
    }
}

fn rows(plane: &Plane, [left, top]: [usize; 2]) -> impl Iterator<Item = &[u8]> {
    (top..top + BLOCK).map(move |y| &plane.row(y)[left..][..BLOCK])
}

/// The top left corners of the blocks with the most contrast.
fn busiest_blocks(plane: &Plane) -> Vec<[usize; 2]> {
    let [across, down] = plane.size().map(|length| length / BLOCK);
    let stride = (across * down / MAX_SEEN) | 1;
    let by_range = (0..across * down).step_by(stride).map(|number| {
        let corner = [number % across * BLOCK, number / across * BLOCK];
        let extremes = rows(plane, corner).map(Extremes::of).fold(Extremes::NONE, Extremes::join);
        (Reverse(extremes.range()), corner)
    });
    let mut by_range: Vec<_> = by_range.collect();
    if by_range.len() > MAX_TRANSFORMED {
        by_range.select_nth_unstable(MAX_TRANSFORMED);
        by_range.truncate(MAX_TRANSFORMED);
    }
    by_range.into_iter().map(|(_, corner)| corner).collect()
}

/// A block's lowest frequencies, scaled as in JPEG.
fn transform<'a>(rows: impl Iterator<Item = &'a [u8]>) -> [f32; PROBED.len()] {
    static COSINES: LazyLock<[[f32; BLOCK]; 3]> = LazyLock::new(|| {
        let value =
            |frequency, pixel: usize| cosine(frequency, (pixel as f32 + 0.5) / BLOCK as f32);
        std::array::from_fn(|frequency| {
            std::array::from_fn(|pixel| value(frequency, pixel) / (BLOCK as f32).sqrt())
        })
    });
    let cosines = &*COSINES;
    let mut columns = [[0.0; BLOCK]; 3];
    for (y, pixels) in rows.enumerate() {
        let pixels: [f32; BLOCK] = std::array::from_fn(|x| pixels[x].into());
        for (sums, cosine) in columns.iter_mut().zip(cosines) {
            add_scaled(sums, &pixels, cosine[y]);
        }
    }
    PROBED.map(|[across, down]| dot(&columns[down], &cosines[across]))
}

/// The step, coarser than the file's `own`, whose multiples explain the values best.
fn earlier_step(values: &[f32], own: u8) -> Option<u8> {
    let own_step = f32::from(own);
    // The file's own values are exact multiples, and only the decoder's rounding blurs them.
    let exact = |&value: &f32| if own == 0 { value } else { (value / own_step).round() * own_step };
    let values: Vec<f32> = values.iter().map(exact).collect();
    let reach = if own == 0 { ROUNDING } else { own_step / 2.0 };
    let evidence = |step: u8| {
        let chance = chance_of_fitting(own, step);
        let step = f32::from(step);
        let inverse = step.recip();
        let mut fitting = 0;
        let mut telling = 0;
        for &value in &values {
            let nearest = ((value * inverse + ROUNDER) - ROUNDER) * step;
            telling += i32::from(value > reach);
            fitting += i32::from((value > reach) & ((value - nearest).abs() <= reach));
        }
        -chance.ln() * fitting as f32 - MISFIT_PENALTY * (telling - fitting) as f32
    };
    let steps = (own.max(1).saturating_add(1)..=MAX_STEP).map(|step| (step, evidence(step)));
    let (step, evidence) = steps.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (evidence >= ENOUGH_EVIDENCE).then_some(step)
}

/// The share of the multiples of `own` that some multiple of `step` would be rounded to.
fn chance_of_fitting(own: u8, step: u8) -> f32 {
    if own == 0 {
        return 2.0 * ROUNDING / f32::from(step);
    }
    let divisor =
        (1..=own).rfind(|&it| own.is_multiple_of(it) && step.is_multiple_of(it)).unwrap_or(1);
    let reachable = 2 * (own / 2 / divisor) + 1;
    f32::from(reachable * divisor) / f32::from(step)
}
