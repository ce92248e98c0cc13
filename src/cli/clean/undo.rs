//! `lookalike clean --undo`. The files come back first, with or without a server.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::journal::{Journals, Past, Record};
use super::step::Undone;
use crate::cli::client::Client;
use crate::cli::input;
use crate::cli::items::{Fields, Items, Patch, Schema, Upload};
use crate::cli::terminal::{self, counted};

pub async fn run(client: &Client) -> Result<()> {
    let journals = Journals::lock()?;
    let Some(past) = journals.last()? else {
        return summarise(client, 0, 0, "There is nothing to undo.".into());
    };
    let mut back = vec![];
    let mut restored = 0;
    for record in past.records.iter().rev() {
        match record.step.undo() {
            Ok(undone) => {
                restored += usize::from(undone == Undone::PutBack);
                back.push(record);
            }
            Err(error) => terminal::complain(&format!("{}: {error:#}", record.step.from.display())),
        }
    }
    let failed = past.records.len() - back.len();
    let stored = store_again(client, &past, &back).await;
    summarise(client, restored, failed, format!("Put back {}.", counted(restored, "file")))?;
    stored.with_context(|| {
        format!(
            "the files' items are not in the collection yet; run `lookalike clean --undo --url {}`",
            past.run.url
        )
    })?;
    ensure!(
        failed == 0,
        "{} could not be put back. --undo tries again as long as {} exists",
        counted(failed, "file"),
        past.path.display()
    );
    Ok(std::fs::remove_file(&past.path)?)
}

async fn store_again(client: &Client, past: &Past, back: &[&Record]) -> Result<()> {
    let items = Items { client, collection: &past.run.collection };
    // The collection has been dropped since.
    let Some(schema) = client.find::<Schema>(items.collection).await? else { return Ok(()) };
    let bar = terminal::bar("{human_pos} of {human_len} items", Some(back.len() as u64));
    for Record { id, step, item } in bar.wrap_iter(back.iter().copied()) {
        let Some(item) = item else { continue };
        // An empty change asks whether the item exists, after any deletion that a killed run had
        // sent.
        let nothing = Patch { id: id.clone(), metadata: Fields::new() };
        if items.patch(&[&nothing]).await?.errors.is_empty() {
            continue;
        }
        let content = input::read_file(&step.from)?.into();
        let upload = Upload { id: id.clone(), metadata: item.metadata.clone(), content };
        let mut descriptors = item.descriptors.clone();
        descriptors.retain(|name, _| schema.is_sent(name));
        if let Some(error) = items.upload_with(&upload, &descriptors).await?.errors.first() {
            bail!("{id}: {}", error.refusal);
        }
    }
    Ok(())
}

fn summarise(client: &Client, restored: usize, failed: usize, sentence: String) -> Result<()> {
    let json = json!({"restored": restored, "failed": failed});
    terminal::print([if client.json { json.to_string() } else { sentence }])
}
