//! The system's trash: that of the freedesktop.org specification, or macOS's. A file only ever goes
//! to a trash on its own volume.

use std::fs::{DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};

use super::disk::{self, PRIVATE_FILE, Volume};
use super::path_text;

const IS_MACOS: bool = cfg!(target_os = "macos");
const PRIVATE_FOLDER: u32 = 0o700;
const STICKY: u32 = 0o1000;
const INFO_EXTENSION: &str = "trashinfo";
/// Leaves room for a number and that extension within the usual 255 bytes.
const LONGEST_NAME: usize = 230;
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A free name in a trash.
pub struct Slot {
    pub file: PathBuf,
    pub info: Option<Info>,
}

/// The note by which a file manager shows and restores a file in the trash.
#[derive(Clone, Serialize, Deserialize)]
pub struct Info {
    #[serde(with = "path_text")]
    pub path: PathBuf,
    text: String,
}

struct Trash {
    folder: PathBuf,
    /// What paths in its notes are relative to, if it is not the home trash.
    top: Option<PathBuf>,
}

/// Makes the trash if it is missing.
pub fn slot_for(file: &Path) -> Result<Slot> {
    let trash = Trash::of(disk::parent(file))?;
    let name = short_name(file);
    if IS_MACOS {
        make_private(&trash.folder)?;
        let free = disk::numbered(&trash.folder.join(name)).find(|path| !disk::is_taken(path));
        return Ok(Slot { file: free.context("the trash has no free name")?, info: None });
    }
    let files = trash.folder.join("files");
    let notes = trash.folder.join("info");
    make_private(&files)?;
    make_private(&notes)?;
    let note_of = |name: &Path| notes.join(name).with_added_extension(INFO_EXTENSION);
    let is_free =
        |name: &PathBuf| !disk::is_taken(&files.join(name)) && !disk::is_taken(&note_of(name));
    let name = disk::numbered(&name).find(is_free).context("the trash has no free name")?;
    let original = trash.top.and_then(|top| file.strip_prefix(top).ok()).unwrap_or(file);
    let info = Info { path: note_of(&name), text: note(original) };
    Ok(Slot { file: files.join(name), info: Some(info) })
}

impl Trash {
    fn of(folder: &Path) -> Result<Self> {
        let volume = Volume::of(folder)?;
        let is_here = |path: &Path| Volume::of(path).is_ok_and(|other| other == volume);
        let home = match IS_MACOS {
            true => dirs::home_dir().map(|home| home.join(".Trash")),
            false => dirs::data_dir().map(|data| data.join("Trash")),
        };
        if let Some(home) = home.filter(|home| is_here(home)) {
            return Ok(Self { folder: home, top: None });
        }
        let top = folder.ancestors().take_while(|path| is_here(path)).last().unwrap_or(folder);
        // SAFETY: it takes nothing, and cannot fail.
        let user = unsafe { libc::geteuid() };
        let shared = top.join(if IS_MACOS { ".Trashes" } else { ".Trash" });
        let is_sound = |status: std::fs::Metadata| status.is_dir() && status.mode() & STICKY != 0;
        let own = shared.join(user.to_string());
        let may_share = shared.symlink_metadata().is_ok_and(is_sound);
        let is_shared = IS_MACOS || (may_share && make_private(&own).is_ok());
        let folder = if is_shared { own } else { top.join(format!(".Trash-{user}")) };
        make_private(&folder)?;
        // Anyone who can write to the volume could have put something else under that name.
        // File systems such as FAT give every file the owner of their top folder.
        let owners = [user, top.metadata()?.uid()];
        let status = folder.symlink_metadata()?;
        ensure!(
            status.is_dir() && owners.contains(&status.uid()),
            "{} is not your own trash; give --to",
            folder.display()
        );
        Ok(Self { folder, top: Some(top.to_owned()) })
    }
}

impl Info {
    /// Fails if the name has been taken meanwhile, which is how programs share a trash.
    pub fn write(&self) -> Result<()> {
        let mut options = OpenOptions::new();
        let mut file = options.write(true).create_new(true).mode(PRIVATE_FILE).open(&self.path)?;
        Ok(file.write_all(self.text.as_bytes()).inspect_err(|_| self.remove())?)
    }

    /// Leaves a note that another program has written under the name.
    pub fn remove(&self) {
        if std::fs::read(&self.path).is_ok_and(|found| self.text.as_bytes().starts_with(&found)) {
            std::fs::remove_file(&self.path).ok();
        }
    }
}

fn make_private(folder: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder);
    made.with_context(|| format!("cannot make the trash {}", folder.display()))
}

fn short_name(file: &Path) -> PathBuf {
    let name = file.file_name().unwrap_or_default();
    if name.len() <= LONGEST_NAME {
        return name.into();
    }
    let text = name.to_string_lossy();
    text[text.ceil_char_boundary(text.len() - LONGEST_NAME)..].into()
}

fn note(original: &Path) -> String {
    let path = percent_encode(original.as_os_str().as_bytes(), ESCAPED_IN_PATHS);
    let now = Timestamp::now();
    let date = local_offset(now).to_datetime(now).strftime("%Y-%m-%dT%H:%M:%S");
    format!("[Trash Info]\nPath={path}\nDeletionDate={date}\n")
}

fn local_offset(time: Timestamp) -> Offset {
    let seconds = time.as_second() as _;
    // SAFETY: zeros are a valid `tm`, and both pointers are to values that outlive the call.
    let local = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&seconds, &mut local);
        local
    };
    Offset::from_seconds(local.tm_gmtoff as i32).unwrap_or(Offset::UTC)
}
