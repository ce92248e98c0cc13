//! Which kind of sound file is this? The bytes decide, never a file name or a content type.

use std::panic::{UnwindSafe, catch_unwind};

use crate::error::{Error, Result};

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
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => Self::Wav,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'R', b'M', b'I', b'D', ..]
            | [b'M', b'T', b'h', b'd', ..] => Self::Midi,
            [b'f', b'L', b'a', b'C', ..] => Self::Flac,
            [b'O', b'g', b'g', b'S', ..] => Self::Ogg,
            [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => {
                Self::Mp3
            }
            _ => return None,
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
