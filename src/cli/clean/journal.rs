//! What each run has moved, for `--undo`. A run's journal is a line about the run, and then a line
//! for each move, which is on the disk before the move begins.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::disk::{self, PRIVATE_FILE};
use super::step::Step;
use crate::cli::items::{Additions, Items};

const EXTENSION: &str = "ndjson";

/// The user's journals. While this lives, no other run can move files.
pub struct Journals {
    folder: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub url: String,
    pub collection: String,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub step: Step,
    pub item: Option<Additions>,
}

/// That of the run in progress.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// Where each line ends.
    ends: Vec<u64>,
    _journals: Journals,
}

/// That of an earlier run.
pub struct Past {
    pub path: PathBuf,
    pub run: Run,
    pub records: Vec<Record>,
}

impl Run {
    pub fn new(items: Items) -> Self {
        Self { url: items.client.url(), collection: items.collection.into() }
    }
}

impl Journals {
    pub fn lock() -> Result<Self> {
        let state = dirs::state_dir().or_else(dirs::data_local_dir);
        let folder = state.context("there is no home folder to keep a journal in")?;
        let folder = folder.join("lookalike/clean");
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock =
            lock.with_context(|| format!("cannot keep a journal in {}", folder.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { folder, _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!("another `lookalike clean` is running"),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the journal"),
        }
    }

    pub fn begin(self, run: Run) -> Result<Journal> {
        let path = self.path(self.numbers()?.last().map_or(1, |last| last + 1));
        let unwritable = || format!("cannot write the journal {}", path.display());
        let mut options = OpenOptions::new();
        let file = options.write(true).create_new(true).mode(PRIVATE_FILE).open(&path);
        let file = file.with_context(unwritable)?;
        disk::sync_parent(&path).with_context(unwritable)?;
        let mut journal = Journal { path, file, ends: vec![], _journals: self };
        journal.append(&run)?;
        Ok(journal)
    }

    /// The last run that began a move.
    pub fn last(&self) -> Result<Option<Past>> {
        for number in self.numbers()?.into_iter().rev() {
            let path = self.path(number);
            let past = Past::read(path.clone());
            match past.with_context(|| format!("cannot read the journal {}", path.display()))? {
                None => fs::remove_file(path)?,
                past => return Ok(past),
            }
        }
        Ok(None)
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number}.{EXTENSION}"))
    }

    fn numbers(&self) -> Result<Vec<u64>> {
        let mut numbers = vec![];
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name();
            let stem =
                name.to_str().and_then(|name| name.strip_suffix(EXTENSION)?.strip_suffix('.'));
            numbers.extend(stem.and_then(|stem| stem.parse::<u64>().ok()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }
}

impl Journal {
    pub fn append(&mut self, line: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(line)?;
        line.push(b'\n');
        let written =
            self.file.write_all_at(&line, self.end()).and_then(|()| self.file.sync_data());
        written.with_context(|| format!("cannot write the journal {}", self.path.display()))?;
        self.ends.push(self.end() + line.len() as u64);
        Ok(())
    }

    /// Takes back the last line, whose move did not happen.
    pub fn retract(&mut self) -> Result<()> {
        self.ends.pop();
        Ok(self.file.set_len(self.end())?)
    }

    fn end(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }
}

impl Drop for Journal {
    /// A run that moved nothing is not the one to undo.
    fn drop(&mut self) {
        if self.ends.len() <= 1 {
            fs::remove_file(&self.path).ok();
        }
    }
}

impl Past {
    /// `None` if the run was killed before its first move.
    fn read(path: PathBuf) -> Result<Option<Self>> {
        let text = fs::read(&path)?;
        // A line that was cut short is of a move that never began.
        let mut lines =
            text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let Some(first) = lines.next() else { return Ok(None) };
        let run = serde_json::from_slice(first)?;
        let records: Vec<Record> = lines.map(serde_json::from_slice).collect::<Result<_, _>>()?;
        Ok((!records.is_empty()).then_some(Self { path, run, records }))
    }
}
