//! Lists each real file below the paths that were named, once. Links are followed last, so that a
//! file is found under its real path if it has one here.

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::names;
use super::rules::{self, Rules};
use crate::cli::fingerprint::{Origin, Stamp};
use crate::cli::input;

/// A path that was named.
pub struct Root {
    pub path: PathBuf,
    pub is_folder: bool,
    /// The real path of the folder that ids start from: itself, or the one that holds a lone file.
    pub base: PathBuf,
    /// What that folder is called.
    pub name: String,
    pub origin: Origin,
}

pub struct Entry {
    pub path: PathBuf,
    pub id: String,
    /// The index of its root.
    pub root: usize,
    pub bytes: u64,
    pub stamp: Stamp,
    /// Its path leads through a symbolic link, so the file itself is elsewhere.
    pub is_elsewhere: bool,
    /// A link in the folder, symbolic or hard, also leads to it.
    pub has_links: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PassedOver {
    Hidden,
    Excluded,
    /// A recycle bin or a cache.
    System,
    /// A further name for a file or folder that is listed.
    Link,
    BrokenLink,
}

pub struct Unreadable {
    pub path: PathBuf,
    pub error: io::Error,
}

#[derive(Default)]
pub struct Listing {
    /// In order of the roots, then of names; then what only links lead to.
    pub entries: Vec<Entry>,
    pub passed_over: BTreeMap<PassedOver, usize>,
    pub unreadable: Vec<Unreadable>,
    /// The ids of the files and folders that may exist, but were not looked at.
    pub unseen: HashSet<String>,
}

/// What two names of one file have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

/// A name that the walk has come to.
struct Place {
    path: PathBuf,
    id: String,
    root: usize,
    is_elsewhere: bool,
}

struct Walk<'a> {
    roots: &'a [Root],
    prefix: &'a str,
    rules: &'a Rules,
    listing: Listing,
    /// The index of each file's entry.
    files: HashMap<FileId, usize, foldhash::fast::RandomState>,
    /// The real paths of the folders that have been entered.
    folders: HashSet<PathBuf>,
    links: VecDeque<Place>,
}

impl FileId {
    pub fn of(status: &Metadata) -> Self {
        Self { device: status.dev(), inode: status.ino() }
    }
}

impl Root {
    pub fn new(path: &Path, prefix: &str) -> Result<Self> {
        let unreadable = || input::unreadable(path);
        let is_folder = path.metadata().with_context(unreadable)?.is_dir();
        let typed = if is_folder { path } else { path.parent().unwrap_or(path) };
        let base = Path::new(".").join(typed).canonicalize().with_context(unreadable)?;
        // A path such as `.` or `..` does not spell its folder's name.
        let name = typed.file_name().or(base.file_name()).map(names::part).unwrap_or_default();
        let origin = Origin::of_folder(&base, prefix).with_context(unreadable)?;
        Ok(Self { path: path.to_owned(), is_folder, base, name, origin })
    }
}

impl Listing {
    pub fn new(roots: &[Root], prefix: &str, rules: &Rules) -> Self {
        let mut walk = Walk {
            roots,
            prefix,
            rules,
            listing: Self::default(),
            files: HashMap::default(),
            folders: HashSet::new(),
            links: VecDeque::new(),
        };
        let mut order: Vec<usize> = (0..roots.len()).collect();
        order.sort_by_cached_key(|&index| roots[index].path.is_symlink());
        order.into_iter().for_each(|index| walk.start(index));
        while let Some(link) = walk.links.pop_front() {
            walk.follow(link);
        }
        walk.listing
    }

    /// Whether the walk would have found a file with this id.
    pub fn has_looked_for(&self, id: &str) -> bool {
        let folders = id.match_indices('/').map(|(end, _)| &id[..end]);
        !folders.chain([id]).any(|id| self.unseen.contains(id))
    }
}

