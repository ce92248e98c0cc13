//! Where spare files go.

use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};

use super::disk::{self, Volume};
use super::step::{Copy, Step};
use super::trash::{self, Slot};
use crate::cli::fingerprint::ContentHash;

pub struct Destination {
    /// The real path of the folder that is cleaned.
    library: PathBuf,
    /// The folder of `--to`. Without one, the trash.
    folder: Option<PathBuf>,
}

impl Destination {
    pub fn new(to: Option<&Path>, library: &Path) -> Result<Self> {
        let folder = to.map(|to| outside(library, to)).transpose()?;
        Ok(Self { library: library.to_owned(), folder })
    }

    /// The subject of a sentence.
    pub fn how_room_is_freed(&self) -> &'static str {
        match &self.folder {
            None => "Emptying it",
            Some(folder) if Volume::of(folder).ok() == Volume::of(&self.library).ok() => {
                "Deleting them there"
            }
            Some(_) => "That is another disk, so this one's trash has them too. Emptying it",
        }
    }

    /// Finds a free name, and makes the folders that lead to it.
    pub fn step_for(&self, file: &Path, hash: ContentHash) -> Result<Step> {
        let step = |Slot { file: to, info }, copy| Step { from: file.into(), hash, to, info, copy };
        let Some(folder) = &self.folder else {
            let slot =
                trash::slot_for(file).context("give --to, since there is no trash for it")?;
            return Ok(step(slot, None));
        };
        let wished = folder.join(file.strip_prefix(&self.library)?);
        let parent = outside(&self.library, disk::parent(&wished))?;
        fs::create_dir_all(&parent).with_context(|| format!("cannot make {}", parent.display()))?;
        let free = disk::numbered(&wished).find(|path| !disk::is_taken(path));
        let free = free.context("there is no free name")?;
        if Volume::of(&parent)? == Volume::of(disk::parent(file))? {
            return Ok(step(Slot { file: free, info: None }, None));
        }
        // A move between volumes would end by deleting the file. It goes to its own trash instead.
        let slot = trash::slot_for(file).context("give a --to on the same disk")?;
        Ok(step(slot, Some(Copy { path: free })))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.folder {
            None => write!(out, "to the trash"),
            Some(folder) => write!(out, "below {}", folder.display()),
        }
    }
}

/// The real path of a folder that need not exist yet. Inside the library, a spare file would be
/// added again, and might then be the one to keep.
fn outside(library: &Path, folder: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in std::path::absolute(folder)?.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    ensure!(
        !real.starts_with(library),
        "{} is inside the folder that is being cleaned; give a --to outside it",
        folder.display()
    );
    Ok(real)
}
