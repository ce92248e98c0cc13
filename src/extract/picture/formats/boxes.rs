//! The nested boxes that HEIC, AVIF and CR3 files are made of (ISO/IEC 14496-12).

use crate::error::Result;
use crate::extract::picture::errors::cut_short;

pub type Name = [u8; 4];

/// A cursor over big-endian fields.
#[derive(Clone, Copy, Default)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }

    pub fn number(&mut self, bytes: usize) -> Result<usize> {
        Ok(self.bytes(bytes)?.iter().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    /// A number of four bytes if `wide`, else two.
    #[cfg(any(feature = "avif", feature = "heic"))]
    pub fn id(&mut self, wide: bool) -> Result<usize> {
        self.number(if wide { 4 } else { 2 })
    }

    pub fn name(&mut self) -> Result<Name> {
        self.bytes(4).map(|name| [name[0], name[1], name[2], name[3]])
    }

    /// The version and flags that start a "full" box.
    #[cfg(any(feature = "avif", feature = "heic"))]
    pub fn version(&mut self) -> Result<(usize, usize)> {
        Ok((self.number(1)?, self.number(3)?))
    }

    pub fn skip(mut self, length: usize) -> Result<Self> {
        self.bytes(length).map(|_| self)
    }

    /// The boxes in these bytes. They end at the first one that does not fit, since phones append
    /// data of their own.
    pub fn boxes(mut self) -> impl Iterator<Item = (Name, Fields<'a>)> {
        std::iter::from_fn(move || {
            let length = self.number(4).ok()?;
            let name = self.name().ok()?;
            let length = match length {
                0 => self.0.len(),
                1 => self.number(8).ok()?.checked_sub(16)?,
                _ => length.checked_sub(8)?,
            };
            Some((name, Fields(self.bytes(length).ok()?)))
        })
    }

    /// The first box down a path of names.
    pub fn find(self, path: &[&Name]) -> Option<Self> {
        path.iter().try_fold(self, |parent, &wanted| {
            Some(parent.boxes().find(|(name, _)| name == wanted)?.1)
        })
    }
}
