//! Sends a lot's files as one bulk request.

use anyhow::Result;
use bytes::Bytes;
use futures_util::TryStreamExt;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use reqwest::multipart::{Form, Part};

use super::sift::{Lot, Upload};
use crate::cli::client::{Client, Refusal};
use crate::cli::tally::{Failure, Outcome};

/// Fails only for a cause that would stop every other lot too.
pub async fn store(client: &Client, collection: &str, mut lot: Lot) -> Result<Lot> {
    let uploads = std::mem::take(&mut lot.uploads);
    let mut batches = Vec::from_iter(Some(&uploads[..]).filter(|batch| !batch.is_empty()));
    while let Some(batch) = batches.pop() {
        match (send(client, collection, batch).await, batch) {
            (Ok(Outcome { stored, errors }), _) => {
                lot.stored += stored;
                let failures = errors
                    .iter()
                    .filter_map(|error| Some(failure(batch.get(error.index)?, &error.refusal)));
                lot.failures.extend(failures);
            }
            (Err(error), _) if !may_be_one_file(&error) => return Err(error),
            (Err(error), [upload]) => {
                lot.failures.push(failure(upload, &format_args!("{error:#}")))
            }
            (Err(_), _) => batches.extend(batch.chunks(batch.len().div_ceil(2)).rev()),
        }
    }
    Ok(lot)
}

/// A file past the size limit spoils its whole request. The refusal can be lost when the server
/// then hangs up.
fn may_be_one_file(error: &anyhow::Error) -> bool {
    Refusal::is(error, "too_large") || error.is::<reqwest::Error>()
}

async fn send(client: &Client, collection: &str, batch: &[Upload]) -> Result<Outcome> {
    let form = batch.iter().fold(Form::new(), |form, Upload { id, metadata, content, .. }| {
        let file = Part::stream(content.clone()).file_name("file");
        form.text("metadata", metadata.clone()).text("id", id.clone()).part("file", file)
    });
    let content_type = format!("multipart/form-data; boundary={}", form.boundary());
    // In one piece it can be sent again, and takes few system calls.
    let body = form.into_stream().try_collect::<Vec<Bytes>>().await?.concat();
    let request = client.collection(Method::POST, collection, &["items"])?;
    client.get(request.header(CONTENT_TYPE, content_type).body(body)).await
}

fn failure(upload: &Upload, cause: &dyn std::fmt::Display) -> Failure {
    Failure {
        source: upload.path.display().to_string(),
        id: Some(upload.id.clone()),
        message: cause.to_string(),
    }
}
