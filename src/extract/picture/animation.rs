//! The animation rule: the first frame that is not blank stands for the whole.

use super::Picture;
use super::formats::damaged;
use crate::error::Result;

/// A frame is blank if no channel's standard deviation reaches this many levels.
const BLANK_DEVIATION: f64 = 8.0;
/// A small file can hold countless blank frames, so the search ends after this many frames or
/// pixels.
const MAX_FRAMES: usize = 256;
const MAX_PIXELS: usize = 100_000_000;

/// Picks among the frames of an animation of the given size, decoding no more of them than it must.
///
/// If all are blank it takes the one least like the first, so a faint drawing or a flash of colour
/// still counts.
pub fn representative(
    size: [usize; 2],
    frames: impl Iterator<Item = Result<Picture>>,
) -> Result<Picture> {
    let mut frames = frames.take((MAX_PIXELS / (size[0] * size[1])).clamp(2, MAX_FRAMES));
    let first = frames.next().ok_or_else(|| damaged("it has no frames"))??;
    if !is_blank(&first) {
        return Ok(first);
    }
    let mut least_like = (0, first.clone());
    for frame in frames {
        let frame = frame?;
        if !is_blank(&frame) {
            return Ok(frame);
        }
        let values = frame.rgb.as_flattened().iter().zip(first.rgb.as_flattened());
        let difference: u64 = values.map(|(a, b)| u64::from(a.abs_diff(*b))).sum();
        if difference > least_like.0 {
            least_like = (difference, frame);
        }
    }
    Ok(least_like.1)
}

fn is_blank(frame: &Picture) -> bool {
    (0..3).all(|channel| {
        let values = frame.rgb.iter().map(|pixel| u64::from(pixel[channel]));
        let (sum, squares) =
            values.fold((0, 0), |(sum, squares), value| (sum + value, squares + value * value));
        let count = frame.rgb.len() as f64;
        squares as f64 / count - (sum as f64 / count).powi(2) < BLANK_DEVIATION.powi(2)
    })
}
