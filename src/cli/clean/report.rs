//! What a run keeps, moves and leaves.

use std::path::Path;

use anyhow::Result;
use indicatif::HumanBytes;
use itertools::Itertools;
use serde::Serialize;

use super::choose::Pair;
use super::destination::Destination;
use super::verify::Verified;
use crate::cli::terminal::{self, counted, word};
use crate::copies::Match;

#[derive(Default, Serialize)]
pub struct Report {
    applied: bool,
    /// What the moved files take up.
    bytes: u64,
    moved: Vec<Moved>,
    /// Files that are not certainly spare.
    left: Vec<Left>,
    /// Spare files that could not be moved.
    failed: Vec<Left>,
}

#[derive(Serialize)]
struct Moved {
    id: String,
    keep: String,
    r#match: Match,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
}

#[derive(Serialize)]
struct Left {
    id: String,
    reason: String,
}

impl Report {
    pub fn new(applied: bool) -> Self {
        Self { applied, ..Self::default() }
    }

    pub fn moved(&mut self, pair: &Pair, verified: &Verified, to: Option<&Path>) {
        self.bytes += verified.freed_bytes;
        self.moved.push(Moved {
            id: pair.spare.id.clone(),
            keep: pair.keeper.id.clone(),
            r#match: verified.level,
            bytes: verified.freed_bytes,
            to: to.map(|to| to.display().to_string()),
        });
    }

    pub fn leave(&mut self, id: &str, reason: String) {
        self.left.push(Left { id: id.into(), reason });
    }

    pub fn fail(&mut self, id: &str, error: &anyhow::Error) {
        terminal::complain(&format!("{id}: {error:#}"));
        self.failed.push(Left { id: id.into(), reason: format!("{error:#}") });
    }

    pub fn failed(&self) -> usize {
        self.failed.len()
    }

    pub fn print(&self, json: bool, destination: &Destination) -> Result<()> {
        if json {
            return terminal::print([serde_json::to_string(self)?]);
        }
        let mut lines = vec![];
        for (keep, moved) in &self.moved.iter().chunk_by(|moved| &moved.keep) {
            lines.push(format!("keep   {keep}"));
            lines.extend(moved.map(|Moved { id, r#match, bytes, .. }| {
                format!("move   {id}  ({}, {})", word(r#match), HumanBytes(*bytes))
            }));
            lines.push(String::new());
        }
        lines.extend(self.left.iter().map(|Left { id, reason }| format!("leave  {id}: {reason}")));
        if !self.left.is_empty() {
            lines.push(String::new());
        }
        lines.extend(self.summary(destination));
        terminal::print(lines)
    }

    fn summary(&self, destination: &Destination) -> Vec<String> {
        if self.moved.is_empty() {
            let verb = if self.applied { "was moved" } else { "is spare" };
            return vec![format!("No file {verb}.")];
        }
        let files = counted(self.moved.len(), "file");
        let amount = format!("{} ({} bytes)", HumanBytes(self.bytes), self.bytes);
        let (verb, next) = match self.applied {
            true => ("Moved", "`lookalike clean --undo` puts them back."),
            false => ("Would move", "Nothing has been changed. Add --apply to move them."),
        };
        let how = destination.how_room_is_freed();
        vec![format!("{verb} {files} {destination}. {how} frees {amount}."), next.into()]
    }
}
