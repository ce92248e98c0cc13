//! Which camera raw format is this? Several start just as TIFF does.

use crate::extract::picture::ifd::{Directory, tag};

/// What a directory of sensor data has for its photometric interpretation: a colour filter array,
/// or linear raw values.
const SENSOR_PHOTOMETRICS: [usize; 2] = [32803, 34892];
/// Nikon's and Sony's own compressions.
const SENSOR_COMPRESSIONS: [usize; 2] = [34713, 32767];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dng,
    Cr2,
    Cr3,
    Nef,
    Arw,
    Raf,
    Orf,
    Rw2,
    /// Another maker's sensor data in a TIFF.
    Other,
}

impl Kind {
    pub fn of(file: &[u8]) -> Option<Self> {
        match file {
            [b'I', b'I', 42, 0, _, _, _, _, b'C', b'R', 2, ..] => Some(Self::Cr2),
            [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => Self::of_tiff(file),
            [b'I', b'I', b'R', b'O' | b'S', ..] | [b'M', b'M', b'O', b'R', ..] => Some(Self::Orf),
            [b'I', b'I', b'U', 0, ..] => Some(Self::Rw2),
            [_, _, _, _, rest @ ..] if rest.starts_with(b"ftypcrx ") => Some(Self::Cr3),
            _ => file.starts_with(b"FUJIFILMCCD-RAW").then_some(Self::Raf),
        }
    }

    /// A TIFF that was developed from a raw file names the camera too, so the sensor data decides.
    fn of_tiff(file: &[u8]) -> Option<Self> {
        let first = Directory::first(file)?;
        if first.field(tag::DNG_VERSION).is_some() {
            return Some(Self::Dng);
        }
        let make = first.text(tag::MAKE).unwrap_or_default().to_ascii_uppercase();
        first.family().into_iter().any(holds_sensor_data).then(|| match make.split(' ').next() {
            Some("NIKON") => Self::Nef,
            Some("SONY") => Self::Arw,
            _ => Self::Other,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dng => "DNG",
            Self::Cr2 => "CR2",
            Self::Cr3 => "CR3",
            Self::Nef => "NEF",
            Self::Arw => "ARW",
            Self::Raf => "RAF",
            Self::Orf => "ORF",
            Self::Rw2 => "RW2",
            Self::Other => "camera raw",
        }
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Dng => "dng",
            Self::Cr2 => "cr2",
            Self::Cr3 => "cr3",
            Self::Nef => "nef",
            Self::Arw => "arw",
            Self::Raf => "raf",
            Self::Orf => "orf",
            Self::Rw2 => "rw2",
            Self::Other => "raw",
        }
    }
}

fn holds_sensor_data(directory: Directory) -> bool {
    directory.has(tag::PHOTOMETRIC, &SENSOR_PHOTOMETRICS)
        || directory.has(tag::COMPRESSION, &SENSOR_COMPRESSIONS)
        || directory.field(tag::SONY_RAW_TYPE).is_some()
}
