//! A progressive JPEG at an eighth of its size, from its DC scans alone (ITU-T T.81, G.1.2.1).
//!
//! A full decoder holds every coefficient until the last scan: 1.2 GB for 200 megapixels. The mean
//! of each 8×8 block is coded in scans of its own, so the others can be skipped unread.

use super::segments::{self, Frame};
use crate::error::Result;
use crate::extract::picture::errors::{cut_short, damaged};

/// One scan for each of 4 components and 14 bit planes.
const MAX_SCANS: usize = 56;

/// The mean of every block, with the components interleaved as they are stored.
pub fn decode(mut rest: &[u8], frame: &Frame) -> Result<Vec<u8>> {
    let mut decoder = Decoder::new(frame);
    loop {
        let read = match segments::next(&mut rest)? {
            (segments::END, _) => return decoder.means().ok_or_else(cut_short),
            (segments::HUFFMAN_TABLES, body) => decoder.read_huffman_tables(body),
            (segments::QUANTIZATION_TABLES, body) => decoder.read_quantization_tables(body),
            (segments::RESTART_INTERVAL, body) => body
                .first_chunk()
                .map(|&interval| decoder.restart_interval = u16::from_be_bytes(interval).into()),
            (segments::SCAN, header) => decoder.read_scan(header, rest),
            _ => Some(()),
        };
        read.ok_or_else(|| damaged("a scan or one of its tables is invalid or truncated"))?;
    }
}

struct Plane {
    stride: usize,
    coefficients: Vec<i16>,
    /// The quantisation step, known from the first scan on.
    step: Option<i32>,
}

struct Decoder<'a> {
    frame: &'a Frame,
    planes: Vec<Plane>,
    tables: [Option<Huffman<'a>>; 4],
    steps: [i32; 4],
    restart_interval: usize,
    scans: usize,
}

impl<'a> Decoder<'a> {
    fn new(frame: &'a Frame) -> Self {
        let [across, down] = frame.units();
        let plane = |[h, v]: [usize; 2]| Plane {
            stride: across * h,
            coefficients: vec![0; across * h * down * v],
            step: None,
        };
        let planes = frame.components.iter().map(|component| plane(component.sampling)).collect();
        Self { frame, planes, tables: [None; 4], steps: [0; 4], restart_interval: 0, scans: 0 }
    }

    fn read_huffman_tables(&mut self, mut body: &'a [u8]) -> Option<()> {
        while let Some(slot) = body.split_off_first() {
            let counts = body.split_off(..16)?;
            let symbols =
                body.split_off(..counts.iter().map(|&count| usize::from(count)).sum::<usize>())?;
            // AC tables have slots from 16 up.
            if let Some(table) = self.tables.get_mut(usize::from(*slot)) {
                *table = Some(Huffman { counts, symbols });
            }
        }
        Some(())
    }

    fn read_quantization_tables(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(slot) = body.split_off_first() {
            let bytes = if slot >> 4 == 0 { 1 } else { 2 };
            let first = &body.split_off(..64 * bytes)?[..bytes];
            *self.steps.get_mut(usize::from(slot & 15))? =
                first.iter().fold(0, |step, &b| step << 8 | i32::from(b));
        }
        Some(())
    }

