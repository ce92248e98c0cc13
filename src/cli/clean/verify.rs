//! Decides from the two files themselves whether one is spare.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use super::choose::Pair;
use super::library::File;
use crate::cli::fingerprint::{ContentHash, Stamp};
use crate::cli::folder::FileId;
use crate::cli::input;
use crate::copies::{self, Match};
use crate::extract::picture;

/// How phones mark a picture that has a video inside it.
const MOTION_MARKS: [&[u8]; 3] = [b"Camera:MotionPhoto", b"Camera:MicroVideo", b"MotionPhoto_Data"];

pub struct Verified {
    pub level: Match,
    /// Nothing, if a hard link outside the folder keeps the file alive.
    pub freed_bytes: u64,
    keeper: Sighting,
    spare: Sighting,
}

/// A file as it was at one moment.
#[derive(PartialEq)]
struct Sighting {
    file: FileId,
    stamp: Stamp,
}

/// The error says why the spare file must stay.
pub fn verify(Pair { keeper, spare }: &Pair, loosest: Match) -> Result<Verified> {
    let keeper_status = status(keeper)?;
    let spare_status = status(spare)?;
    ensure!(
        FileId::of(&keeper_status) != FileId::of(&spare_status),
        "it is the same file as {}",
        keeper.id
    );
    let spare_content = read(spare)?;
    let keeper_content = read(keeper)?;
    let level = if spare_content == keeper_content {
        Match::Identical
    } else {
        let is_raw = spare.is_raw || picture::is_camera_raw(&spare_content);
        ensure!(!is_raw, "a raw file is spare only beside an identical one");
        ensure!(
            !has_motion(&spare_content),
            "it has a video inside it, and is not identical to {}",
            keeper.id
        );
        compare(&keeper_content, &spare_content, loosest)
            .with_context(|| format!("beside {}", keeper.id))?
    };
    Ok(Verified {
        level,
        freed_bytes: if spare_status.nlink() > 1 { 0 } else { spare_status.len() },
        keeper: Sighting::of(&keeper_status),
        spare: Sighting::of(&spare_status),
    })
}

fn compare(keeper: &[u8], spare: &[u8], loosest: Match) -> Result<Match> {
    ensure!(loosest != Match::Identical, "it is not identical");
    match copies::compare_files(keeper, spare) {
        Ok(Some(level)) if level <= loosest => Ok(level),
        // Someone has looked at these, and they need not even be pictures.
        _ if loosest == Match::Similar => Ok(Match::Similar),
        Ok(_) => bail!("it differs at full resolution"),
        Err(error) => bail!("it cannot be compared: {error}"),
    }
}

impl Verified {
    /// Fails if either file has been touched since before it was read.
    pub fn still_holds(&self, Pair { keeper, spare }: &Pair) -> Result<()> {
        for (file, seen) in [(keeper, &self.keeper), (spare, &self.spare)] {
            ensure!(Sighting::of(&status(file)?) == *seen, "{} has just changed", file.id);
        }
        Ok(())
    }
}

impl Sighting {
    fn of(status: &Metadata) -> Self {
        Self { file: FileId::of(status), stamp: Stamp::of_file(status) }
    }
}

fn status(file: &File) -> Result<Metadata> {
    let status =
        file.path.symlink_metadata().with_context(|| format!("cannot read {}", file.id))?;
    // A folder on the way may have been replaced by a link.
    let is_real = status.is_file() && file.path.canonicalize().is_ok_and(|real| real == file.path);
    ensure!(is_real, "{} is not a real file", file.id);
    Ok(status)
}

fn read(file: &File) -> Result<Vec<u8>> {
    let content =
        input::read_file(&file.path).with_context(|| format!("cannot read {}", file.id))?;
    ensure!(
        ContentHash::of(&content) == file.hash,
        "{} has changed since it was added; run `lookalike add` again",
        file.id
    );
    Ok(content)
}

fn has_motion(content: &[u8]) -> bool {
    MOTION_MARKS.iter().any(|mark| memmem::find(content, mark).is_some())
}
