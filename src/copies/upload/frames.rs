//! Does a file hold more than the one picture that stands for it?

use std::io::Cursor;

/// True of animations and of documents with several pages. Only one frame is ever compared, so such
/// a file is never confirmed as a copy.
pub fn has_several(file: &[u8], format: &str) -> bool {
    match format {
        "gif" => gif_has_second_frame(file).unwrap_or(false),
        "png" => png::Decoder::new(Cursor::new(file))
            .read_info()
            .is_ok_and(|reader| reader.info().animation_control.is_some()),
        "webp" => image_webp::WebPDecoder::new(Cursor::new(file))
            .is_ok_and(|decoder| decoder.is_animated()),
        "tiff" => tiff::decoder::Decoder::new(Cursor::new(file))
            .is_ok_and(|decoder| decoder.more_images()),
        "avif" | "heic" => has_sequence_brand(file),
        #[cfg(feature = "jxl")]
        "jxl" => jxl_oxide::JxlImage::builder()
            .read(file)
            .is_ok_and(|image| image.image_header().metadata.animation.is_some()),
        _ => false,
    }
}

fn has_sequence_brand(file: &[u8]) -> bool {
    let (words, _) = file.as_chunks::<4>();
    let box_bytes = words.first().map_or(0, |&length| u32::from_be_bytes(length) as usize);
    words.iter().take(box_bytes / 4).any(|brand| matches!(brand, b"avis" | b"msf1"))
}

/// Walks the blocks of a GIF file without decoding any. `None` if it ends early.
fn gif_has_second_frame(file: &[u8]) -> Option<bool> {
    const SCREEN_FLAGS: usize = 10;
    const SCREEN_BYTES: usize = 13;
    const EXTENSION: u8 = 0x21;
    const FRAME: u8 = 0x2c;
    const FRAME_FLAGS: usize = 9;
    const FRAME_BYTES: usize = 11;
    let palette_bytes = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };

    let mut at = SCREEN_BYTES + palette_bytes(*file.get(SCREEN_FLAGS)?);
    let mut seen_frame = false;
    loop {
        match *file.get(at)? {
            EXTENSION => at += 2,
            FRAME if seen_frame => return Some(true),
            FRAME => {
                seen_frame = true;
                at += FRAME_BYTES + palette_bytes(*file.get(at + FRAME_FLAGS)?);
            }
            _ => return Some(false),
        }
        while let length @ 1.. = *file.get(at)? {
            at += 1 + usize::from(length);
        }
        at += 1;
    }
}