    fn read_scan(&mut self, header: &[u8], data: &[u8]) -> Option<()> {
        let (members, &[first_coefficient, _, approximation]) =
            header.get(1..)?.split_last_chunk()?;
        if first_coefficient != 0 {
            return Some(());
        }
        self.scans += 1;
        let members = members.as_chunks().0;
        let refines = approximation >> 4 != 0;
        let shift = approximation & 15;
        if self.scans > MAX_SCANS || !(1..=4).contains(&members.len()) {
            return None;
        }

        let mut units = self.frame.units();
        let mut parts = Vec::new();
        for &[id, tables] in members {
            let index = self.frame.components.iter().position(|component| component.id == id)?;
            let component = &self.frame.components[index];
            self.planes[index].step.get_or_insert(self.steps[component.quantization_table]);
            let mut sampling = component.sampling;
            // A scan of one component runs over its own blocks, with no padding to whole units.
            if members.len() == 1 {
                let finest = self.frame.finest_sampling();
                units = [0, 1].map(|axis| {
                    (self.frame.size[axis] * sampling[axis]).div_ceil(8 * finest[axis])
                });
                sampling = [1, 1];
            }
            parts.push((index, sampling, *self.tables.get(usize::from(tables >> 4))?));
        }

        let mut bits = Bits { data, byte: 0, left: 0 };
        let mut predictions = [0i16; 4];
        for unit in 0..units[0] * units[1] {
            if unit > 0 && self.restart_interval > 0 && unit % self.restart_interval == 0 {
                bits.restart()?;
                predictions = [0; 4];
            }
            let x = unit % units[0];
            let y = unit / units[0];
            for (&(index, [h, v], table), prediction) in parts.iter().zip(&mut predictions) {
                let plane = &mut self.planes[index];
                for row in y * v..(y + 1) * v {
                    for coefficient in &mut plane.coefficients[row * plane.stride + x * h..][..h] {
                        if refines {
                            *coefficient |= (bits.next()? as i16) << shift;
                        } else {
                            *prediction = prediction.wrapping_add(table?.difference(&mut bits)?);
                            *coefficient = *prediction << shift;
                        }
                    }
                }
            }
        }
        Some(())
    }

    fn means(&self) -> Option<Vec<u8>> {
        let [width, height] = self.frame.size.map(|side| side.div_ceil(8));
        let finest = self.frame.finest_sampling();
        let channels = self.planes.len();
        let mut pixels = vec![0; width * height * channels];
        for (channel, (plane, component)) in
            self.planes.iter().zip(&self.frame.components).enumerate()
        {
            let step = plane.step?;
            let [h, v] = component.sampling;
            let columns: Vec<usize> = (0..width).map(|x| x * h / finest[0]).collect();
            for (y, row) in pixels.chunks_exact_mut(width * channels).enumerate() {
                let coefficients = &plane.coefficients[y * v / finest[1] * plane.stride..];
                for (pixel, &x) in row.chunks_exact_mut(channels).zip(&columns) {
                    pixel[channel] =
                        (((i32::from(coefficients[x]) * step + 4) >> 3) + 128).clamp(0, 255) as u8;
                }
            }
        }
        Some(pixels)
    }
}

/// A canonical code: how many symbols have each length from 1 to 16, and those symbols in order.
#[derive(Clone, Copy)]
struct Huffman<'a> {
    counts: &'a [u8],
    symbols: &'a [u8],
}

impl Huffman<'_> {
    /// A difference is a coded bit count, then that many bits, of which a leading zero means
    /// negative.
    fn difference(self, bits: &mut Bits) -> Option<i16> {
        let length = self.symbol(bits).filter(|&length| length < 16)?;
        let value = (0..length).try_fold(0, |value, _| Some(value << 1 | bits.next()?))? as i32;
        Some(if value < (1 << length) / 2 { value + 1 - (1 << length) } else { value } as i16)
    }

    fn symbol(self, bits: &mut Bits) -> Option<u8> {
        let mut rank = 0;
        let mut shorter = 0;
        for count in self.counts.iter().map(|&count| usize::from(count)) {
            rank = rank << 1 | bits.next()?;
            if rank < count {
                return Some(self.symbols[shorter + rank]);
            }
            rank -= count;
            shorter += count;
        }
        None
    }
}

/// The bits of a scan, up to the next marker.
struct Bits<'a> {
    data: &'a [u8],
    byte: u8,
    left: u8,
}

impl Bits<'_> {
    fn next(&mut self) -> Option<usize> {
        if self.left == 0 {
            (self.byte, self.data) = match self.data {
                [0xff, 0, rest @ ..] => (0xff, rest),
                [] | [0xff, ..] => return None,
                [byte, rest @ ..] => (*byte, rest),
            };
            self.left = 8;
        }
        self.left -= 1;
        Some(usize::from(self.byte >> self.left & 1))
    }

    fn restart(&mut self) -> Option<()> {
        let marker = self
            .data
            .windows(2)
            .position(|pair| pair[0] == 0xff && !matches!(pair[1], 0 | 0xff))?;
        let is_restart = matches!(self.data[marker + 1], 0xd0..=0xd7);
        self.data = &self.data[marker + 2..];
        self.left = 0;
        is_restart.then_some(())
    }
}
