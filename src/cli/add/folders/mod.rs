//! Brings a collection in step with files and folders.

mod examine;
mod memo;
mod moves;
mod scope;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use self::examine::Examiner;
use self::memo::Memo;
pub use self::scope::Scope;
use super::lot::{Lot, Sender};
use crate::cli::items::{Items, Stored};
use crate::cli::tally::{Failure, Tally};
use crate::cli::terminal::{self, counted};

pub async fn add(scope: Scope, sender: &Sender<'_>, tally: &mut Tally) -> Result<()> {
    let scope = Arc::new(scope);
    let items = sender.items;
    if scope.options.prune {
        scope.refuse_empty_folders()?;
    }
    tally.counts.passed_over = scope.listing.passed_over.clone();
    let memo = Memo::new(&scope, items);
    if !memo.recall(sender.schema, &mut tally.counts) {
        synchronise(&scope, sender, tally, &memo).await?;
    }
    let counts = &tally.counts;
    ensure!(
        counts.taken() + counts.failed > 0 || counts.skipped == 0,
        "none of these files is of a kind that `{}` takes",
        items.collection
    );
    Ok(())
}

async fn synchronise(
    scope: &Arc<Scope>,
    sender: &Sender<'_>,
    tally: &mut Tally,
    memo: &Memo,
) -> Result<()> {
    let items = sender.items;
    for unreadable in &scope.listing.unreadable {
        let source = unreadable.path.display().to_string();
        tally.fail(Failure { source, id: None, message: unreadable.error.to_string() });
    }
    let mut stored = items.list().await?;
    let entries = &scope.listing.entries;
    let unsettled = scope.unsettled(&stored);
    tally.counts.unchanged = entries.len() - unsettled.len();
    tally.bar.set_length(unsettled.len() as u64);

    let found = moves::find(scope, &stored, &unsettled, &tally.bar);
    moves::apply(&found, scope, items, &mut stored).await?;
    let gone = scope.gone(&stored);
    if scope.options.prune {
        mention_unknown_origins(scope, &stored, &gone);
    }

    // One thread reads the files, while batches of them are on their way to the server.
    let moved: HashSet<String> = found.into_iter().map(|step| step.to).collect();
    let mut examiner = Examiner::new(scope.clone(), stored, moved);
    let (lots, receiver) = mpsc::channel(1);
    let bar = tally.bar.clone();
    let reader = spawn_blocking(move || {
        let mut lot = Lot::default();
        for index in bar.wrap_iter(unsettled.into_iter()) {
            if let Some(full) = lot.push(examiner.task(index)) {
                lots.blocking_send(full).ok()?;
            }
        }
        lots.blocking_send(lot).ok()
    });
    sender.send_all(receiver, tally).await?;
    reader.await?;

    if scope.options.prune {
        items.delete(&gone).await?;
        tally.counts.pruned = gone.len();
    } else {
        tally.counts.gone = gone.len();
    }
    if tally.counts.failed == 0 && tally.counts.taken() > 0 {
        remember(scope, items, sender.schema.version.as_deref(), tally, memo).await?;
    }
    Ok(())
}

/// Leaves a memo, if the collection as it is now holds every file.
async fn remember(
    scope: &Scope,
    items: Items<'_>,
    version_before: Option<&str>,
    tally: &Tally,
    memo: &Memo,
) -> Result<()> {
    let Some(version) = items.schema().await?.version else { return Ok(()) };
    // Not all of the writes since then need have been ours.
    if Some(version.as_str()) != version_before {
        let stored = items.list().await?;
        let entries = scope.listing.entries.iter();
        let held = entries.filter(|entry| scope.is_held(entry, &stored)).count();
        if held != tally.counts.taken() || scope.gone(&stored).len() != tally.counts.gone {
            return Ok(());
        }
    }
    memo.keep(version, &tally.counts);
    Ok(())
}

fn mention_unknown_origins(scope: &Scope, stored: &Stored, gone: &[String]) {
    let gone: HashSet<&String> = gone.iter().collect();
    let unknown = scope
        .unlisted(stored)
        .filter(|(id, item)| {
            item.fingerprint.is_some() && item.origin().is_none() && !gone.contains(id)
        })
        .count();
    if unknown > 0 {
        terminal::complain(&format!(
            "Not pruned: {} from version 0.1, which did not record the folder.",
            counted(unknown, "item")
        ));
    }
}
