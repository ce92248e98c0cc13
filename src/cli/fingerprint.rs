//! What `add` records in an item's metadata, to tell later whether its file has changed and where
//! it came from. It holds hashes, and no path.

use std::fmt;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

/// The name of the metadata field.
pub const FINGERPRINT: &str = "fingerprint";

/// The first bytes of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShortHash<const BYTES: usize>([u8; BYTES]);

pub type ContentHash = ShortHash<12>;
/// Changes whenever a file is written, so that a file with the same stamp need not be read. For a
/// download it stands for the URL.
pub type Stamp = ShortHash<6>;

/// The folder or manifest that an item came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// Of its real path.
    place: ShortHash<6>,
    /// Outlasts a renaming. Not every file system can give one.
    identity: Option<ShortHash<6>>,
    /// How much of the id is the `--prefix`.
    pub prefix_bytes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    pub hash: ContentHash,
    pub stamp: Stamp,
    /// Version 0.1 did not record it.
    pub origin: Option<Origin>,
    /// For a download, its `ETag` or `Last-Modified`.
    pub validator: Option<String>,
}

impl<const BYTES: usize> ShortHash<BYTES> {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// Reads the start of a hash in hexadecimal.
    pub fn parse(text: &str) -> Option<Self> {
        let number = u128::from_str_radix(text.get(..2 * BYTES)?, 16).ok()?;
        number.to_be_bytes().last_chunk().copied().map(Self)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<const BYTES: usize> fmt::Display for ShortHash<BYTES> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(out, "{byte:02x}"))
    }
}

impl<const BYTES: usize> Serialize for ShortHash<BYTES> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const BYTES: usize> Deserialize<'de> for ShortHash<BYTES> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("not a hash"))
    }
}

impl Stamp {
    pub fn of_file(status: &Metadata) -> Self {
        let modified = status.modified().unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH);
        let modified = modified.unwrap_or_else(|before| before.duration());
        let facts: [&[u8]; 4] = [
            &status.len().to_le_bytes(),
            &modified.as_nanos().to_le_bytes(),
            // Programs can set the time of modification back, but not this one.
            &status.ctime().to_le_bytes(),
            &status.ctime_nsec().to_le_bytes(),
        ];
        Self::of(&facts.concat())
    }
}

impl Origin {
    pub fn of_folder(real_path: &Path, prefix: &str) -> io::Result<Self> {
        let status = real_path.metadata()?;
        // An inode's number is used again, but not with the same time of birth.
        let born = status.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let identity = born.filter(|born| !born.is_zero()).map(|born| {
            let facts = format!("{} {} {}", status.dev(), status.ino(), born.as_nanos());
            ShortHash::of(facts.as_bytes())
        });
        Ok(Self { identity, ..Self::of_path(real_path, prefix) })
    }

    /// A manifest is saved anew each time, so only its path says that it is the same one.
    pub fn of_path(real_path: &Path, prefix: &str) -> Self {
        let place = ShortHash::of(real_path.as_os_str().as_encoded_bytes());
        Self { place, identity: None, prefix_bytes: prefix.len() }
    }

    /// Whether it is the same folder, perhaps under another name.
    pub fn is_same_folder(&self, other: &Self) -> bool {
        self.place == other.place || (self.identity.is_some() && self.identity == other.identity)
    }

    /// Whether an item that records `self` need not be told of `other`.
    pub fn is_current(&self, other: &Self) -> bool {
        self.place == other.place && self.prefix_bytes == other.prefix_bytes
    }

    fn parse<'a>(parts: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self {
            place: ShortHash::parse(parts.next()?)?,
            identity: ShortHash::parse(parts.next()?),
            prefix_bytes: parts.next()?.parse().ok()?,
        })
    }
}

impl Fingerprint {
    const PARTS: usize = 6;

    pub fn to_json(&self) -> Box<RawValue> {
        to_raw_value(&self.to_string()).expect("any text is a JSON string")
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.splitn(Self::PARTS, '-');
        Some(Self {
            hash: ShortHash::parse(parts.next()?)?,
            stamp: ShortHash::parse(parts.next()?)?,
            origin: Origin::parse(&mut parts),
            validator: parts.next().map(str::to_owned),
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.hash, self.stamp)?;
        let Some(Origin { place, identity, prefix_bytes }) = self.origin else { return Ok(()) };
        let identity = identity.map(|identity| identity.to_string()).unwrap_or_default();
        write!(out, "-{place}-{identity}-{prefix_bytes}")?;
        self.validator.iter().try_for_each(|validator| write!(out, "-{validator}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_back() {
        let first = "00112233445566778899aabb-0123456789ab";
        for rest in ["", "-ffeeddccbbaa--0", "-ffeeddccbbaa-00000000000f-12-W/\"a-b\""] {
            let text = format!("{first}{rest}");
            assert_eq!(Fingerprint::parse(&text).unwrap().to_string(), text);
        }
        assert_eq!(Fingerprint::parse("a user's own text"), None);
    }
}
