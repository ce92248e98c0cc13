//! The animation rule: the first frame that is not blank stands for the whole.

use super::Picture;
use super::errors::damaged;
use crate::error::Result;

/// A frame is blank if no channel's standard deviation reaches this many levels.
const BLANK_DEVIATION: f64 = 8.0;
/// A small file can hold countless blank frames, so the search ends after this many frames or
/// pixels.
const MAX_FRAMES: usize = 256;
const MAX_PIXELS: usize = 100_000_000;

/// Picks among the frames of an animation of the given size, decoding no more of them than it must.
///
/// Each frame comes in several reductions. Fine detail can be blank in one of them and not in
/// another, so each reduction has a search of its own.
pub fn representative(
    size: [usize; 2],
    frames: impl Iterator<Item = Result<Vec<Picture>>>,
) -> Result<Vec<Picture>> {
    let mut frames = frames.take((MAX_PIXELS / (size[0] * size[1])).clamp(2, MAX_FRAMES));
    let first = frames.next().ok_or_else(|| damaged("it has no frames"))??;
    let mut searches: Vec<_> = first.into_iter().map(Search::new).collect();
    while searches.iter().any(Search::is_open) {
        let Some(frame) = frames.next().transpose()? else { break };
        for (search, reduction) in searches.iter_mut().zip(frame) {
            search.consider(reduction);
        }
    }
    Ok(searches.into_iter().map(Search::finish).collect())
}

enum Search {
    Found(Picture),
    /// While all frames are blank, the one least like the first stands in, so that a faint drawing
    /// or a flash of colour still counts.
    AllBlank {
        first: Picture,
        least_like: Picture,
        difference: u64,
    },
}

impl Search {
    fn new(first: Picture) -> Self {
        if is_blank(&first) {
            Self::AllBlank { least_like: first.clone(), first, difference: 0 }
        } else {
            Self::Found(first)
        }
    }

    fn is_open(&self) -> bool {
        matches!(self, Self::AllBlank { .. })
    }

    fn consider(&mut self, frame: Picture) {
        let Self::AllBlank { first, least_like, difference } = self else { return };
        if !is_blank(&frame) {
            *self = Self::Found(frame);
            return;
        }
        let values = frame.rgb.as_flattened().iter().zip(first.rgb.as_flattened());
        let from_first = values.map(|(a, b)| u64::from(a.abs_diff(*b))).sum();
        if from_first > *difference {
            *difference = from_first;
            *least_like = frame;
        }
    }

    fn finish(self) -> Picture {
        match self {
            Self::Found(frame) | Self::AllBlank { least_like: frame, .. } => frame,
        }
    }
}

fn is_blank(frame: &Picture) -> bool {
    (0..3).all(|channel| {
        let mut sum = 0;
        let mut squares = 0;
        for pixel in &frame.rgb {
            let value = u64::from(pixel[channel]);
            sum += value;
            squares += value * value;
        }
        let count = frame.rgb.len() as f64;
        let variance = squares as f64 / count - (sum as f64 / count).powi(2);
        variance < BLANK_DEVIATION.powi(2)
    })
}
