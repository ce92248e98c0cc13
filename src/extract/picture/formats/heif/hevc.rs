//! The HEVC frames inside a HEIC file.

use hpvcd::{DecodeError, SampleBuf, VideoDecoder, VideoFrame};

use super::tile::{Coding, Tile, narrow};
use crate::error::{Error, Result};
use crate::extract::picture::errors::damaged;
use crate::extract::picture::formats::boxes::Fields;

/// The decoder's 16-bit frames and side tables.
pub const BYTES_PER_PIXEL: usize = 32;

const FIRST_NON_SLICE: u8 = 32;
const SEQUENCE_PARAMETERS: u8 = 33;

pub struct Decoder(VideoDecoder);

impl Decoder {
    pub fn new() -> Self {
        Self(VideoDecoder::with_threads(1))
    }

    /// Decodes an item of the given size, from its `hvcC` property and its data.
    pub fn decode(&mut self, configuration: Fields, data: &[u8], size: [usize; 2]) -> Result<Tile> {
        let mut configuration = configuration.skip(21)?;
        let length_width = (configuration.number(1)? & 3) + 1;
        for _ in 0..configuration.number(1)? {
            configuration.bytes(1)?;
            for _ in 0..configuration.number(2)? {
                let length = configuration.number(2)?;
                self.send(configuration.bytes(length)?, size)?;
            }
        }
        let mut data = Fields(data);
        let mut frames = 0;
        while !data.0.is_empty() {
            let length = data.number(length_width)?;
            let unit = data.bytes(length)?;
            // An item is one frame. Any further ones would be decoded and kept beyond what was
            // reserved.
            frames += usize::from(
                matches!(unit, [kind, _, 0x80..=0xff, ..] if kind >> 1 < FIRST_NON_SLICE),
            );
            if frames > 1 {
                break;
            }
            self.send(unit, size)?;
        }
        self.0.flush().map_err(error)?;
        self.0
            .take_frames(true)
            .first()
            .map(tile)
            .ok_or_else(|| damaged("its HEVC data holds no picture"))
    }

    fn send(&mut self, unit: &[u8], size: [usize; 2]) -> Result<()> {
        let [kind, _, body @ ..] = unit else { return Err(damaged("an HEVC unit is empty")) };
        let kind = kind >> 1 & 63;
        // The decoder allocates whatever the stream asks for, and the container's size is what was
        // admitted.
        let fits = |coded: [usize; 2]| coded[0] <= size[0] + 128 && coded[1] <= size[1] + 128;
        if kind == SEQUENCE_PARAMETERS && !coded_size(body).is_some_and(fits) {
            return Err(damaged("its HEVC data is for a larger picture than its header states"));
        }
        self.0.process_nal(kind, unit).map_err(error)
    }
}

/// The size in a sequence parameter set (ITU-T H.265, 7.3.2.2).
fn coded_size(body: &[u8]) -> Option<[usize; 2]> {
    let unescaped = (0..body.len()).filter(|&i| !body[..=i].ends_with(&[0, 0, 3])).map(|i| body[i]);
    let mut bits =
        unescaped.flat_map(|byte| (0..8).rev().map(move |bit| usize::from(byte >> bit & 1)));
    let mut read =
        |count: usize| (0..count).try_fold(0usize, |value, _| Some(value << 1 | bits.next()?));

    let sub_layers = read(8)? >> 1 & 7;
    read(96)?;
    if sub_layers > 0 {
        let present = read(16)?;
        for flags in (0..sub_layers).map(|layer| present >> (14 - 2 * layer)) {
            read(88 * (flags >> 1 & 1) + 8 * (flags & 1))?;
        }
    }
    let golomb = |read: &mut dyn FnMut(usize) -> Option<usize>| {
        let zeros = (0..32).find(|_| read(1) == Some(1))?;
        Some((1 << zeros) - 1 + read(zeros)?)
    };
    let _id = golomb(&mut read)?;
    let chroma_format = golomb(&mut read)?;
    read(usize::from(chroma_format == 3))?;
    Some([golomb(&mut read)?, golomb(&mut read)?])
}

fn tile(frame: &VideoFrame) -> Tile {
    let yuv = frame.to_yuv();
    let color = frame.color();
    let eight_bit = |samples| match samples {
        SampleBuf::U8(samples) => samples,
        SampleBuf::U16(samples) => {
            samples.iter().map(|&sample| narrow(sample, yuv.bit_depth.into())).collect()
        }
    };
    let count = if yuv.chroma.is_monochrome() { 1 } else { 3 };
    Tile {
        size: [yuv.width, yuv.height],
        halved: [yuv.chroma.sub_w() == 2, yuv.chroma.sub_h() == 2],
        planes: [yuv.y, yuv.cb, yuv.cr].into_iter().take(count).map(eight_bit).collect(),
        coding: Coding {
            primaries: color.primaries as u8,
            transfer: color.transfer as u8,
            matrix: color.matrix as u8,
            full_range: color.full_range,
        },
    }
}

fn error(error: DecodeError) -> Error {
    match error {
        DecodeError::Unsupported(_)
        | DecodeError::UnsupportedChroma(_)
        | DecodeError::UnsupportedBitDepth(_) => Error::unsupported(error.to_string()),
        other => damaged(other),
    }
}
