//! The image file directories that TIFF, EXIF and most camera raw files are made of, read in place.
//!
//! Decoders want a whole, valid TIFF. Raw files and their maker notes have marks of their own, and
//! EXIF is often partly broken, so here a field that cannot be read is merely absent.

use super::Orientation;

pub mod tag {
    pub const SUBFILE_TYPE: u16 = 254;
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS_PER_SAMPLE: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const FILL_ORDER: u16 = 266;
    pub const MAKE: u16 = 271;
    pub const STRIP_OFFSETS: u16 = 273;
    pub const ORIENTATION: u16 = 274;
    pub const SAMPLES_PER_PIXEL: u16 = 277;
    pub const STRIP_LENGTHS: u16 = 279;
    pub const PLANAR_CONFIGURATION: u16 = 284;
    pub const COLOR_MAP: u16 = 320;
    pub const TILE_OFFSETS: u16 = 324;
    pub const TILE_LENGTHS: u16 = 325;
    pub const SUB_DIRECTORIES: u16 = 330;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const JPEG_TABLES: u16 = 347;
    pub const JPEG_OFFSET: u16 = 513;
    pub const JPEG_LENGTH: u16 = 514;
    pub const SONY_RAW_TYPE: u16 = 0x7000;
    pub const EXIF_DIRECTORY: u16 = 0x8769;
    pub const ICC_PROFILE: u16 = 0x8773;
    pub const DATE_TIME_ORIGINAL: u16 = 0x9003;
    pub const OFFSET_TIME_ORIGINAL: u16 = 0x9011;
    pub const MAKER_NOTE: u16 = 0x927c;
    pub const DNG_VERSION: u16 = 0xc612;
}

const BIG_TIFF_VERSION: usize = 43;
/// Directories can point at each other in circles. A raw file has up to about ten.
const MAX_FAMILY: usize = 32;

/// The bytes that offsets count in, and how numbers are written there.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub bytes: &'a [u8],
    pub big_endian: bool,
    /// The bytes in an offset: four, or eight in BigTIFF.
    offset_width: usize,
}

impl<'a> Source<'a> {
    /// `order` starts with `II` or `MM`.
    pub fn new(bytes: &'a [u8], order: &[u8]) -> Option<Self> {
        let big_endian = match order.first_chunk()? {
            b"II" => false,
            b"MM" => true,
            _ => return None,
        };
        Some(Self { bytes, big_endian, offset_width: 4 })
    }

    pub fn slice(self, offset: usize, length: usize) -> Option<&'a [u8]> {
        self.bytes.get(offset..)?.get(..length)
    }

    pub fn directory(self, offset: usize) -> Option<Directory<'a>> {
        let count_width = if self.offset_width == 4 { 2 } else { 8 };
        let count = u16::try_from(self.number(offset, count_width)?).ok()?.into();
        let directory =
            Directory { source: self, offset, entries_start: offset + count_width, count };
        self.slice(directory.entries_start, count * directory.entry_width()).map(|_| directory)
    }

    /// Where a TIFF header gives the offset of the first directory.
    pub fn first_pointer(self) -> Field {
        Field { offset: self.offset_width, width: self.offset_width, count: 1 }
    }

    fn number(self, offset: usize, width: usize) -> Option<usize> {
        let digits = self.slice(offset, width)?.iter();
        let append = |value: usize, &digit: &u8| value << 8 | usize::from(digit);
        Some(if self.big_endian { digits.fold(0, append) } else { digits.rev().fold(0, append) })
    }
}

#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub source: Source<'a>,
    pub offset: usize,
    entries_start: usize,
    count: usize,
}

/// Where a field's values lie in the source.
#[derive(Clone, Copy)]
pub struct Field {
    pub offset: usize,
    /// The bytes in one value.
    pub width: usize,
    pub count: usize,
}

impl<'a> Directory<'a> {
    /// The directory that a TIFF header points at.
    pub fn first(bytes: &'a [u8]) -> Option<Self> {
        let mut source = Source::new(bytes, bytes)?;
        if source.number(2, 2)? == BIG_TIFF_VERSION {
            source.offset_width = 8;
        }
        let pointer = source.first_pointer();
        source.directory(source.number(pointer.offset, pointer.width)?)
    }

    /// The directory that a field points at.
    pub fn child(self, tag: u16) -> Option<Self> {
        self.source.directory(self.number(tag)?)
    }

    /// This directory, those that follow it and those below them.
    pub fn family(self) -> Vec<Self> {
        let mut family = vec![self];
        for index in 0..MAX_FAMILY {
            let Some(&member) = family.get(index) else { break };
            let offsets = member.numbers(tag::SUB_DIRECTORIES).chain(member.next_offset());
            let offsets = offsets.take(MAX_FAMILY - family.len());
            family.extend(offsets.filter_map(|offset| self.source.directory(offset)));
        }
        family
    }

    pub fn field(self, tag: u16) -> Option<Field> {
        let source = self.source;
        let entry = (0..self.count)
            .map(|index| self.entries_start + index * self.entry_width())
            // Of two entries with one tag, decoders take the last.
            .rfind(|&entry| source.number(entry, 2) == Some(tag.into()))?;
        let width = value_width(source.number(entry + 2, 2)?)?;
        let count = source.number(entry + 4, source.offset_width)?;
        let length = count.checked_mul(width)?;
        // Values that fit in the entry stand there, in place of their offset.
        let mut offset = entry + 4 + source.offset_width;
        if length > source.offset_width {
            offset = source.number(offset, source.offset_width)?;
        }
        source.slice(offset, length).map(|_| Field { offset, width, count })
    }

    pub fn numbers(self, tag: u16) -> impl Iterator<Item = usize> {
        self.field(tag).into_iter().flat_map(move |Field { offset, width, count }| {
            (0..count).filter_map(move |index| self.source.number(offset + index * width, width))
        })
    }

    pub fn number(self, tag: u16) -> Option<usize> {
        self.numbers(tag).next()
    }

    /// Whether a field has one of these values.
    pub fn has(self, tag: u16, values: &[usize]) -> bool {
        self.number(tag).is_some_and(|value| values.contains(&value))
    }

    /// The data whose offset and length two fields give.
    pub fn span(self, offset_tag: u16, length_tag: u16) -> Option<&'a [u8]> {
        self.source.slice(self.number(offset_tag)?, self.number(length_tag)?)
    }

    pub fn orientation(self) -> Orientation {
        self.number(tag::ORIENTATION).map(Orientation::from_tag).unwrap_or_default()
    }

    pub fn bytes(self, tag: u16) -> Option<&'a [u8]> {
        let field = self.field(tag)?;
        self.source.slice(field.offset, field.count * field.width)
    }

    pub fn text(self, tag: u16) -> Option<&'a str> {
        let text = self.bytes(tag)?.split(|&byte| byte == 0).next()?;
        str::from_utf8(text).ok().map(str::trim)
    }

    fn next_offset(self) -> Option<usize> {
        let end = self.entries_start + self.count * self.entry_width();
        self.source.number(end, self.source.offset_width).filter(|&offset| offset != 0)
    }

    /// A tag, a type, a count and an offset.
    fn entry_width(self) -> usize {
        2 + 2 + 2 * self.source.offset_width
    }
}

/// The bytes in one value of a TIFF type.
fn value_width(kind: usize) -> Option<usize> {
    match kind {
        1 | 2 | 6 | 7 => Some(1),
        3 | 8 => Some(2),
        4 | 9 | 11 | 13 => Some(4),
        5 | 10 | 12 | 16..=18 => Some(8),
        _ => None,
    }
}
