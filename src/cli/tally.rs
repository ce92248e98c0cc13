//! What became of each thing that `add` or `import` was given.

use std::time::Instant;

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::client::{Client, Refusal};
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

#[derive(Serialize)]
pub struct Tally {
    pub stored: usize,
    pub unchanged: usize,
    /// Files of other kinds.
    pub skipped: usize,
    failed: usize,
    errors: Vec<Failure>,
    #[serde(skip)]
    pub bar: ProgressBar,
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

impl Tally {
    pub fn new(bar: ProgressBar) -> Self {
        Self {
            stored: 0,
            unchanged: 0,
            skipped: 0,
            failed: 0,
            errors: vec![],
            bar,
            started: Instant::now(),
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.bar
            .suspend(|| terminal::complain(&format!("{}: {}", failure.source, failure.message)));
        self.failed += 1;
        self.errors.push(failure);
    }

    /// Prints the summary, even of a run that `ended` early, and fails if anything was not stored.
    pub fn finish(self, ended: Result<()>, client: &Client, noun: &str) -> Result<()> {
        self.bar.finish_and_clear();
        let seconds = self.started.elapsed().as_secs_f64();
        let mut summary = format!("Stored {} in {seconds:.1} s", counted(self.stored, noun));
        let others = [
            (self.unchanged, "unchanged"),
            (self.skipped, "skipped as of another kind"),
            (self.failed, "failed"),
        ];
        summary.extend(
            others
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, fate)| format!(", {count} {fate}")),
        );
        let printed = terminal::print([if client.json {
            serde_json::to_string(&self)?
        } else {
            summary + "."
        }]);
        ended?;
        if self.failed == 0 {
            printed
        } else {
            Err(anyhow!("{} could not be stored", counted(self.failed, noun)))
        }
    }
}
