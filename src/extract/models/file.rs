//! A model's file, mapped so that reading it takes no memory of our own.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;
use sha2::{Digest, Sha256};

use super::published::PublishedFile;

pub struct ModelFile {
    pub bytes: Mmap,
    /// As in `sha256:ae1e…`.
    pub hash: String,
}

impl ModelFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: the map lasts only while the model loads, and a finished download is replaced
        // by renaming, never written to.
        let bytes = unsafe { Mmap::map(&File::open(path)?)? };
        let digest = Sha256::digest(&bytes);
        let digits: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { bytes, hash: format!("sha256:{digits}") })
    }

    /// The file at `path`, if it is there and is the published one.
    pub fn checked(path: &Path, published: &PublishedFile) -> Option<Self> {
        Self::open(path).ok().filter(|file| file.hash == published.hash)
    }
}
