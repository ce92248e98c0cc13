//! The raw-preview reader finds few previews, and any time that it gives is a valid one.
#![no_main]

use lookalike_fuzz::extract::picture::formats::jpeg::segments::Frame;
use lookalike_fuzz::extract::picture::formats::raw::contents::Contents;
use lookalike_fuzz::extract::picture::formats::raw::kind::Kind;

const MOST_PREVIEWS: usize = 100;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Some(contents) = Kind::of(file).and_then(|kind| Contents::read(kind, file)) else { return };
    assert!(contents.jpegs.len() + contents.pages.len() <= MOST_PREVIEWS);
    for jpeg in contents.jpegs {
        Frame::find(jpeg).ok();
    }
    if let Some(taken) = contents.taken {
        let starts_with_year = taken.bytes().take(4).all(|byte| byte.is_ascii_digit());
        assert!(starts_with_year && taken.parse::<jiff::civil::DateTime>().is_ok(), "{taken}");
    }
});
