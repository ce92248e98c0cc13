//! The outline of a JPEG file: its marked segments and its frame header (ITU-T T.81, annex B).

use crate::error::{Error, Result};
use crate::extract::picture::errors::{cut_short, damaged};

pub const HUFFMAN_TABLES: u8 = 0xc4;
pub const END: u8 = 0xd9;
pub const SCAN: u8 = 0xda;
pub const QUANTIZATION_TABLES: u8 = 0xdb;
pub const RESTART_INTERVAL: u8 = 0xdd;

/// Takes the next segment's marker and body off `rest`, skipping coded data and stray bytes before
/// it.
pub fn next<'a>(rest: &mut &'a [u8]) -> Result<(u8, &'a [u8])> {
    let starts_segment =
        |pair: &[u8]| pair[0] == 0xff && !matches!(pair[1], 0 | 1 | 0xd0..=0xd8 | 0xff);
    let start = rest.windows(2).position(starts_segment).ok_or_else(cut_short)?;
    let marker = rest[start + 1];
    let after = &rest[start + 2..];
    if marker == END {
        return Ok((END, &[]));
    }
    let length = u16::from_be_bytes(*after.first_chunk().ok_or_else(cut_short)?).max(2);
    let (segment, after) = after.split_at_checked(length.into()).ok_or_else(cut_short)?;
    *rest = after;
    Ok((marker, &segment[2..]))
}

pub fn has_end(mut rest: &[u8]) -> bool {
    std::iter::from_fn(|| next(&mut rest).ok()).any(|(marker, _)| marker == END)
}

pub struct Component {
    pub id: u8,
    /// Blocks across and down in one unit of an interleaved scan.
    pub sampling: [usize; 2],
    pub quantization_table: usize,
}

pub struct Frame {
    pub size: [usize; 2],
    pub progressive: bool,
    pub components: Vec<Component>,
}

impl Frame {
    /// Reads the frame header, and names the kinds of JPEG that browsers do not show either.
    pub fn find(mut rest: &[u8]) -> Result<Self> {
        let refuse = |kind: &str| Err(Error::unsupported(format!("{kind} JPEG is not supported")));
        loop {
            match next(&mut rest)? {
                (0xc0..=0xc2, [bits, ..]) if *bits != 8 => return refuse(&format!("{bits}-bit")),
                (marker @ 0xc0..=0xc2, header) => {
                    return Self::parse(header, marker == 0xc2)
                        .ok_or_else(|| damaged("its frame header is invalid"));
                }
                (0xc3 | 0xf7, _) => return refuse("lossless"),
                (0xc5..=0xc7, _) => return refuse("hierarchical"),
                (0xc9..=0xcf, _) => return refuse("arithmetic-coded"),
                (SCAN | END, _) => return Err(damaged("it has no frame header")),
                _ => {}
            }
        }
    }

    fn parse(header: &[u8], progressive: bool) -> Option<Self> {
        let (&[_, h0, h1, w0, w1, count], components) = header.split_first_chunk()?;
        let component = |&[id, sampling, table]: &[u8; 3]| {
            let sampling = [sampling >> 4, sampling & 15].map(usize::from);
            let valid = table < 4 && sampling.iter().all(|blocks| (1..=4).contains(blocks));
            valid.then_some(Component { id, sampling, quantization_table: table.into() })
        };
        let components = components
            .as_chunks()
            .0
            .get(..count.into())?
            .iter()
            .map(component)
            .collect::<Option<_>>()?;
        let size = [[w0, w1], [h0, h1]].map(|length| u16::from_be_bytes(length).into());
        Some(Self { size, progressive, components })
    }

    /// The blocks across and down that the finest component has in one unit.
    pub fn finest_sampling(&self) -> [usize; 2] {
        [0, 1].map(|axis| {
            self.components.iter().map(|component| component.sampling[axis]).max().unwrap_or(1)
        })
    }

    /// The units across and down in an interleaved scan.
    pub fn units(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(8 * self.finest_sampling()[axis]))
    }

    /// The 8×8 blocks of all components.
    pub fn blocks(&self) -> usize {
        let per_unit: usize = self.components.iter().map(|c| c.sampling[0] * c.sampling[1]).sum();
        self.units()[0] * self.units()[1] * per_unit
    }
}
