//! `lookalike import`. Items go in batches, so that a busy server can be asked again even when they
//! come from a pipe.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use clap::Args;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::de::IgnoredAny;

use super::client::{Client, NDJSON};
use super::input::{self, Object};
use super::tally::{Failure, Outcome, Tally};
use super::terminal;
use crate::http::Splitter;

const BATCH_BYTES: u64 = 8 << 20;
/// The server lists no more failures than this for one request.
const BATCH_ITEMS: usize = 10_000;
const LARGEST_ITEM: usize = 1 << 30;

#[derive(Args)]
#[command(after_help = r#"Examples:
  lookalike import photos photos.ndjson
  lookalike import words words.ndjson --settings '{"space": {"kind": "edit"}}'
  lookalike export photos | lookalike import copy --settings "$(lookalike collections show photos --json)""#)]
pub struct ImportArgs {
    collection: String,
    /// Items as `export` writes them. `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Create the collection with these settings if it is missing: JSON, or a file that holds it.
    /// `{}` is for pictures
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    settings: Option<Object>,
}

pub async fn run(args: ImportArgs, client: &Client) -> Result<()> {
    let ((reader, size), name) = (input::open(&args.file)?, &args.collection);
    if let Some(settings) = &args.settings {
        client.send(client.collection(Method::PUT, name, &[])?.json(settings)).await?;
    }
    ensure!(
        client.find::<IgnoredAny>(name).await?.is_some(),
        "there is no collection `{name}`. To create it, give --settings: '{{}}' for pictures, or what \
         `lookalike collections show --json` prints for the exported one"
    );
    let mut tally = Tally::new(terminal::bar("{bytes}", size));
    let ended = store_all(client, &args, reader, &mut tally).await;
    tally.finish(ended, client, "item")
}

/// One batch at a time, so that of two items with one id the later is kept.
async fn store_all(
    client: &Client,
    args: &ImportArgs,
    mut reader: impl Read,
    tally: &mut Tally,
) -> Result<()> {
    let (mut splitter, mut sent, mut chunk) = (None, 0, vec![]);
    loop {
        chunk.clear();
        (&mut reader)
            .take(BATCH_BYTES)
            .read_to_end(&mut chunk)
            .with_context(|| input::unreadable(&args.file))?;
        let splitter =
            splitter.get_or_insert_with(|| Splitter::new(input::first_sign(&chunk) != Some(b'[')));
        let items = if chunk.is_empty() { splitter.finish() } else { splitter.push(&chunk) }?;
        ensure!(splitter.pending() <= LARGEST_ITEM, "an item may be {} MiB", LARGEST_ITEM >> 20);
        for batch in items.chunks(BATCH_ITEMS) {
            let request = client.collection(Method::POST, &args.collection, &["items"])?;
            let outcome: Outcome =
                client.get(request.header(CONTENT_TYPE, NDJSON).body(ndjson(batch))).await?;
            tally.stored += outcome.stored;
            for error in outcome.errors {
                let named = error.id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
                let source = format!("item {}{named}", sent + error.index + 1);
                tally.fail(Failure { source, id: error.id, message: error.refusal.to_string() });
            }
            sent += batch.len();
        }
        if chunk.is_empty() {
            return Ok(());
        }
        tally.bar.inc(chunk.len() as u64);
    }
}

/// An element of an array may span lines, which it breaks only where white space may stand.
fn ndjson(items: &[Bytes]) -> Vec<u8> {
    let mut body = vec![];
    for item in items {
        body.extend(item.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
        body.push(b'\n');
    }
    body
}
