//! Setting one file aside, and putting it back. Wherever either is cut short, `undo` can still tell
//! from the disk what is left to do.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::trash::Info;
use super::{disk, path_text};
use crate::cli::fingerprint::ContentHash;
use crate::cli::folder::FileId;

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    #[serde(with = "path_text")]
    pub from: PathBuf,
    pub hash: ContentHash,
    /// On the same volume.
    #[serde(with = "path_text")]
    pub to: PathBuf,
    pub info: Option<Info>,
    pub copy: Option<Copy>,
}

/// For a `--to` on another volume.
#[derive(Clone, Serialize, Deserialize)]
pub struct Copy {
    #[serde(with = "path_text")]
    pub path: PathBuf,
}

#[derive(PartialEq)]
pub enum Undone {
    PutBack,
    /// It was never moved, or is back already.
    InPlace,
}

impl Step {
    /// Where people will look for the file.
    pub fn resting_place(&self) -> &Path {
        self.copy.as_ref().map_or(&self.to, |copy| &copy.path)
    }

    /// `last_check` runs just before the file leaves its place. After an error it has not left.
    pub fn take(&self, last_check: impl Fn() -> Result<()>) -> Result<()> {
        let leave = || {
            if let Some(copy) = &self.copy {
                disk::copy(&self.from, &copy.path, self.hash)?;
            }
            self.info.iter().try_for_each(Info::write).context("cannot write to the trash")?;
            last_check()?;
            let moved = disk::rename(&self.from, &self.to);
            // A network disk can report a failure for a rename that it has made.
            let has_left = || !disk::is_taken(&self.from) && disk::holds(&self.to, self.hash);
            let moved = moved.or_else(|error| if has_left() { Ok(()) } else { Err(error) });
            moved.with_context(|| format!("cannot move it to {}", self.to.display()))
        };
        leave().inspect_err(|_| self.tidy())
    }

    pub fn undo(&self) -> Result<Undone> {
        if disk::holds(&self.from, self.hash) {
            self.tidy();
            return Ok(Undone::InPlace);
        }
        let places = [&self.to].into_iter().chain(self.copy.as_ref().map(|copy| &copy.path));
        let Some(found) = places.into_iter().find(|path| disk::holds(path, self.hash)) else {
            bail!(
                "it is no longer at {}, or has been changed there",
                self.resting_place().display()
            );
        };
        ensure!(
            !disk::is_taken(&self.from),
            "another file has its name now, so it stays at {}",
            found.display()
        );
        fs::create_dir_all(disk::parent(&self.from))?;
        if *found == self.to {
            disk::rename(found, &self.from)?;
            disk::sync_parent(&self.from)?;
            self.tidy();
        } else {
            // The trash has been emptied. The copy is all there was, so it stays as well.
            disk::copy(found, &self.from, self.hash)?;
        }
        Ok(Undone::PutBack)
    }

    /// Removes what the step itself has written, once the file is in its place.
    fn tidy(&self) {
        if let Some(info) = self.info.as_ref().filter(|_| !disk::is_taken(&self.to)) {
            info.remove();
        }
        if let Some(Copy { path }) = &self.copy {
            fs::remove_file(disk::draft_of(path, self.hash)).ok();
            let file = |path: &Path| path.metadata().ok().map(|status| FileId::of(&status));
            let is_second = file(path) != file(&self.from);
            if is_second && disk::holds(path, self.hash) && disk::holds(&self.from, self.hash) {
                fs::remove_file(path).ok();
            }
        }
    }
}
