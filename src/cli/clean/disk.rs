//! File operations that replace nothing, and last through a loss of power.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::cli::fingerprint::ContentHash;
use crate::cli::input;

/// Permissions that keep a file to its owner.
pub const PRIVATE_FILE: u32 = 0o600;

/// A file can be renamed only within one of these.
#[derive(PartialEq)]
pub struct Volume {
    device: u64,
    /// Linux also keeps two mounts of one device apart, as a container's volumes are.
    mount: u64,
}

impl Volume {
    /// That of a folder, or the one that it would be made on.
    pub fn of(folder: &Path) -> io::Result<Self> {
        let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
        Ok(Self { device: existing.metadata()?.dev(), mount: mount_id(existing) })
    }
}

#[cfg(target_os = "linux")]
fn mount_id(path: &Path) -> u64 {
    use rustix::fs::{AtFlags, StatxFlags, statx};
    statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).map_or(0, |status| status.stx_mnt_id)
}

#[cfg(not(target_os = "linux"))]
fn mount_id(_: &Path) -> u64 {
    0
}

/// Even a broken link takes up a name.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether a path is a real file with this content.
pub fn holds(path: &Path, hash: ContentHash) -> bool {
    !path.is_symlink() && input::read_file(path).is_ok_and(|found| ContentHash::of(&found) == hash)
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn sync_parent(path: &Path) -> io::Result<()> {
    match File::open(parent(path))?.sync_all() {
        // Some network disks have no way to do it.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    }
}

/// Fails if `to` is taken.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and some other file systems lack the flag.
        Err(Errno::INVAL | Errno::NOTSUP | Errno::NOSYS) if !is_taken(to) => fs::rename(from, to),
        renamed => Ok(renamed?),
    }
}

/// Where a copy lies until it is known to be whole.
pub fn draft_of(to: &Path, hash: ContentHash) -> PathBuf {
    to.with_file_name(format!(".lookalike-{hash}.partial"))
}

/// Copies a file with its time of modification, reads the copy back, and only then gives it its
/// name.
pub fn copy(from: &Path, to: &Path, hash: ContentHash) -> Result<()> {
    let draft = draft_of(to, hash);
    // A run that was killed may have left one.
    fs::remove_file(&draft).ok();
    let copied = write_copy(from, &draft, hash).and_then(|()| Ok(rename(&draft, to)?));
    if copied.is_err() {
        fs::remove_file(&draft).ok();
    }
    copied
        .and_then(|()| Ok(sync_parent(to)?))
        .with_context(|| format!("cannot write {}", to.display()))
}

fn write_copy(from: &Path, draft: &Path, hash: ContentHash) -> Result<()> {
    let mut original = File::open(from)?;
    let status = original.metadata()?;
    let mut copy =
        OpenOptions::new().write(true).create_new(true).mode(status.mode()).open(draft)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(status.modified()?)?;
    copy.sync_all()?;
    ensure!(holds(draft, hash), "the copy differs from the file");
    Ok(())
}

/// The path itself, then `a (2).jpg`, `a (3).jpg` and so on.
pub fn numbered(path: &Path) -> impl Iterator<Item = PathBuf> {
    let further = (2u64..).map(move |number| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!(" ({number})"));
        if let Some(extension) = path.extension() {
            name.push(".");
            name.push(extension);
        }
        path.with_file_name(name)
    });
    [path.to_owned()].into_iter().chain(further)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
        fs::write(&a, "a").unwrap();
        fs::write(&b, "b").unwrap();
        assert!(rename(&a, &b).is_err());
        assert!(copy(&a, &b, ContentHash::of(b"a")).is_err());
        assert!(holds(&a, ContentHash::of(b"a")) && holds(&b, ContentHash::of(b"b")));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
