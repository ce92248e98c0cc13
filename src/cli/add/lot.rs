//! What is to be done for each file or row, and doing it in batches.

use std::fmt::Display;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::Receiver;

use crate::cli::client::Refusal;
use crate::cli::folder::kind::Kind;
use crate::cli::items::{Items, Patch, Schema, Upload};
use crate::cli::tally::{Failure, Outcome, Tally};

const LOT_UPLOADS: usize = 32;
const LOT_BYTES: usize = 8 << 20;
const LOT_TASKS: usize = 1024;

pub struct Task {
    /// A file's path, or a row's line.
    pub source: String,
    pub id: String,
    pub action: Action,
}

pub enum Action {
    Upload(Upload),
    Patch(Patch, Fate),
    /// There is nothing left to send.
    Count(Fate),
}

pub enum Fate {
    Stored,
    Unchanged,
    Moved,
    Updated,
    Skipped(Kind),
    Failed(String),
}

#[derive(Default)]
pub struct Lot {
    tasks: Vec<Task>,
    uploads: usize,
    bytes: usize,
}

pub struct Sender<'a> {
    pub items: Items<'a>,
    pub schema: &'a Schema,
    /// Lots on their way at once.
    pub jobs: usize,
}

impl Action {
    pub fn failed(cause: &dyn Display) -> Self {
        Self::Count(Fate::Failed(format!("{cause:#}")))
    }

    fn upload(&self) -> Option<&Upload> {
        if let Self::Upload(upload) = self { Some(upload) } else { None }
    }

    fn patch(&self) -> Option<&Patch> {
        if let Self::Patch(patch, _) = self { Some(patch) } else { None }
    }
}

impl Lot {
    /// Gives the lot away once it is full.
    pub fn push(&mut self, task: Task) -> Option<Self> {
        if let Some(upload) = task.action.upload() {
            self.uploads += 1;
            self.bytes += upload.content.len();
        }
        self.tasks.push(task);
        let is_full =
            self.uploads >= LOT_UPLOADS || self.bytes >= LOT_BYTES || self.tasks.len() >= LOT_TASKS;
        is_full.then(|| std::mem::take(self))
    }
}

impl Sender<'_> {
    /// Fails only for a cause that would stop every other lot too.
    pub async fn send_all(&self, mut lots: Receiver<Lot>, tally: &mut Tally) -> Result<()> {
        let lots = stream::poll_fn(|context| lots.poll_recv(context));
        let mut sent = lots.map(|lot| self.send(lot.tasks)).buffer_unordered(self.jobs);
        while let Some(tasks) = sent.try_next().await? {
            tasks.into_iter().for_each(|task| count(task, tally));
        }
        Ok(())
    }

    async fn send(&self, mut tasks: Vec<Task>) -> Result<Vec<Task>> {
        let mut uploads = vec![];
        let mut patches = vec![];
        for task in &mut tasks {
            match &task.action {
                Action::Upload(_) => uploads.push(task),
                Action::Patch(..) => patches.push(task),
                Action::Count(_) => {}
            }
        }
        if !uploads.is_empty() {
            self.upload(&mut uploads).await?;
        }
        if !patches.is_empty() {
            let body: Vec<_> = patches.iter().filter_map(|task| task.action.patch()).collect();
            note(self.items.patch(&body).await?, &mut patches);
        }
        Ok(tasks)
    }

    /// A file past the size limit spoils its whole request, so such a batch is halved until the
    /// file is alone.
    async fn upload(&self, tasks: &mut [&mut Task]) -> Result<()> {
        let mut batches = vec![tasks];
        while let Some(batch) = batches.pop() {
            match self.items.upload(batch.iter().filter_map(|task| task.action.upload())).await {
                Ok(outcome) => note(outcome, batch),
                Err(error) if !may_be_one_file(&error) => return Err(error),
                Err(error) if batch.len() == 1 => batch[0].action = Action::failed(&error),
                Err(_) => batches.extend(batch.chunks_mut(batch.len().div_ceil(2)).rev()),
            }
        }
        Ok(())
    }
}

/// The refusal of a large file can be lost when the server then hangs up.
fn may_be_one_file(error: &anyhow::Error) -> bool {
    Refusal::is(error, "too_large") || error.is::<reqwest::Error>()
}

/// Marks the tasks that the server refused.
fn note(outcome: Outcome, batch: &mut [&mut Task]) {
    for error in outcome.errors {
        if let Some(task) = batch.get_mut(error.index) {
            task.action = Action::failed(&error.refusal);
        }
    }
}

fn count(Task { source, id, action }: Task, tally: &mut Tally) {
    let fate = match action {
        Action::Upload(_) => Fate::Stored,
        Action::Patch(_, fate) | Action::Count(fate) => fate,
    };
    match fate {
        Fate::Stored => tally.counts.stored += 1,
        Fate::Unchanged => tally.counts.unchanged += 1,
        Fate::Moved => tally.counts.moved += 1,
        Fate::Updated => tally.counts.updated += 1,
        Fate::Skipped(kind) => tally.counts.skip(kind, 1),
        Fate::Failed(message) => tally.fail(Failure { source, id: Some(id), message }),
    }
}
