//! The HEIF container is refused as damaged or unsupported, or gives data that is no longer than
//! the file.
#![no_main]

use lookalike_fuzz::error::{Kind, Result};
use lookalike_fuzz::extract::picture::formats::heif::items::Items;
use lookalike_fuzz::extract::picture::formats::heif::tracks;
use lookalike_fuzz::extract::picture::header::time_taken;

/// More than a small file can hold.
const MOST_TILES: usize = 64;

fn read_items(file: &[u8]) -> Result<()> {
    let items = Items::parse(file)?;
    items.exif().as_deref().and_then(time_taken);
    let primary = items.primary()?;
    let tiles = primary.referenced(b"dimg").take(MOST_TILES).map(|id| items.get(id));
    for item in [primary].into_iter().chain(items.alpha()).map(Ok).chain(tiles) {
        let item = item?;
        assert!(item.data()?.len() <= file.len());
        item.size()?;
    }
    Ok(())
}

fn read_track(file: &[u8], alpha: bool) -> Result<()> {
    let frames = tracks::frames(file, alpha)?.unwrap_or_default();
    assert!(frames.iter().all(|frame| frame.len() <= file.len()));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let outcomes = [read_items(file), read_track(file, false), read_track(file, true)];
    for error in outcomes.into_iter().filter_map(Result::err) {
        assert!(matches!(error.kind, Kind::Invalid | Kind::Unsupported), "{error}");
    }
});
