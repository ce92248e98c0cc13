//! Items as NDJSON or a JSON array.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;

use super::batch::{self, BATCH_BYTES, BATCH_ITEMS};
use crate::cli::client::NDJSON;
use crate::cli::input;
use crate::cli::items::Items;
use crate::cli::tally::Tally;
use crate::http::Splitter;

const LARGEST_ITEM: usize = 1 << 30;

/// One batch at a time, so that of two items with one id the later is kept.
pub async fn store_all(
    items: Items<'_>,
    mut reader: impl Read,
    path: &Path,
    tally: &mut Tally,
) -> Result<()> {
    let mut splitter = None;
    let mut sent = 0;
    let mut chunk = vec![];
    loop {
        chunk.clear();
        let mut next = (&mut reader).take(BATCH_BYTES as u64);
        next.read_to_end(&mut chunk).with_context(|| input::unreadable(path))?;
        let splitter =
            splitter.get_or_insert_with(|| Splitter::new(input::first_sign(&chunk) != Some(b'[')));
        let texts = if chunk.is_empty() { splitter.finish() } else { splitter.push(&chunk) }?;
        ensure!(splitter.pending() <= LARGEST_ITEM, "an item may be {} MiB", LARGEST_ITEM >> 20);
        for texts in texts.chunks(BATCH_ITEMS) {
            let outcome = batch::send(items, NDJSON, ndjson(texts)).await?;
            batch::count(outcome, |index| format!("item {}", sent + index + 1), tally);
            sent += texts.len();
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
