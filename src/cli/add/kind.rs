//! A file's content decides whether it is stored. Its name decides whether it is a failure when it
//! cannot be.

use std::path::Path;

use crate::extract::ExtractorSettings;

/// The extensions of each family of files, with the start of one, by which an extractor can be
/// asked about them.
const FAMILIES: [(&str, &[u8]); 3] = [
    ("jpg jpeg jpe jfif png apng webp gif tif tiff bmp heic heif avif jxl", b"\x89PNG\r\n\x1a\n"),
    ("wav wave flac mp3 ogg oga aif aiff m4a", b"RIFF\x24\0\0\0WAVEfmt "),
    ("mid midi", b"MThd\0\0\0\x06"),
];
/// Cameras' raw files start as TIFF does, but hold no finished picture.
const CAMERA_RAW: &str = "3fr arw cr2 dcr dng erf iiq kdc mef mos nef nrw pef sr2 srf srw";

/// Whether the name promises a file that the extractor reads.
pub fn is_promised(path: &Path, extractor: &ExtractorSettings) -> bool {
    // macOS keeps a file's attributes in a namesake that starts with `._`.
    let attributes =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    !attributes
        && FAMILIES.iter().any(|(extensions, start)| {
            has_extension(path, extensions) && extractor.recognises(start)
        })
}

pub fn is_wanted(path: &Path, head: &[u8], extractor: &ExtractorSettings) -> bool {
    is_promised(path, extractor) || (extractor.recognises(head) && !has_extension(path, CAMERA_RAW))
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| {
        extensions.split(' ').any(|extension| own.eq_ignore_ascii_case(extension))
    })
}
