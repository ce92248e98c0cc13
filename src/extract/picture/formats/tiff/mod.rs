//! The first page of a TIFF, read one strip or one row of tiles at a time.

mod samples;
mod view;

use tiff::decoder::{ChunkType, Limits};
use tiff::{ColorType, TiffError};

use self::samples::{Palette, Samples, eight_bit};
use self::view::{PALETTE, View};
use super::decoder::Decoder;
use super::image_crate::size_of_u32;
use super::jpeg;
use super::ycbcr::Matrix;
use crate::error::{Error, Result};
use crate::extract::picture::canvas::{Canvas, Layout, Presentation};
use crate::extract::picture::color::Model;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::header::{Description, time_taken};
use crate::extract::picture::ifd::{Directory, tag};
use crate::extract::picture::{Picture, limits};

type Reader<'a> = tiff::decoder::Decoder<View<'a>>;

const JPEG_COMPRESSION: usize = 7;
const SEPARATE_PLANES: usize = 2;
const LOWEST_BIT_FIRST: usize = 2;
/// JPEG pads a picture to whole units of up to this many pixels.
const JPEG_PADDING: usize = 16;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let page = Directory::first(bytes).ok_or_else(cut_short)?;
    let mut reader = Reader::new(View::of(page)).map_err(error)?;
    let size = size_of_u32(reader.dimensions().map_err(error)?);
    Ok(Description { size: page.orientation().size(size), taken: time_taken(bytes) })
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    decode_page(Directory::first(bytes).ok_or_else(cut_short)?, sides)
}

pub fn decode_page(page: Directory, sides: &[usize]) -> Result<Vec<Picture>> {
    let mut reader = Reader::new(View::of(page)).map_err(error)?;
    let size = size_of_u32(reader.dimensions().map_err(error)?);
    limits::check(size)?;
    let color = reader.colortype().map_err(error)?;
    let samples = Samples::new(page, color)?;
    let is_indexed = page.has(tag::PHOTOMETRIC, &[PALETTE]);
    let palette = is_indexed.then(|| Palette::new(page, samples.bits)).transpose()?;
    let planes =
        if page.has(tag::PLANAR_CONFIGURATION, &[SEPARATE_PLANES]) { samples.per_pixel } else { 1 };
    let grid = Grid { size, chunk: size_of_u32(reader.chunk_dimensions()), planes, samples };
    if page.has(tag::COMPRESSION, &[JPEG_COMPRESSION]) {
        check_jpeg_chunks(page, reader.get_chunk_type(), grid.chunk)?;
    } else {
        reader.inner().reverses_bits = page.has(tag::FILL_ORDER, &[LOWEST_BIT_FIRST]);
    }

    let stored = page.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1).max(samples.per_pixel);
    let need = grid.band_bytes(stored)? + page.source.bytes.len();
    let _held = limits::admit(size, sides, |_| need)?;
    let mut allowed = Limits::default();
    allowed.decoding_buffer_size = need;
    allowed.intermediate_buffer_size = need;
    let mut reader = reader.with_limits(allowed);

    let shown =
        if is_indexed { Layout { model: Model::Rgb, ..samples.layout } } else { samples.layout };
    let mut canvas = Canvas::new(size, shown, sides);
    grid.read_rows(&mut reader, |row| {
        if matches!(color, ColorType::YCbCr(_)) {
            Matrix::JPEG.convert(row);
        }
        match &palette {
            Some(palette) => canvas.push(&palette.look_up(row, samples.layout.channels())),
            None => canvas.push(row),
        }
    })?;
    let profile = page.bytes(tag::ICC_PROFILE).into();
    Ok(canvas.finish(Presentation { profile, orientation: page.orientation() }))
}

/// How a page is cut into chunks, which are strips or tiles. A row of chunks is a band.
struct Grid {
    size: [usize; 2],
    chunk: [usize; 2],
    planes: usize,
    samples: Samples,
}

struct Chunk {
    plane: usize,
    left: usize,
    width: usize,
    samples: Vec<u8>,
}

impl Grid {
    /// The chunks across and down.
    fn count(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.chunk[axis]))
    }

    /// A band in eight bits, and one chunk as it is stored.
    fn band_bytes(&self, samples_per_pixel: usize) -> Result<usize> {
        // A strip may be declared taller than the picture.
        let chunk_pixels = limits::check([self.chunk[0], self.chunk[1].min(self.size[1])])?;
        Ok(chunk_pixels * samples_per_pixel * (self.count()[0] + self.samples.bits.div_ceil(8)))
    }

    fn read_rows(&self, reader: &mut Reader, mut take: impl FnMut(&mut [u8])) -> Result<()> {
        let mut row = vec![0; self.size[0] * self.samples.layout.channels()];
        for band in 0..self.count()[1] {
            let chunks = self.read_band(reader, band)?;
            for y in 0..self.chunk[1].min(self.size[1] - band * self.chunk[1]) {
                chunks.iter().for_each(|chunk| self.copy_row(chunk, y, &mut row));
                take(&mut row);
            }
        }
        Ok(())
    }

    fn read_band(&self, reader: &mut Reader, band: usize) -> Result<Vec<Chunk>> {
        let [across, down] = self.count();
        let mut chunks = Vec::new();
        for plane in 0..self.planes {
            for column in 0..across {
                let index = (plane * down + band) * across + column;
                let stored = reader.read_chunk(index as u32).map_err(error)?;
                let left = column * self.chunk[0];
                let width = self.chunk[0].min(self.size[0] - left);
                let samples = eight_bit(stored, self.samples.bits, width * self.step())?;
                chunks.push(Chunk { plane, left, width, samples });
            }
        }
        Ok(chunks)
    }

    fn copy_row(&self, chunk: &Chunk, y: usize, row: &mut [u8]) {
        let channels = self.samples.layout.channels();
        let step = self.step();
        let source = &chunk.samples[y * chunk.width * step..][..chunk.width * step];
        let target = &mut row[chunk.left * channels..][..chunk.width * channels];
        if step == channels && chunk.plane == 0 {
            target.copy_from_slice(source);
            return;
        }
        for (pixel, samples) in target.chunks_exact_mut(channels).zip(source.chunks_exact(step)) {
            for (value, sample) in pixel.iter_mut().skip(chunk.plane).zip(samples) {
                *value = *sample;
            }
        }
    }

    /// The samples that a chunk holds for each pixel.
    fn step(&self) -> usize {
        self.samples.per_pixel / self.planes
    }
}

/// The `tiff` crate decodes embedded JPEG leniently, and at whatever size it declares.
fn check_jpeg_chunks(page: Directory, kind: ChunkType, size: [usize; 2]) -> Result<()> {
    let [offsets, lengths] = match kind {
        ChunkType::Strip => [tag::STRIP_OFFSETS, tag::STRIP_LENGTHS],
        ChunkType::Tile => [tag::TILE_OFFSETS, tag::TILE_LENGTHS],
    };
    for (offset, length) in page.numbers(offsets).zip(page.numbers(lengths)) {
        let chunk = page.source.slice(offset, length).ok_or_else(cut_short)?;
        let declared = jpeg::Frame::find(chunk)?.size;
        if (0..2).any(|axis| declared[axis] > size[axis] + JPEG_PADDING) {
            return Err(damaged("its JPEG data is for a larger picture than its header states"));
        }
    }
    Ok(())
}

fn error(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedError(error) => Error::unsupported(error.to_string()),
        TiffError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            cut_short()
        }
        TiffError::LimitsExceeded => damaged("a part of it is larger than its header allows"),
        other => damaged(other),
    }
}
