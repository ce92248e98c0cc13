//! A recording as a series of spectrum envelopes, whatever its rate, channels, loudness or length.

mod decode;
mod envelope;
mod wav;

use self::decode::Recording;
use self::envelope::{BANDS, Envelope, Frame};
use super::recipe::{Extractor, Recipe};
use super::sound::{self, Format};
use crate::error::{Error, Result};
use crate::space::dtw::DtwSettings;
use crate::space::{Descriptor, Series, SpaceSettings};

/// A fixed length keeps DTW cheap for long recordings, and its sums comparable between pairs.
const STEPS: usize = 32;
/// Frames at either end with less than this share of the loudest frame's power are left out.
const QUIET: f32 = 1e-3;
/// This share of the loudest frame's power is added to each band, to hide faint noise.
const FLOOR: f32 = 1e-5;
/// How much of a frame's mean level is taken from its bands: the timbre says more than the
/// loudness.
const LEVELLING: f32 = 0.7;

pub const RECIPE: Recipe = Recipe {
    newest_version: 1,
    space: |_| space(),
    duplicate_radius: 3.5,
    recognises,
    build: |_| Ok(Extractor::Files(describe)),
};

fn space() -> SpaceSettings {
    SpaceSettings::Dtw(DtwSettings { window: None })
}

pub fn recognises(head: &[u8]) -> bool {
    format(head).is_some()
}

pub fn describe(file: &[u8]) -> Result<Descriptor> {
    let format = format(file).ok_or_else(|| sound::wrong_kind(file, decode::TAKES))?;
    let frames = format.read(|| {
        let recording = Recording::open(file, format)?;
        let mut envelope = Envelope::new(recording.rate);
        recording.decode(|samples| envelope.push(samples))?;
        Ok(envelope.finish())
    })?;
    Ok(Descriptor::Series(stretched(&levels(&frames)?)))
}

fn format(head: &[u8]) -> Option<Format> {
    Format::of(head).filter(|&format| format != Format::Midi)
}

/// Band levels in bels below the loudest frame, from the first frame that is not quiet to the last.
fn levels(frames: &[Frame]) -> Result<Vec<Frame>> {
    let powers: Vec<f32> = frames.iter().map(|frame| frame.iter().sum()).collect();
    if !powers.iter().all(|power| power.is_finite()) {
        return Err(sound::damaged(
            "the audio has samples that are not numbers, or are far beyond full scale",
        ));
    }
    let loudest = powers.iter().copied().fold(0.0, f32::max);
    let sounds = |power: &f32| *power > QUIET * loudest;
    let (Some(first), Some(last)) =
        (powers.iter().position(sounds), powers.iter().rposition(sounds))
    else {
        return Err(Error::invalid(
            "no_sound",
            "the audio is silent, or its channels cancel each other",
        ));
    };
    let level = |frame: &Frame| {
        let bels = frame.map(|power| libm::log10f(power / loudest + FLOOR));
        let mean = bels.iter().sum::<f32>() / BANDS as f32;
        bels.map(|bel| bel - LEVELLING * mean)
    };
    Ok(frames[first..=last].iter().map(level).collect())
}

/// The mean over each of [`STEPS`] equal spans.
fn stretched(frames: &[Frame]) -> Series {
    let step = |step: usize| {
        // In units of 1 ÷ STEPS of a frame.
        let from = step * frames.len();
        let to = (step + 1) * frames.len();
        let mut means = vec![0.0; BANDS];
        for (index, frame) in frames.iter().enumerate().take(to.div_ceil(STEPS)).skip(from / STEPS)
        {
            let share = (to.min((index + 1) * STEPS) - from.max(index * STEPS)) as f32
                / frames.len() as f32;
            means.iter_mut().zip(frame).for_each(|(mean, level)| *mean += share * level);
        }
        means
    };
    Series::Points((0..STEPS).map(step).collect())
}
