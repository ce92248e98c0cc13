//! `lookalike export` and `lookalike snapshot`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use futures_util::TryStreamExt;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Method, Response};
use serde_json::json;
use tokio_util::io::ReaderStream;

use super::client::{self, Client};
use super::collections::Info;
use super::input;
use super::terminal::{self, counted};

#[derive(Args)]
#[command(after_help = "Examples:
  lookalike export photos photos.ndjson
  lookalike export photos | jq .id")]
pub struct ExportArgs {
    collection: String,
    /// Where to write. `-` is standard output
    #[arg(default_value = "-")]
    file: PathBuf,
}

#[derive(Args)]
#[command(after_help = "Examples:
  lookalike snapshot download photos photos.snapshot
  lookalike snapshot restore photos photos.snapshot --url https://other.example")]
pub struct SnapshotArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Save a collection's settings, items and thumbnails as of one moment
    Download {
        collection: String,
        /// Where to write. `-` is standard output
        file: PathBuf,
    },
    /// Create or replace a collection from a snapshot
    Restore {
        collection: String,
        file: PathBuf,
        /// Do not ask before replacing a collection
        #[arg(short, long)]
        yes: bool,
    },
}

pub async fn export(ExportArgs { collection, file }: ExportArgs, client: &Client) -> Result<()> {
    let response = client.send(client.collection(Method::GET, &collection, &["export"])?).await?;
    if file == Path::new("-") && io::stdout().is_terminal() {
        return client::lines(response)
            .try_for_each(async |line| terminal::print_json(&line))
            .await;
    }
    save(client, response, &file).await
}

pub async fn snapshot(args: SnapshotArgs, client: &Client) -> Result<()> {
    match args.action {
        Action::Download { collection, file } => {
            ensure!(
                file != Path::new("-") || !io::stdout().is_terminal(),
                "a snapshot is not text; name a file for it"
            );
            save(
                client,
                client.send(client.collection(Method::GET, &collection, &["snapshot"])?).await?,
                &file,
            )
            .await
        }
        Action::Restore { collection, file, yes } => restore(client, &collection, &file, yes).await,
    }
}

async fn restore(client: &Client, name: &str, path: &Path, yes: bool) -> Result<()> {
    let size = input::open(path)?.1.with_context(|| format!("{} is not a file", path.display()))?;
    // This also finds a wrong key before the upload begins.
    if let Some(Info { items, .. }) = client.find(name).await?
        && !yes
    {
        terminal::confirm(&format!("Replace {name} and its {}?", counted(items, "item")))?;
    }
    let bar = terminal::bar("{bytes} of {total_bytes}", Some(size));
    let request = async || {
        bar.reset();
        let (file, bar) = (tokio::fs::File::open(path).await?, bar.clone());
        let chunks = ReaderStream::with_capacity(file, 1 << 20)
            .inspect_ok(move |chunk| bar.inc(chunk.len() as u64));
        let request = client.collection(Method::PUT, name, &["snapshot"])?;
        Ok(request.header(CONTENT_LENGTH, size).body(Body::wrap_stream(chunks)))
    };
    let answer = client.send_with(request).await?.text().await?;
    bar.finish_and_clear();
    client.show(&answer, |info: Info| {
        vec![format!("Restored {} with {}.", info.name, counted(info.items, "item"))]
    })
}

async fn save(client: &Client, response: Response, path: &Path) -> Result<()> {
    if path == "-" {
        return copy(response, &mut io::stdout()).await.map(drop);
    }
    let unwritable = || format!("cannot write {}", path.display());
    let bytes = if path.exists() && !path.is_file() {
        copy(response, &mut File::create(path).with_context(unwritable)?).await?
    } else {
        // A download that fails must not cost the last good one.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut draft = tempfile::NamedTempFile::new_in(target.parent().with_context(unwritable)?)
            .with_context(unwritable)?;
        let bytes = copy(response, &mut draft).await?;
        draft.as_file().sync_all().with_context(unwritable)?;
        draft.persist(target).with_context(unwritable)?;
        bytes
    };
    let file = path.display().to_string();
    let readable = format!("Wrote {} to {file}.", indicatif::HumanBytes(bytes));
    terminal::print([if client.json {
        json!({"file": file, "bytes": bytes}).to_string()
    } else {
        readable
    }])
}

async fn copy(mut response: Response, out: &mut impl Write) -> Result<u64> {
    let bar = terminal::bar("{bytes}", response.content_length());
    while let Some(chunk) = response.chunk().await.context("the download broke off")? {
        out.write_all(&chunk)?;
        bar.inc(chunk.len() as u64);
    }
    out.flush()?;
    Ok(bar.position())
}
