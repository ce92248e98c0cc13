//! Which kind of sound file is this? The bytes decide, never a file name or a content type.

use std::panic::{UnwindSafe, catch_unwind};

use crate::error::{Error, Result};

/// RF64 and BW64 are WAV with longer lengths.
const WAV_MARKS: [&[u8; 4]; 3] = [b"RIFF", b"RF64", b"BW64"];
/// An MP3 has no mark of its own, but other data does not hold this many frames in a row by chance.
const TELLING_FRAMES: usize = 4;
/// At 320 kbit/s and 32 kHz.
const LONGEST_FRAME: usize = 1441;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Wav,
    Flac,
    Mp3,
    Ogg,
    Midi,
}

impl Format {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [a, b, c, d, _, _, _, _, b'W', b'A', b'V', b'E', ..]
                if WAV_MARKS.contains(&&[*a, *b, *c, *d]) =>
            {
                Self::Wav
            }
            [b'R', b'I', b'F', b'F', _, _, _, _, b'R', b'M', b'I', b'D', ..]
            | [b'M', b'T', b'h', b'd', ..] => Self::Midi,
            [b'f', b'L', b'a', b'C', ..] => Self::Flac,
            [b'O', b'g', b'g', b'S', ..] => Self::Ogg,
            [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => {
                Self::Mp3
            }
            _ => first_mp3_frame(head).map(|_| Self::Mp3)?,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Wav => "WAV",
            Self::Flac => "FLAC",
            Self::Mp3 => "MP3",
            Self::Ogg => "Ogg",
            Self::Midi => "MIDI",
        }
    }

    /// Runs a decoder. Its errors come to name the format, and its panics are blamed on the file.
    pub fn read<T>(self, decode: impl FnOnce() -> Result<T> + UnwindSafe) -> Result<T> {
        catch_unwind(decode).unwrap_or_else(|_| Err(damaged("its data is malformed"))).map_err(
            |error| Error {
                message: format!("cannot read this {} file: {error}", self.name()),
                ..error
            },
        )
    }
}

/// Where the frames begin in an MP3 that is padded with zeros, or was cut from a stream.
pub fn first_mp3_frame(file: &[u8]) -> Option<usize> {
    let padding = file.iter().position(|&byte| byte != 0)?;
    let starts_run = |&start: &usize| {
        let next = |offset: usize, _| Some(offset + mp3_frame_length(file.get(offset..)?)?);
        (0..TELLING_FRAMES).try_fold(start, next).is_some()
    };
    (padding..=padding + LONGEST_FRAME).find(starts_run)
}

/// The length of the Layer III frame that starts here (ISO/IEC 11172-3 and 13818-3).
fn mp3_frame_length(data: &[u8]) -> Option<usize> {
    const MPEG_1_KILOBITS: [usize; 14] =
        [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const MPEG_2_KILOBITS: [usize; 14] =
        [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    const MPEG_1_RATES: [usize; 3] = [44_100, 48_000, 32_000];

    let &[0xff, version, rates, ..] = data else { return None };
    // MPEG 2 halves the sample rates, and MPEG 2.5 halves them again.
    let halvings = match version & 0xfe {
        0xfa => 0,
        0xf2 => 1,
        0xe2 => 2,
        _ => return None,
    };
    let samples = if halvings == 0 { 1152 } else { 576 };
    let kilobits = if halvings == 0 { MPEG_1_KILOBITS } else { MPEG_2_KILOBITS };
    let bits_per_second = 1000 * kilobits.get(usize::from(rates >> 4).checked_sub(1)?)?;
    let sample_rate = MPEG_1_RATES.get(usize::from(rates >> 2 & 3))? >> halvings;
    let padding = usize::from(rates >> 1 & 1);
    Some(samples / 8 * bits_per_second / sample_rate + padding)
}

pub fn damaged(cause: impl ToString) -> Error {
    Error::invalid("damaged_file", cause.to_string())
}

/// The refusal of a file by a collection that `takes` something else.
pub fn wrong_kind(file: &[u8], takes: &str) -> Error {
    let problem = match (Format::of(file), image::guess_format(file), file.get(4..8)) {
        (Some(format), ..) => format!("the file is {}", format.name()),
        (_, Ok(format), _) => {
            format!("the file is a {} picture", format!("{format:?}").to_uppercase())
        }
        (.., Some(b"ftyp")) => "the file is MP4, M4A or HEIF".to_owned(),
        _ if file.is_empty() => "the file is empty".to_owned(),
        _ => {
            "the format is unknown (a JSON body needs `Content-Type: application/json`)".to_owned()
        }
    };
    Error::unsupported(format!("{problem}; this collection takes {takes}"))
}
