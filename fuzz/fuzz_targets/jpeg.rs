//! The JPEG segment and block-mean readers refuse a file, or give a mean for every block.
#![no_main]

use lookalike_fuzz::error::Kind;
use lookalike_fuzz::extract::picture::formats::jpeg::block_means;
use lookalike_fuzz::extract::picture::formats::jpeg::segments::{Frame, has_end};

/// The server admits a size against its memory. Here a large one would only slow the search.
const MOST_PIXELS: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let is_ended = has_end(file);
    let Ok(frame) = Frame::find(file) else { return };
    let [width, height] = frame.size;
    // The decoder refuses these before it asks for block means.
    if !(1..=MOST_PIXELS).contains(&(width * height)) || !(1..=4).contains(&frame.components.len())
    {
        return;
    }
    match block_means::decode(file, &frame) {
        Ok(means) => {
            assert!(is_ended);
            assert_eq!(
                means.len(),
                width.div_ceil(8) * height.div_ceil(8) * frame.components.len()
            );
        }
        Err(error) => assert_eq!(error.kind, Kind::Invalid, "{error}"),
    }
});
