//! A TIFF file as the `tiff` crate can read it, without a copy.
//!
//! The crate starts at the first page, refuses palettes and ignores the order of bits. So it is
//! shown a file that starts at the wanted page, calls a palette's indices grey, and has its bits in
//! the usual order.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use crate::extract::picture::ifd::{Directory, Field, tag};

const GREY: usize = 1;
pub const PALETTE: usize = 3;

pub struct View<'a> {
    file: Cursor<&'a [u8]>,
    patches: Vec<Patch>,
    /// Set this once the tags are read, since only the pixels' bytes are in another order.
    pub reverses_bits: bool,
}

struct Patch {
    offset: usize,
    byte: u8,
}

impl<'a> View<'a> {
    pub fn of(page: Directory<'a>) -> Self {
        let file = Cursor::new(page.source.bytes);
        let mut view = Self { file, patches: Vec::new(), reverses_bits: false };
        let big_endian = page.source.big_endian;
        view.replace(page.source.first_pointer(), page.offset, big_endian);
        if page.has(tag::PHOTOMETRIC, &[PALETTE])
            && let Some(field) = page.field(tag::PHOTOMETRIC)
        {
            view.replace(field, GREY, big_endian);
        }
        view
    }

    fn replace(&mut self, field: Field, value: usize, big_endian: bool) {
        for (place, byte) in value.to_le_bytes().into_iter().take(field.width).enumerate() {
            let within = if big_endian { field.width - 1 - place } else { place };
            self.patches.push(Patch { offset: field.offset + within, byte });
        }
    }
}

impl Read for View<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.file.position() as usize;
        let length = self.file.read(buffer)?;
        let read = &mut buffer[..length];
        for patch in &self.patches {
            if let Some(byte) = patch.offset.checked_sub(start).and_then(|at| read.get_mut(at)) {
                *byte = patch.byte;
            }
        }
        if self.reverses_bits {
            read.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(length)
    }
}

impl Seek for View<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
