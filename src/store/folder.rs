//! A collection's snapshot folder: immutable, checksummed files, and one manifest that is replaced
//! atomically.
//!
//! A file is its payload, a CRC-32 for each 4 MiB of that, the payload's length, and a magic
//! string.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::memory::aligned_copy;

const MAGIC: &[u8; 8] = b"lookalk\n";
const CHUNK: usize = 4 << 20;
/// Smaller payloads stay on the heap until a snapshot needs them.
const SPILL: usize = 2 << 20;
const MANIFEST: &str = "manifest";

pub struct Folder {
    path: PathBuf,
    /// The files that something in memory still uses.
    used: Mutex<Vec<Weak<str>>>,
    /// The files that the manifest on disk names.
    kept: Mutex<HashSet<String>>,
}

/// A payload, starting on a cache line, and the name of the file that holds it or will.
pub struct Blob {
    pub name: Arc<str>,
    pub bytes: Bytes,
    /// Whether the bytes are those of a file, which the kernel can evict.
    pub is_mapped: bool,
    written: AtomicBool,
    synced: AtomicBool,
}

/// Writes a payload. It may be called twice.
pub type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, used: Mutex::default(), kept: Mutex::default() }
    }

    /// Makes a blob of about `size` bytes. Large ones are mapped from a file, so the kernel can
    /// evict them.
    pub fn create(&self, extension: &str, size: usize, fill: Fill) -> io::Result<Blob> {
        if size < SPILL {
            return self.create_in_memory(extension, fill);
        }
        let name = self.claim(&format!("{}.{extension}", uuid::Uuid::new_v4().simple()));
        let (file, len) = self.write(&name, fill)?;
        Ok(Blob {
            name,
            bytes: map(&file)?.slice(..len),
            is_mapped: true,
            written: true.into(),
            synced: false.into(),
        })
    }

    pub fn create_in_memory(&self, extension: &str, fill: Fill) -> io::Result<Blob> {
        let mut bytes = vec![];
        fill(&mut bytes)?;
        let name = self.claim(&format!("{}.{extension}", uuid::Uuid::new_v4().simple()));
        Ok(Blob {
            name,
            bytes: aligned_copy(&bytes),
            is_mapped: false,
            written: false.into(),
            synced: false.into(),
        })
    }

    /// Maps a file that the manifest names, after checking all of it.
    pub fn open(&self, name: &str) -> io::Result<Blob> {
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, format!("{name} is damaged"));
        let bytes = map(&File::open(self.path.join(name))?)?;
        let len = verify(&bytes).ok_or_else(damaged)?;
        self.kept.lock().insert(name.to_owned());
        Ok(Blob {
            name: self.claim(name),
            bytes: bytes.slice(..len),
            is_mapped: true,
            written: true.into(),
            synced: true.into(),
        })
    }

    pub fn manifest(&self) -> io::Result<Bytes> {
        Ok(self.open(MANIFEST)?.bytes)
    }

    /// Makes `blobs` durable, then the manifest that names them.
    pub fn commit(&self, manifest: &[u8], blobs: &[Arc<Blob>]) -> io::Result<()> {
        let mut kept = self.kept.lock();
        for blob in blobs {
            let path = self.path.join(&*blob.name);
            if !(blob.written.load(Ordering::Relaxed) && path.exists()) {
                self.write(&blob.name, &|out| out.write_all(&blob.bytes))?;
                blob.written.store(true, Ordering::Relaxed);
            }
            if !blob.synced.load(Ordering::Relaxed) {
                File::options().append(true).open(path)?.sync_all()?;
                blob.synced.store(true, Ordering::Relaxed);
            }
        }
        let draft = format!("{MANIFEST}.new");
        self.write(&draft, &|out| out.write_all(manifest))?.0.sync_all()?;
        fs::rename(self.path.join(draft), self.path.join(MANIFEST))?;
        #[cfg(unix)]
        File::open(&self.path)?.sync_all()?;
        *kept = blobs.iter().map(|blob| blob.name.to_string()).collect();
        Ok(())
    }

    /// Deletes the files that neither memory nor the manifest needs.
    pub fn sweep(&self) {
        let kept = self.kept.lock();
        // Listing comes first: a file is claimed before it exists, so every listed one in use has
        // its claim by then.
        let files: Vec<_> = fs::read_dir(&self.path).into_iter().flatten().flatten().collect();
        let used: HashSet<Arc<str>> = self.used.lock().iter().filter_map(Weak::upgrade).collect();
        for file in files {
            let name = file.file_name().to_string_lossy().into_owned();
            if name != MANIFEST && !kept.contains(&name) && !used.contains(&*name) {
                fs::remove_file(file.path()).ok();
            }
        }
    }

    pub fn remove(&self) {
        fs::remove_dir_all(&self.path).ok();
    }

    fn claim(&self, name: &str) -> Arc<str> {
        let name = Arc::from(name);
        let mut used = self.used.lock();
        used.retain(|name| name.strong_count() > 0);
        used.push(Arc::downgrade(&name));
        name
    }

    /// Returns the file and the length of its payload. A file that fails is removed, to give back
    /// its room.
    fn write(&self, name: &str, fill: Fill) -> io::Result<(File, usize)> {
        fs::create_dir_all(&self.path)?;
        let path = self.path.join(name);
        let file =
            File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        let write = || {
            let mut buffered =
                BufWriter::with_capacity(1 << 20, Summing { file: &file, len: 0, sums: vec![] });
            fill(&mut buffered)?;
            let Summing { mut file, len, sums } = buffered.into_inner()?;
            file.write_all(
                &[bytemuck::cast_slice(&sums), &(len as u64).to_le_bytes(), MAGIC].concat(),
            )?;
            Ok(len)
        };
        let len = write().inspect_err(|_: &io::Error| drop(fs::remove_file(&path)))?;
        Ok((file, len))
    }
}

struct Summing<'a> {
    file: &'a File,
    len: usize,
    sums: Vec<u32>,
}

impl Write for Summing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(&bytes[..bytes.len().min(CHUNK - self.len % CHUNK)])?;
        self.sums.resize((self.len + written).div_ceil(CHUNK), 0);
        if let Some(sum) = self.sums.last_mut() {
            let mut hasher = crc32fast::Hasher::new_with_initial(*sum);
            hasher.update(&bytes[..written]);
            *sum = hasher.finalize();
        }
        self.len += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The length of the payload, if the file is whole.
fn verify(file: &[u8]) -> Option<usize> {
    let (rest, len) = file.strip_suffix(MAGIC)?.split_last_chunk()?;
    let (payload, sums) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
    let matches = |(chunk, sum): (&[u8], &[u8])| crc32fast::hash(chunk).to_le_bytes() == sum;
    let whole = sums.len() == 4 * payload.len().div_ceil(CHUNK)
        && payload.par_chunks(CHUNK).zip(sums.par_chunks(4)).all(matches);
    whole.then_some(payload.len())
}

fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: a file is never written again once it is mapped, and the data folder's lock keeps
    // other servers out.
    Ok(Bytes::from_owner(unsafe { memmap2::MmapOptions::new().populate().map(file)? }))
}
