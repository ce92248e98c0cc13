//! Decides which files need uploading, and reads those.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::kind;
use super::walk::Entry;
use crate::cli::input::Object;
use crate::cli::tally::Failure;
use crate::extract::ExtractorSettings;

/// The metadata field that tells whether a file has changed: a hash of its content, `-`, and its
/// stamp.
pub const FINGERPRINT: &str = "fingerprint";
const LOT_FILES: usize = 32;
const LOT_BYTES: usize = 8 << 20;
/// Keeps the progress bar moving when there is little to upload.
const LOT_ENTRIES: usize = 1024;
const LARGEST_FILE: u64 = 1 << 30;

/// A run of entries, and what has become of them.
#[derive(Default)]
pub struct Lot {
    pub entries: usize,
    pub uploads: Vec<Upload>,
    pub stored: usize,
    pub unchanged: usize,
    pub skipped: usize,
    pub failures: Vec<Failure>,
}

pub struct Upload {
    pub path: PathBuf,
    pub id: String,
    pub metadata: String,
    pub content: Bytes,
}

enum Verdict {
    Upload(Upload),
    Unchanged,
    OtherKind,
    /// Two of the paths that were named hold this very file.
    Repeat,
}

pub struct Sieve {
    extractor: ExtractorSettings,
    /// The metadata of the items that the collection has.
    stored: HashMap<String, Box<RawValue>>,
    /// Fields for every item.
    common: Object,
    force: bool,
    /// The file that each id has gone to.
    taken: HashMap<String, PathBuf>,
}

impl Sieve {
    pub fn new(
        extractor: ExtractorSettings,
        stored: HashMap<String, Box<RawValue>>,
        common: Object,
        force: bool,
    ) -> Self {
        Self { extractor, stored, common, force, taken: HashMap::new() }
    }

    pub fn next_lot(&mut self, entries: &mut impl Iterator<Item = Entry>) -> Option<Lot> {
        let (mut lot, mut bytes) = (Lot::default(), 0);
        while lot.uploads.len() < LOT_FILES
            && bytes < LOT_BYTES
            && lot.entries < LOT_ENTRIES
            && let Some(entry) = entries.next()
        {
            lot.entries += 1;
            match self.judge(&entry) {
                Ok(Verdict::Upload(upload)) => {
                    bytes += upload.content.len();
                    lot.uploads.push(upload);
                }
                Ok(Verdict::Unchanged) => lot.unchanged += 1,
                Ok(Verdict::OtherKind) => lot.skipped += 1,
                Ok(Verdict::Repeat) => {}
                Err(error) => {
                    let source = entry.path.display().to_string();
                    lot.failures.push(Failure {
                        source,
                        id: entry.id,
                        message: format!("{error:#}"),
                    });
                }
            }
        }
        (lot.entries > 0).then_some(lot)
    }

    fn judge(&mut self, Entry { path, id, folder }: &Entry) -> Result<Verdict> {
        let (mut file, status, mut content) = match open(path) {
            Ok(Some(opened)) if kind::is_wanted(path, &opened.2, &self.extractor) => opened,
            Err(error) if kind::is_promised(path, &self.extractor) || path.is_dir() => {
                return Err(error.into());
            }
            _ => return Ok(Verdict::OtherKind),
        };
        let id = id.as_ref().context("the path is not UTF-8, so it cannot be an id")?;
        if let Some(first) = self.taken.get(id) {
            if first.canonicalize()? == path.canonicalize()? {
                return Ok(Verdict::Repeat);
            }
            let first = first.display();
            bail!(
                "{first} also has the id {id:?}; name a folder that holds both, or add each with its own --prefix"
            );
        }
        self.taken.insert(id.clone(), path.clone());

        // Users' own fields are kept as text, so that no number loses digits.
        let stored = self.stored.remove(id).map(|json| serde_json::from_str(json.get()));
        let mut fields: BTreeMap<String, Box<RawValue>> = stored.transpose()?.unwrap_or_default();
        let field = |name: &str| serde_json::from_str::<Value>(fields.get(name)?.get()).ok();
        let may_stay = !self.force
            && self.common.iter().all(|(name, value)| field(name).as_ref() == Some(value));
        let known = field(FINGERPRINT).filter(|_| may_stay);
        let (known_hash, known_stamp) =
            known.as_ref().and_then(|known| known.as_str()?.split_once('-')).unwrap_or_default();
        let stamp = stamp(&status)?;
        if stamp == known_stamp {
            return Ok(Verdict::Unchanged);
        }
        ensure!(status.len() <= LARGEST_FILE, "a file may be {} MiB", LARGEST_FILE >> 20);
        file.read_to_end(&mut content)?;
        let hash = format!("{:.24}", blake3::hash(&content).to_hex());
        if hash == known_hash {
            return Ok(Verdict::Unchanged);
        }
        fields.insert("folder".into(), to_raw_value(folder)?);
        for (name, value) in &self.common {
            fields.insert(name.clone(), to_raw_value(value)?);
        }
        fields.insert(FINGERPRINT.into(), to_raw_value(&format!("{hash}-{stamp}"))?);
        let metadata = serde_json::to_string(&fields)?;
        Ok(Verdict::Upload(Upload {
            path: path.clone(),
            id: id.clone(),
            metadata,
            content: content.into(),
        }))
    }
}

/// A file with its status and first bytes. `None` for such things as pipes, which could keep a
/// reader waiting.
fn open(path: &Path) -> io::Result<Option<(File, fs::Metadata, Vec<u8>)>> {
    let status = path.metadata()?;
    if !status.is_file() && !status.is_dir() {
        return Ok(None);
    }
    let (mut file, mut head) = (File::open(path)?, Vec::with_capacity(512));
    (&mut file).take(512).read_to_end(&mut head)?;
    Ok(Some((file, status, head)))
}

/// Changes whenever the file is written, so that a file with the same stamp need not be read.
fn stamp(status: &fs::Metadata) -> io::Result<String> {
    let modified = status
        .modified()?
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap_or_else(|before| before.duration());
    let mut hasher = blake3::Hasher::new();
    hasher.update(&status.len().to_le_bytes()).update(&modified.as_nanos().to_le_bytes());
    // Programs can set the time of modification back, but not this one.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        hasher.update(&status.ctime().to_le_bytes()).update(&status.ctime_nsec().to_le_bytes());
    }
    Ok(format!("{:.12}", hasher.finalize().to_hex()))
}
