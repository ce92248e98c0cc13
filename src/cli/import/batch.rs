//! One request's worth of items.

use anyhow::Result;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use crate::cli::items::Items;
use crate::cli::tally::{Failure, Outcome, Tally};

pub const BATCH_BYTES: usize = 8 << 20;
/// The server lists no more failures than this for one request.
pub const BATCH_ITEMS: usize = 10_000;

pub async fn send(items: Items<'_>, content_type: &str, body: Vec<u8>) -> Result<Outcome> {
    let request = items.client.collection(Method::POST, items.collection, &["items"])?;
    items.client.get(request.header(CONTENT_TYPE, content_type).body(body)).await
}

/// `place` words an item's index in the batch as its place in the input.
pub fn count(outcome: Outcome, place: impl Fn(usize) -> String, tally: &mut Tally) {
    tally.counts.stored += outcome.stored;
    for error in outcome.errors {
        let named = error.id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        let source = place(error.index) + &named;
        tally.fail(Failure { source, id: error.id, message: error.refusal.to_string() });
    }
}
