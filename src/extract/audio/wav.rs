//! Finds the samples of a WAV file as players do.
//!
//! A recorder writes its header before it knows the length, and not all of them go back to correct
//! it. So the file's own length counts for nothing, and that of its samples only if it is
//! plausible.

use crate::error::Result;
use crate::extract::sound::damaged;

/// The bytes before the first chunk.
const PREAMBLE: usize = 12;
/// Writers to a pipe claim about 2 or 4 GiB of samples. Nothing that short is missing so much.
const LEAST_PLACEHOLDER: usize = 1 << 28;

/// A file in two pieces: a header whose lengths are right, and the samples.
pub struct Mended<'a> {
    pub header: Vec<u8>,
    pub samples: &'a [u8],
}

pub fn mend(file: &[u8]) -> Result<Mended<'_>> {
    let cut_short = || damaged("it is cut short");
    let mut rest = file.get(PREAMBLE..).ok_or_else(cut_short)?;
    let mut kept = Vec::new();
    let mut long_length = None;
    loop {
        let (name, after) = rest.split_first_chunk::<4>().ok_or_else(cut_short)?;
        let (length, body) = after.split_first_chunk().ok_or_else(cut_short)?;
        let length = u32::from_le_bytes(*length) as usize;
        if name == b"data" {
            let samples = samples(body, long_length.unwrap_or(length)).ok_or_else(cut_short)?;
            return Ok(Mended { header: header(&kept, samples), samples });
        }
        let chunk = rest.split_off(..8 + length.next_multiple_of(2)).ok_or_else(cut_short)?;
        match name {
            b"fmt " | b"fact" => kept.extend_from_slice(chunk),
            // RF64 gives the lengths of the file and of its samples here, in 64 bits.
            b"ds64" => {
                let field = body.get(8..).and_then(<[u8]>::first_chunk);
                long_length = field.map(|&length| u64::from_le_bytes(length) as usize);
            }
            _ => {}
        }
    }
}

fn samples(rest: &[u8], declared: usize) -> Option<&[u8]> {
    let is_placeholder = declared == 0 || declared >= LEAST_PLACEHOLDER.max(rest.len());
    if is_placeholder { Some(rest) } else { rest.get(..declared) }
}

fn header(chunks: &[u8], samples: &[u8]) -> Vec<u8> {
    let field = |length: usize| u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes();
    let body = [b"WAVE", chunks, b"data", &field(samples.len())].concat();
    let file_length = (body.len() + samples.len()).next_multiple_of(2);
    [b"RIFF".as_slice(), &field(file_length), &body].concat()
}
