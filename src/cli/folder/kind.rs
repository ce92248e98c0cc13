//! A file's content decides whether it is stored. Its name decides whether it is a failure when it
//! cannot be, and what to call it when it is skipped.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::extract::ExtractorSettings;

/// How much of a file's start tells its format.
pub const HEAD_BYTES: u64 = 512;

const PICTURES: &str = "jpg jpeg jpe jfif png apng webp gif tif tiff bmp heic heif avif jxl";
const READABLE_RAW: &str = "dng cr2 cr3 nef arw raf orf rw2";
const OTHER_RAW: &str =
    "3fr crw dcr erf fff gpr iiq kdc mef mos mrw nrw pef raw rwl sr2 srf srw x3f";
const SOUNDS: &str = "wav wave flac mp3 ogg oga aif aiff m4a";
const MELODIES: &str = "mid midi";
const VIDEOS: &str = "mov mp4 m4v avi mkv webm mts m2ts mpg mpeg 3gp wmv lrv mp";
const SIDECARS: &str = "xmp aae json pp3 dop on1 cos arp acr thm";

const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n";
/// The extensions of each family of files, with the start of one, by which an extractor can be
/// asked about them.
const FAMILIES: [(&str, &[u8]); 4] = [
    (PICTURES, PNG_START),
    (READABLE_RAW, PNG_START),
    (SOUNDS, b"RIFF\x24\0\0\0WAVEfmt "),
    (MELODIES, b"MThd\0\0\0\x06"),
];

/// What a file's name says that it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Picture,
    Raw,
    Video,
    Sound,
    Sidecar,
    Other,
}

impl Kind {
    pub fn of(path: &Path) -> Self {
        let kinds = [
            (PICTURES, Self::Picture),
            (READABLE_RAW, Self::Raw),
            (OTHER_RAW, Self::Raw),
            (VIDEOS, Self::Video),
            (SOUNDS, Self::Sound),
            (MELODIES, Self::Sound),
            (SIDECARS, Self::Sidecar),
        ];
        let found = kinds.into_iter().find(|(extensions, _)| has_extension(path, extensions));
        found.filter(|_| !holds_attributes(path)).map_or(Self::Other, |(_, kind)| kind)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Picture => "picture",
            Self::Raw => "raw file",
            Self::Video => "video",
            Self::Sound => "sound file",
            Self::Sidecar => "sidecar",
            Self::Other => "other file",
        }
    }
}

/// Whether the name promises a file that one of the extractors reads.
pub fn is_promised(path: &Path, extractors: &[ExtractorSettings]) -> bool {
    !holds_attributes(path)
        && FAMILIES
            .iter()
            .any(|(extensions, start)| has_extension(path, extensions) && reads(extractors, start))
}

pub fn is_wanted(path: &Path, head: &[u8], extractors: &[ExtractorSettings]) -> bool {
    // Other raw files start as TIFF does, and a sidecar may be a video's small picture.
    let only_seems_so = has_extension(path, OTHER_RAW) || has_extension(path, SIDECARS);
    is_promised(path, extractors) || (reads(extractors, head) && !only_seems_so)
}

/// Whether the `format` of an item's source is a camera's.
pub fn is_raw_format(format: &str) -> bool {
    READABLE_RAW.split(' ').any(|extension| extension == format)
}

fn reads(extractors: &[ExtractorSettings], head: &[u8]) -> bool {
    extractors.iter().any(|extractor| extractor.recognises(head))
}

/// macOS keeps a file's attributes in a namesake that starts with `._`.
fn holds_attributes(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| {
        extensions.split(' ').any(|extension| own.eq_ignore_ascii_case(extension))
    })
}
