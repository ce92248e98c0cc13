//! Which of many pictures on one template could be copies of each other?
//!
//! Bills that differ in a date and an amount have the same fingerprint, and comparing every two of
//! them would take too long. So each is laid over one of them, once. The places where they differ
//! most are the template's fields, and a picture is then known by what it has there.

use fearless_simd::dispatch;
use itertools::Itertools;
use rayon::prelude::*;

use super::library::{Key, Shelf};
use crate::copies::pair::confirm::{DETAIL, Pair, guesses, turned};
use crate::copies::pair::evidence::Evidence;
use crate::copies::pixels::blemish::Blemish;
use crate::copies::pixels::fit::Fit;
use crate::copies::pixels::overlay::placement;
use crate::copies::pixels::plane::{Plane, Rect, WHOLE, area};
use crate::error::Result;
use crate::space::simd;

/// The longer side of the views, at most, and their blur.
const SIDE: f32 = 800.0;
const LEAST_PITCH: f32 = 1.3;
const BLUR: f32 = 0.8;
const ALIGNMENT_STEPS: usize = 3;
const SETTLED: f32 = 0.3;
/// The fields are learnt from this many pictures.
const SAMPLE: usize = 12;
/// The pixels that stand for the fields, at most one in each square of this side.
const PROBES: usize = 1024;
const SPACING: usize = 3;
/// Probes are compared this many at a time, so that a clear difference ends the work early.
const CHUNK: usize = 128;
/// Two pictures may be copies if no probe differs by more levels than this, plus this many for each
/// unit of their noise.
const LEAST_TOLERANCE: f32 = 20.0;
const TOLERANCE_PER_NOISE: f32 = 1500.0;
/// Each picture is paired with its nearest few among the first so many that it may be a copy of.
const PARTNERS: usize = 8;
const ENOUGH_FOUND: usize = 512;
/// Distances count only the levels by which probes differ beyond this.
const PROBE_NOISE: u8 = 12;
/// A partner is at most this much farther than the nearest, which is less than one digit makes.
const PARTNER_SLACK: u32 = 1000;

/// A residual is kept in bytes, around this.
const NO_DIFFERENCE: u8 = 128;

/// What one picture has in the fields.
struct Filling {
    probes: Vec<u8>,
    /// Its share of the tolerance, in levels.
    tolerance: f32,
}

/// How a picture differs from the template.
struct Difference {
    residual: Plane,
    noise: f32,
}

struct Template<'a> {
    evidence: &'a Evidence,
    rect: Rect,
    view: Plane<f32>,
}

/// For each member, the earlier members that it may be a copy of; `None` if it does not fit the
/// template, which is the first member.
pub fn partners(shelf: &Shelf, members: &[Key]) -> Result<Vec<Option<Vec<usize>>>> {
    let Some(first) = shelf.get(members[0])? else { return Ok(vec![None; members.len()]) };
    let template = Template::new(&first);
    let (sample, rest) = members.split_at(SAMPLE.min(members.len()));
    let sample = shelf.map(sample, |member| template.difference(member))?;
    let sample: Vec<_> = sample.into_iter().map(Option::flatten).collect();
    let places = fields(sample.iter().flatten(), template.view.size());
    let fill = |Difference { residual, noise }| Filling {
        probes: places.iter().map(|&place| residual.values[place]).collect(),
        tolerance: LEAST_TOLERANCE / 2.0 + TOLERANCE_PER_NOISE * noise,
    };
    let rest = shelf.map(rest, |member| template.difference(member).map(fill))?;
    let sample = sample.into_iter().map(|difference| difference.map(fill));
    let fillings: Vec<_> = sample.chain(rest.into_iter().map(Option::flatten)).collect();
    let partners_of = |member: usize| {
        shelf.library.check()?;
        Ok(fillings[member]
            .as_ref()
            .map(|own| dispatch!(simd::level(), _ => nearest(own, &fillings[..member]))))
    };
    (0..members.len()).into_par_iter().map(partners_of).collect()
}

