//! The image file directories that TIFF, EXIF and most camera raw files are made of, read in place.
//!
//! Decoders want a whole, valid TIFF. Raw files and their maker notes have marks of their own, and
//! EXIF is often partly broken, so here a field that cannot be read is merely absent.

pub mod tag {
    pub const PHOTOMETRIC: u16 = 262;
    pub const DATE_TIME_ORIGINAL: u16 = 0x9003;
    pub const EXIF_DIRECTORY: u16 = 0x8769;
    pub const OFFSET_TIME_ORIGINAL: u16 = 0x9011;
}

const BIG_TIFF_VERSION: usize = 43;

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
        let count = self.number(offset, count_width)?;
        let directory = Directory { source: self, entries_start: offset + count_width, count };
        self.slice(directory.entries_start, count.checked_mul(directory.entry_width())?)?;
        Some(directory)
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
        source.directory(source.number(source.offset_width, source.offset_width)?)
    }

    /// The directory that a field points at.
    pub fn child(self, tag: u16) -> Option<Self> {
        self.source.directory(self.number(tag)?)
    }

    pub fn field(self, tag: u16) -> Option<Field> {
        let source = self.source;
        let entry = (0..self.count)
            .map(|index| self.entries_start + index * self.entry_width())
            .find(|&entry| source.number(entry, 2) == Some(tag.into()))?;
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

    pub fn bytes(self, tag: u16) -> Option<&'a [u8]> {
        let field = self.field(tag)?;
        self.source.slice(field.offset, field.count * field.width)
    }

    pub fn text(self, tag: u16) -> Option<&'a str> {
        let text = self.bytes(tag)?.split(|&byte| byte == 0).next()?;
        str::from_utf8(text).ok().map(str::trim)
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
