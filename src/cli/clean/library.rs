//! The file that each item stands for. An id is never read as a path: it is looked up among the
//! files that are really there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::cli::fingerprint::ContentHash;
use crate::cli::folder::kind::Kind;
use crate::cli::folder::{self, Entry, Listing, Root, Rules, composed};
use crate::cli::items::Stored;

/// Folders whose files a program keeps a list of, so that moving one would damage the whole.
const MANAGED: [&str; 4] = [".photoslibrary", ".photolibrary", ".aplibrary", ".lrlibrary"];

pub struct Library {
    root: Root,
    /// By their paths below the root, spelt as in ids.
    files: HashMap<String, Entry>,
    stored: Stored,
}

/// An item's file.
#[derive(Clone)]
pub struct File {
    pub id: String,
    pub path: PathBuf,
    /// Of its content when it was added.
    pub hash: ContentHash,
    pub has_links: bool,
    pub is_raw: bool,
    /// The server knows its size and format.
    pub is_described: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Absence {
    #[error("it is not in the collection")]
    NoItem,
    #[error("it was not added from this folder")]
    OtherFolder,
    #[error("it is no longer a real file in this folder; run `lookalike add --prune`")]
    Gone,
    #[error("it is reached through a link, and lies elsewhere")]
    Linked,
}

impl Library {
    pub fn root(folder: &Path) -> Result<Root> {
        let mut root = Root::new(folder, "")?;
        ensure!(root.is_folder, "{} is not a folder", folder.display());
        root.path = root.base.clone();
        Ok(root)
    }

    pub fn new(root: Root, stored: Stored) -> Result<Self> {
        let listing = Listing::new(std::slice::from_ref(&root), "", &Rules::new(&[], true)?);
        let files = listing.entries.into_iter().map(|entry| (entry.id.clone(), entry)).collect();
        let library = Self { root, files, stored };
        ensure!(
            library.stored.is_empty() || library.stored.keys().any(|id| library.file(id).is_ok()),
            "no item of the collection has its file in {}; name the folder that was given to `add`",
            library.root.base.display()
        );
        Ok(library)
    }

    pub fn file(&self, id: &str) -> Result<File, Absence> {
        let item = self.stored.get(id).ok_or(Absence::NoItem)?;
        let hash = item.hash.ok_or(Absence::OtherFolder)?;
        let below = match item.origin() {
            Some(origin) if origin.is_same_folder(&self.root.origin) => {
                id.get(origin.prefix_bytes..)
            }
            Some(_) => None,
            None => Some(id),
        };
        let below = below.ok_or(Absence::OtherFolder)?;
        let entry = self.files.get(below).or_else(|| self.files.get(&*composed(below)));
        let entry = entry.ok_or(Absence::Gone)?;
        if entry.is_elsewhere {
            return Err(Absence::Linked);
        }
        Ok(File {
            id: id.into(),
            path: entry.path.clone(),
            hash,
            has_links: entry.has_links,
            is_raw: item.is_raw || Kind::of(&entry.path) == Kind::Raw,
            is_described: item.bytes.is_some(),
        })
    }
}

impl File {
    pub fn is_managed(&self) -> bool {
        folder::leads_through(&self.path, |name| MANAGED.iter().any(|end| name.ends_with(end)))
    }
}
