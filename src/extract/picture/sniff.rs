//! Which format is this? The bytes decide, never a file name or a content type.

use super::formats::{Format, RawKind};
use crate::error::{Error, Result};

/// Files that people take for pictures, by a mark and its offset.
const REFUSED: &[(usize, &[u8], &str)] = &[
    (0, b"%PDF-", "PDF"),
    (0, b"%!PS", "PostScript"),
    (0, b"\xc5\xd0\xd3\xc6", "PostScript"),
    (0, b"8BPS", "Photoshop (PSD)"),
    (0, b"gimp xcf", "GIMP (XCF)"),
    (4, b"jP  ", "JPEG 2000"),
    (0, b"\xff\x4f\xff\x51", "JPEG 2000"),
    (0, b"II\xbc", "JPEG XR"),
    (0, b"\x76\x2f\x31\x01", "OpenEXR"),
    (0, b"#?RADIANCE", "Radiance HDR"),
    (0, b"qoif", "QOI"),
    (0, b"DDS ", "DDS"),
    (128, b"DICM", "DICOM"),
    (0, b"P4\n", "Netpbm"),
    (0, b"P5\n", "Netpbm"),
    (0, b"P6\n", "Netpbm"),
    (4, b"ftypqt  ", "QuickTime video"),
    (4, b"ftyp", "MP4"),
    (0, b"\0\0\x01\0", "ICO"),
    (0, b"\x1a\x45\xdf\xa3", "WebM or Matroska video"),
    (8, b"AVI ", "AVI video"),
    (8, b"WAVE", "WAV audio"),
    (0, b"ID3", "MP3 audio"),
    (0, b"fLaC", "FLAC audio"),
    (0, b"OggS", "Ogg"),
    (0, b"MThd", "MIDI"),
    (0, b"PK\x03\x04", "ZIP"),
    (0, b"\x1f\x8b", "gzip"),
];

/// The file's format, or an error that names what it is instead.
pub fn identify(bytes: &[u8]) -> Result<Format> {
    let head = &bytes[..bytes.len().min(512)];
    let format = RawKind::of(bytes).map(Format::Raw).or_else(|| picture_format(head));
    let problem = match (format, other_format(head)) {
        (Some(format), _) if format.is_built() => return Ok(format),
        (Some(format), _) => format!("this build has no {} decoder", format.name()),
        (None, Some(name)) => format!("{name} files are not supported"),
        (None, None) if head.is_empty() => "the file is empty".to_owned(),
        (None, None) => {
            "the format is unknown (a JSON body needs `Content-Type: application/json`)".to_owned()
        }
    };
    let accepted: Vec<_> =
        Format::ALL.into_iter().filter(|format| format.is_built()).map(Format::name).collect();
    Err(Error::unsupported(format!("{problem}; pictures may be {}", accepted.join(", "))))
}

fn has(head: &[u8], offset: usize, mark: &[u8]) -> bool {
    head.get(offset..).is_some_and(|rest| rest.starts_with(mark))
}

fn picture_format(head: &[u8]) -> Option<Format> {
    Some(match head {
        [0xff, 0xd8, 0xff, ..] => Format::Jpeg,
        [0x89, b'P', b'N', b'G', ..] => Format::Png,
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Format::Gif,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Format::Tiff,
        // Text can start with "BM" too, but is not followed by a small header length.
        [b'B', b'M', ..] if has(head, 15, &[0; 3]) => Format::Bmp,
        [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', b' ', ..] => Format::JpegXl,
        _ if has(head, 0, b"RIFF") && has(head, 8, b"WEBP") => Format::WebP,
        [0, 0, 0, length, b'f', b't', b'y', b'p', ..] => {
            let brands = head.get(8..head.len().min(usize::from(*length)))?.as_chunks::<4>().0;
            let any = |wanted: &[&[u8; 4]]| brands.iter().any(|brand| wanted.contains(&brand));
            if any(&[b"avif", b"avis"]) {
                Format::Avif
            } else if any(&[b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"])
            {
                Format::Heic
            } else {
                return None;
            }
        }
        _ => return None,
    })
}

fn other_format(head: &[u8]) -> Option<&'static str> {
    if let Some((.., name)) = REFUSED.iter().find(|(offset, mark, _)| has(head, *offset, mark)) {
        return Some(name);
    }
    let markup = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let mentions =
        |word: &[u8]| markup.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word));
    let kinds: [(&[u8], _); 3] = [(b"html", "HTML"), (b"svg", "SVG"), (b"<?xml", "XML")];
    kinds
        .into_iter()
        .find(|(word, _)| markup.starts_with(b"<") && mentions(word))
        .map(|(_, name)| name)
}