impl Walk<'_> {
    fn start(&mut self, index: usize) {
        let root = &self.roots[index];
        let id = self.prefix.to_owned();
        let mut place = Place { path: root.path.clone(), id, root: index, is_elsewhere: false };
        if root.is_folder {
            return self.enter(place, root.base.clone());
        }
        let name = root.path.file_name().map(names::part).unwrap_or_default();
        place.id += &name;
        place.is_elsewhere = root.path.is_symlink();
        match root.path.metadata() {
            Ok(_) if self.rules.excludes(&name, &name) => self.miss(place, PassedOver::Excluded),
            Ok(status) => self.take(place, &status),
            Err(error) => self.fail(place, error),
        }
    }

    fn enter(&mut self, folder: Place, real: PathBuf) {
        if !self.folders.insert(real.clone()) {
            // Unless a link led here, two of the roots overlap.
            return match folder.is_elsewhere {
                true => self.pass(PassedOver::Link),
                false => drop(self.listing.unseen.insert(folder.id)),
            };
        }
        let children = match children(&folder.path) {
            Ok(children) => children,
            Err(error) => return self.fail(folder, error),
        };
        let separator = if folder.id.len() == self.prefix.len() { "" } else { "/" };
        let parts = names::parts(&Vec::from_iter(children.iter().map(|child| &*child.name)));
        for (child, part) in children.into_iter().zip(parts) {
            let path = folder.path.join(&child.name);
            let place = Place { path, id: [&folder.id, separator, &part].concat(), ..folder };
            match child.status {
                _ if rules::is_system(&part) => self.pass(PassedOver::System),
                _ if rules::is_hidden(&part) && !self.rules.hidden => {
                    self.miss(place, PassedOver::Hidden);
                }
                _ if self.rules.excludes(&part, &place.id[self.prefix.len()..]) => {
                    self.miss(place, PassedOver::Excluded);
                }
                Ok(status) if status.is_symlink() => self.links.push_back(place),
                Ok(status) if status.is_dir() && rules::is_desktops(&place.path) => {
                    self.pass(PassedOver::System);
                }
                Ok(status) if status.is_dir() => self.enter(place, real.join(&child.name)),
                Ok(status) => self.take(place, &status),
                Err(error) => self.fail(place, error),
            }
        }
    }

    fn follow(&mut self, link: Place) {
        let target = link.path.canonicalize().and_then(|real| Ok((real.metadata()?, real)));
        let Ok((status, real)) = target else { return self.miss(link, PassedOver::BrokenLink) };
        let base = &self.roots[link.root].base;
        let inside = real.strip_prefix(base).ok();
        // Tools such as git-annex keep files in a hidden folder, and give people links to them.
        let has_own_name = inside.is_some_and(|path| !rules::leads_through(path, rules::is_hidden));
        let link = Place { is_elsewhere: true, ..link };
        let is_system = rules::leads_through(inside.unwrap_or(&real), rules::is_system)
            || real.ancestors().any(rules::is_desktops);
        if is_system {
            self.pass(PassedOver::System);
        } else if has_own_name || base.starts_with(&real) {
            if let Some(&entry) = self.files.get(&FileId::of(&status)) {
                self.listing.entries[entry].has_links = true;
            }
            self.pass(PassedOver::Link);
        } else if status.is_dir() {
            self.enter(link, real);
        } else {
            self.take(link, &status);
        }
    }

    fn take(&mut self, place: Place, status: &Metadata) {
        // Such things as pipes could keep a reader waiting.
        if !status.is_file() {
            return;
        }
        let entries = &mut self.listing.entries;
        // Some network disks repeat their inode numbers, so those alone prove nothing.
        let may_repeat = place.is_elsewhere || status.nlink() > 1 || self.roots.len() > 1;
        let stamp = Stamp::of_file(status);
        match self.files.entry(FileId::of(status)) {
            Occupied(first) if may_repeat && entries[*first.get()].stamp == stamp => {
                let first = &mut entries[*first.get()];
                first.has_links = true;
                let reason = PassedOver::Link;
                return if first.root == place.root {
                    self.pass(reason)
                } else {
                    self.miss(place, reason)
                };
            }
            Occupied(_) => {}
            Vacant(slot) => drop(slot.insert(entries.len())),
        }
        let Place { path, id, root, is_elsewhere } = place;
        let bytes = status.len();
        entries.push(Entry { path, id, root, bytes, stamp, is_elsewhere, has_links: false });
    }

    /// Passes over what should have no item.
    fn pass(&mut self, reason: PassedOver) {
        *self.listing.passed_over.entry(reason).or_default() += 1;
    }

    /// Passes over what may rightly have an item from another run.
    fn miss(&mut self, place: Place, reason: PassedOver) {
        self.listing.unseen.insert(place.id);
        self.pass(reason);
    }

    fn fail(&mut self, place: Place, error: io::Error) {
        self.listing.unseen.insert(place.id);
        self.listing.unreadable.push(Unreadable { path: place.path, error });
    }
}

struct Child {
    name: OsString,
    status: io::Result<Metadata>,
}

/// By name, with hidden ones last, so that of two hard links the one on show is listed.
fn children(folder: &Path) -> io::Result<Vec<Child>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    let is_hidden = |name: &OsString| name.as_encoded_bytes().starts_with(b".");
    entries.sort_unstable_by(|(a, _), (b, _)| (is_hidden(a), a).cmp(&(is_hidden(b), b)));
    Ok(entries.into_iter().map(|(name, entry)| Child { name, status: entry.metadata() }).collect())
}
