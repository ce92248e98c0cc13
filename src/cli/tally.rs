//! What became of each thing that `add` or `import` was given.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::client::{Client, Refusal};
use super::folder::PassedOver;
use super::folder::kind::Kind;
use super::terminal::{self, counted};

/// The server's answer to a bulk upload.
#[derive(Deserialize)]
pub struct Outcome {
    pub stored: usize,
    pub errors: Vec<ItemError>,
}

#[derive(Deserialize)]
pub struct ItemError {
    pub index: usize,
    pub id: Option<String>,
    #[serde(flatten)]
    pub refusal: Refusal,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub stored: usize,
    pub unchanged: usize,
    /// Items that followed their files to other paths.
    pub moved: usize,
    /// Items of which only the metadata changed.
    pub updated: usize,
    /// Files of other kinds.
    pub skipped: usize,
    pub skipped_kinds: BTreeMap<Kind, usize>,
    pub passed_over: BTreeMap<PassedOver, usize>,
    /// Items that remain although their files, or their rows, have gone.
    pub gone: usize,
    pub pruned: usize,
    pub failed: usize,
}

#[derive(Serialize)]
pub struct Tally {
    #[serde(flatten)]
    pub counts: Counts,
    errors: Vec<Failure>,
    #[serde(skip)]
    pub bar: ProgressBar,
    /// What is counted.
    #[serde(skip)]
    noun: &'static str,
    #[serde(skip)]
    started: Instant,
}

#[derive(Serialize)]
pub struct Failure {
    /// A file's path, or an item's place in the input.
    pub source: String,
    pub id: Option<String>,
    pub message: String,
}

impl Counts {
    pub fn skip(&mut self, kind: Kind, files: usize) {
        self.skipped += files;
        *self.skipped_kinds.entry(kind).or_default() += files;
    }

    /// How many things now have an item.
    pub fn taken(&self) -> usize {
        self.stored + self.unchanged + self.moved + self.updated
    }
}

impl Tally {
    pub fn new(noun: &'static str, bar: ProgressBar) -> Self {
        Self { counts: Counts::default(), errors: vec![], bar, noun, started: Instant::now() }
    }

    pub fn fail(&mut self, failure: Failure) {
        terminal::complain(&format!("{}: {}", failure.source, failure.message));
        self.counts.failed += 1;
        self.errors.push(failure);
    }

    /// Prints the summary, even of a run that `ended` early, and fails if anything was not stored.
    pub fn finish(self, ended: Result<()>, client: &Client) -> Result<()> {
        self.bar.finish_and_clear();
        let lines = if client.json { vec![serde_json::to_string(&self)?] } else { self.summary() };
        let printed = terminal::print(lines);
        ended?;
        let failed = self.counts.failed;
        ensure!(failed == 0, "{} could not be stored", counted(failed, self.noun));
        printed
    }

    fn summary(&self) -> Vec<String> {
        let Self { counts, noun, .. } = self;
        let seconds = self.started.elapsed().as_secs_f64();
        let mut first = format!("Stored {} in {seconds:.1} s", counted(counts.stored, noun));
        let others = [
            (counts.unchanged, "unchanged"),
            (counts.moved, "moved"),
            (counts.updated, "with new metadata"),
            (counts.pruned, "pruned"),
            (counts.failed, "failed"),
        ];
        for (count, fate) in others.into_iter().filter(|(count, _)| *count > 0) {
            first += &format!(", {count} {fate}");
        }
        let mut lines = vec![first + "."];
        if counts.skipped > 0 {
            let mut kinds = counts.skipped_kinds.iter().map(|(kind, &n)| counted(n, kind.noun()));
            lines.push(format!("Skipped {}.", kinds.join(", ")));
        }
        if !counts.passed_over.is_empty() {
            let mut reasons = counts.passed_over.iter().map(|(&why, &n)| passed_over(why, n));
            lines.push(format!("Passed over {}.", reasons.join(", ")));
        }
        match counts.gone {
            0 => {}
            1 => lines.push(format!("1 {noun} has gone. Add --prune to remove its item.")),
            gone => {
                lines.push(format!("{gone} {noun}s have gone. Add --prune to remove their items."))
            }
        }
        lines
    }
}

fn passed_over(reason: PassedOver, count: usize) -> String {
    match reason {
        PassedOver::Hidden => counted(count, "hidden name") + " (see --hidden)",
        PassedOver::Excluded => counted(count, "excluded name"),
        PassedOver::System => counted(count, "system folder"),
        PassedOver::Link => counted(count, "link"),
        PassedOver::BrokenLink => counted(count, "broken link"),
    }
}
