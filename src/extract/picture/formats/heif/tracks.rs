//! The coded frames of an animated AVIF.

use crate::error::Result;
use crate::extract::picture::errors::damaged;
use crate::extract::picture::formats::boxes::Fields;

/// More than the animation rule ever looks at.
const MAX_FRAMES: usize = 1024;

/// The leading frames of the colour track, or of the alpha track, if the file has one.
pub fn frames(file: &[u8], alpha: bool) -> Result<Option<Vec<&[u8]>>> {
    let tracks = Fields(file)
        .find(&[b"moov"])
        .unwrap_or_default()
        .boxes()
        .filter(|(name, _)| name == b"trak");
    let mut tables = tracks
        .filter(|(_, track)| track.find(&[b"tref", b"auxl"]).is_some() == alpha)
        .filter_map(|(_, track)| track.find(&[b"mdia", b"minf", b"stbl"]));
    let is_av1 = |table: &Fields| {
        table.find(&[b"stsd"]).and_then(|list| list.skip(8).ok()?.find(&[b"av01"])).is_some()
    };
    tables.find(is_av1).map(|table| samples(file, table)).transpose()
}

/// Frames lie in chunks. One table gives the chunks' offsets, one the frames in each, and one each
/// frame's length.
fn samples<'a>(file: &'a [u8], table: Fields) -> Result<Vec<&'a [u8]>> {
    let find =
        |name| table.find(&[name]).ok_or_else(|| damaged("its frame table is incomplete"))?.skip(4);
    let (mut offsets, offset_width) =
        if let Ok(short) = find(b"stco") { (short, 4) } else { (find(b"co64")?, 8) };
    let mut runs = find(b"stsc")?.skip(4)?;
    let mut lengths = find(b"stsz")?;
    let common_length = lengths.number(4)?;
    let count = lengths.number(4)?.min(MAX_FRAMES);
    let mut frames = Vec::new();
    let mut per_chunk = 0;
    for chunk in 1..=offsets.number(4)? {
        if runs.clone().number(4).is_ok_and(|first_chunk| first_chunk == chunk) {
            per_chunk = Fields(runs.bytes(12)?).skip(4)?.number(4)?;
        }
        let mut data = Fields(file).skip(offsets.number(offset_width)?)?;
        for _ in 0..per_chunk.min(count - frames.len()) {
            frames.push(data.bytes(if common_length > 0 {
                common_length
            } else {
                lengths.number(4)?
            })?);
        }
    }
    Ok(frames)
}
