//! `lookalike add`. One thread reads and sorts out the files, while batches of them are on their
//! way to the server.

mod kind;
mod sift;
mod upload;
mod walk;

use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::sift::FINGERPRINT;
use self::sift::{Lot, Sieve};
use super::client::Client;
use super::input::{self, Object};
use super::tally::Tally;
use super::terminal;
use crate::extract::ExtractorSettings;

#[derive(Args)]
#[command(
    after_help = r#"An id is the path below the folder named, or a lone file's name. The parent folder's name is
stored as `folder` in the metadata. Files of other kinds, and files already stored, are skipped.

Examples:
  lookalike add photos ~/Pictures
  lookalike add photos /media/card --prefix holiday/ --metadata '{"year": 2024}'"#
)]
pub struct AddArgs {
    /// A missing collection is created, for pictures
    collection: String,
    /// Files and folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Put this before every id
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// Set these fields in every item's metadata
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    metadata: Option<Object>,
    /// Store unchanged files again
    #[arg(long)]
    force: bool,
    /// Uploads to run at once
    #[arg(short, long, default_value = "4", value_name = "N")]
    jobs: NonZero<u8>,
}

pub async fn run(args: AddArgs, client: &Client) -> Result<()> {
    #[derive(Deserialize)]
    struct Info {
        extractor: Option<ExtractorSettings>,
    }
    let name = &args.collection;
    let mut tally = Tally::new(terminal::bar("{human_pos} of {human_len} files, {eta} left", None));
    let (extractor, stored) = match client.find(name).await? {
        Some(Info { extractor }) => {
            let message = || {
                format!(
                    "`{name}` has no extractor, so it takes no files; `lookalike import` stores descriptors"
                )
            };
            (extractor.with_context(message)?, stored_metadata(client, name).await?)
        }
        None => Default::default(),
    };
    let entries = walk::entries(&args.paths, &args.prefix.unwrap_or_default())?;
    tally.bar.set_length(entries.len() as u64);

    let mut sieve = Sieve::new(extractor, stored, args.metadata.unwrap_or_default(), args.force);
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    let reader = tokio::task::spawn_blocking(move || {
        let mut entries = entries.into_iter();
        while let Some(lot) = sieve.next_lot(&mut entries)
            && sender.blocking_send(lot).is_ok()
        {}
    });
    let store = async |lot: Lot| upload::store(client, name, lot).await;
    let mut lots = stream::poll_fn(|context| receiver.poll_recv(context))
        .map(store)
        .buffer_unordered(args.jobs.get().into());
    let count = async {
        while let Some(lot) = lots.try_next().await? {
            tally.bar.inc(lot.entries as u64);
            tally.stored += lot.stored;
            tally.unchanged += lot.unchanged;
            tally.skipped += lot.skipped;
            lot.failures.into_iter().for_each(|failure| tally.fail(failure));
        }
        Ok(reader.await?)
    };
    let ended = count.await;
    tally.finish(ended, client, "file")
}

async fn stored_metadata(
    client: &Client,
    collection: &str,
) -> Result<HashMap<String, Box<RawValue>>> {
    #[derive(Deserialize)]
    struct Page {
        items: Vec<Item>,
        next: Option<String>,
    }
    #[derive(Deserialize)]
    struct Item {
        id: String,
        metadata: Box<RawValue>,
    }
    let (mut stored, mut after) = (HashMap::new(), None);
    loop {
        let query =
            [("descriptors", Some("false")), ("limit", Some("10000")), ("after", after.as_deref())];
        let page: Page = client
            .get(client.collection(Method::GET, collection, &["items"])?.query(&query))
            .await?;
        stored.extend(page.items.into_iter().map(|item| (item.id, item.metadata)));
        after = page.next;
        if after.is_none() {
            return Ok(stored);
        }
    }
}
