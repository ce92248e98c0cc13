//! The packed form of a list of strings: their count, a hash of each, the end of each, then their
//! bytes.

use crate::error::{Error, Result};

/// The most bytes in all the strings of one descriptor.
pub const MAX_BYTES: usize = 1 << 20;

/// Part of the data format. It only spares comparisons of bytes, so a collision changes no
/// distance.
pub fn hash(string: &str) -> u32 {
    crc32fast::hash(string.as_bytes())
}

/// Appends the packed strings to `words`. An error is at `field`.
pub fn pack(strings: &[&str], field: &str, words: &mut Vec<u32>) -> Result<()> {
    let size: usize = strings.iter().map(|string| string.len()).sum();
    if size > MAX_BYTES {
        let message =
            format!("the strings of a {field} may have {MAX_BYTES} bytes in all, not {size}");
        return Err(Error::too_large(message).at(field));
    }
    words.push(strings.len() as u32);
    words.extend(strings.iter().map(|string| hash(string)));
    words.extend(strings.iter().scan(0, |end, string| {
        *end += string.len() as u32;
        Some(*end)
    }));
    let start = words.len();
    words.resize(start + size.div_ceil(4), 0);
    bytemuck::cast_slice_mut(&mut words[start..])[..size]
        .copy_from_slice(strings.concat().as_bytes());
    Ok(())
}

#[derive(Clone, Copy, Default)]
pub struct PackedStrings<'a> {
    pub hashes: &'a [u32],
    ends: &'a [u32],
    bytes: &'a [u8],
}

impl<'a> PackedStrings<'a> {
    /// Words that are cut short give an empty list.
    pub fn new(words: &'a [u32]) -> Self {
        let parts = || {
            let (&count, rest) = words.split_first()?;
            let (hashes, rest) = rest.split_at_checked(count as usize)?;
            let (ends, rest) = rest.split_at_checked(count as usize)?;
            Some(Self { hashes, ends, bytes: bytemuck::cast_slice(rest) })
        };
        parts().unwrap_or_default()
    }

    pub fn count(self) -> usize {
        self.hashes.len()
    }

    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.bytes.get(start as usize..self.ends[index] as usize)
    }

    pub fn unpack(self) -> Option<Vec<String>> {
        (0..self.count()).map(|index| String::from_utf8(self.get(index)?.to_vec()).ok()).collect()
    }
}
