//! Which names a walk passes over.

use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::names::composed;

/// Recycle bins, and the caches and snapshots that systems keep beside people's files.
const SYSTEM_FOLDERS: [&str; 19] = [
    ".Trash",
    ".Trashes",
    ".dtrash",
    "$RECYCLE.BIN",
    "RECYCLER",
    "#recycle",
    "@Recycle",
    ".recycle",
    ".thumbnails",
    "@eaDir",
    ".@__thumb",
    "#snapshot",
    "@Recently-Snapshot",
    ".snapshots",
    ".stversions",
    ".AppleDouble",
    "__MACOSX",
    "System Volume Information",
    "lost+found",
];
/// A disk's trash for one user, and Android's name for a deleted picture.
const SYSTEM_PREFIXES: [&str; 2] = [".Trash-", ".trashed-"];
/// Lightroom's previews.
const SYSTEM_SUFFIX: &str = ".lrdata";

#[derive(Default)]
pub struct Rules {
    /// Whether names that start with a dot are taken.
    pub hidden: bool,
    excluded_names: GlobSet,
    excluded_paths: GlobSet,
}

impl Rules {
    /// As in `.gitignore`, a glob with a slash before its end is for the whole path below the
    /// folder, and any other is for a name at any depth.
    pub fn new(excluded: &[String], hidden: bool) -> Result<Self> {
        let mut names = GlobSetBuilder::new();
        let mut paths = GlobSetBuilder::new();
        for typed in excluded {
            let pattern = composed(typed.trim_end_matches('/'));
            let set = if pattern.contains('/') { &mut paths } else { &mut names };
            let mut glob =
                GlobBuilder::new(pattern.trim_start_matches("./").trim_start_matches('/'));
            glob.literal_separator(true).case_insensitive(true);
            set.add(glob.build().with_context(|| format!("--exclude {typed}"))?);
        }
        Ok(Self { hidden, excluded_names: names.build()?, excluded_paths: paths.build()? })
    }

    pub fn excludes(&self, name: &str, path: &str) -> bool {
        self.excluded_names.is_match(name) || self.excluded_paths.is_match(path)
    }
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

pub fn is_system(name: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| name.eq_ignore_ascii_case(folder))
        || SYSTEM_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.ends_with(SYSTEM_SUFFIX)
}

/// The trash and the thumbnails in a home folder, whose names alone could be an album's.
pub fn is_desktops(folder: &Path) -> bool {
    let is_trash = || ["files", "info"].iter().all(|part| folder.join(part).is_dir());
    folder.ends_with(".cache/thumbnails") || (folder.ends_with("Trash") && is_trash())
}

/// Whether any name in a path passes the test.
pub fn leads_through(path: &Path, test: fn(&str) -> bool) -> bool {
    path.iter().any(|name| test(&name.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_for_a_name_unless_it_has_a_slash() {
        let globs = ["*.cr2", "cache/", "/top.png", "2020/**/x*"].map(String::from);
        let rules = Rules::new(&globs, false).unwrap();
        let excludes = |path: &str| rules.excludes(path.rsplit('/').next().unwrap(), path);
        for path in ["a/b.CR2", "a/cache", "top.png", "2020/a/b/x.png", "2020/x.png"] {
            assert!(excludes(path), "{path}");
        }
        for path in ["a/b.jpg", "a/top.png", "a/2020/x.png", "cached"] {
            assert!(!excludes(path), "{path}");
        }
    }
}