impl<'a> Template<'a> {
    fn new(evidence: &'a Evidence) -> Self {
        let luma = evidence.finest_luma();
        // The loosest box, so that faint print at its edge is not left out.
        let boxes = evidence.framings.iter().map(|it| it.content).filter(|&rect| rect != WHOLE);
        let rect = boxes.max_by(|a, b| area(*a).total_cmp(&area(*b))).unwrap_or(WHOLE);
        let pixels = [0, 1].map(|axis| rect[axis].length() * luma.size()[axis] as f32);
        let pitch = (pixels[0].max(pixels[1]) / SIDE).max(LEAST_PITCH);
        let view = luma.sample(rect, pixels.map(|pixels| ((pixels / pitch) as usize).max(1)), BLUR);
        Self { evidence, rect, view }
    }

    fn difference(&self, member: &Evidence) -> Option<Difference> {
        let (turn, mut placed) = guesses(self.evidence, member).into_iter().find_map(|guess| {
            let pair = Pair { first: self.evidence, second: member, turn: guess.turn };
            let luma = turned(&member.luma, guess.turn);
            let (overlay, ..) = pair.align(&luma, guess.placement)?;
            Some((guess.turn, pair.snapped(overlay.placement)))
        })?;
        let luma = turned(member.finest_luma(), turn);
        for step in 1.. {
            let rect = [0, 1].map(|axis| placed[axis].part(self.rect[axis]));
            let view = luma.sample(rect, self.view.size(), BLUR);
            let views = [&self.view, &view];
            let fit = Fit::new(views);
            if step == ALIGNMENT_STEPS || fit.movement() <= SETTLED {
                let residual = fit.residual(views);
                let bytes = residual.map(|value| value + f32::from(NO_DIFFERENCE)).rounded();
                return Some(Difference {
                    residual: bytes,
                    noise: Blemish::new(views, residual, &DETAIL).noise,
                });
            }
            let correction = fit.correction();
            placed = placement(self.rect, [0, 1].map(|axis| rect[axis].part(correction[axis])));
        }
        None
    }
}

/// The pixels at which some pictures differ most from the template, the clearest first.
fn fields<'a>(
    sample: impl Iterator<Item = &'a Difference>,
    [width, height]: [usize; 2],
) -> Vec<usize> {
    let mut energies = vec![0u32; width * height];
    for difference in sample {
        for (energy, value) in energies.iter_mut().zip(&difference.residual.values) {
            *energy += u32::from(value.abs_diff(NO_DIFFERENCE)).pow(2);
        }
    }
    let across = width.div_ceil(SPACING);
    let mut peaks = vec![(0, 0); across * height.div_ceil(SPACING)];
    for (y, row) in energies.chunks_exact(width).enumerate() {
        for (x, &energy) in row.iter().enumerate() {
            let peak = &mut peaks[y / SPACING * across + x / SPACING];
            *peak = (energy, y * width + x).max(*peak);
        }
    }
    peaks.into_iter().k_largest(PROBES).map(|(_, place)| place).collect()
}

#[inline(always)]
fn nearest(own: &Filling, earlier: &[Option<Filling>]) -> Vec<usize> {
    let mut found = vec![];
    for (member, other) in earlier.iter().enumerate() {
        if let Some(other) = other
            && let Some(distance) = distance(own, other)
        {
            found.push((distance, member));
            if found.len() == ENOUGH_FOUND {
                break;
            }
        }
    }
    let least = found.iter().map(|&(distance, _)| distance).min().unwrap_or(0);
    found.retain(|&(distance, _)| distance <= least + least / 4 + PARTNER_SLACK);
    found.into_iter().k_smallest(PARTNERS).map(|(_, member)| member).collect()
}

/// `None` if they clearly differ.
#[inline(always)]
fn distance(a: &Filling, b: &Filling) -> Option<u32> {
    let tolerance = (a.tolerance + b.tolerance) as u8;
    let mut sum = 0;
    for (a, b) in a.probes.chunks(CHUNK).zip(b.probes.chunks(CHUNK)) {
        let gaps = || a.iter().zip(b).map(|(a, &b)| a.abs_diff(b));
        if gaps().fold(0, u8::max) > tolerance {
            return None;
        }
        sum += gaps().map(|gap| u32::from(gap.saturating_sub(PROBE_NOISE)).pow(2)).sum::<u32>();
    }
    Some(sum)
}
