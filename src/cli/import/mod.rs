//! `lookalike import`. Items go in batches, so that a busy server can be asked again even when they
//! come from a pipe.

mod array;
mod batch;
mod ids;
mod json;

use std::io::{Cursor, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use self::array::Array;
use self::ids::{Ids, NPY_START};
use super::client::Client;
use super::input::{self, Object};
use super::items::Items;
use super::tally::Tally;
use super::terminal;

#[derive(Args)]
#[command(after_help = r#"Examples:
  lookalike import photos photos.ndjson
  lookalike import words words.ndjson --settings '{"space": {"kind": "edit"}}'
  lookalike import notes vectors.npy --ids ids.txt --settings '{"space": {"kind": "cosine", "dims": 384}}'
  lookalike export photos | lookalike import copy --settings "$(lookalike collections show photos --json)""#)]
pub struct ImportArgs {
    collection: String,
    /// Items as `export` writes them, or a .npy array with a vector in each row. `-` is standard
    /// input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The ids of an array's rows: one on each line, or a .npy array [default: 0, 1, 2...]
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    /// Create the collection with these settings if it is missing: JSON, or a file that holds it.
    /// `{}` is for pictures
    #[arg(long, value_name = "JSON", value_parser = input::object::<Object>)]
    settings: Option<Object>,
}

#[derive(Deserialize)]
struct Info {
    space: Space,
}

#[derive(Deserialize)]
struct Space {
    dims: Option<usize>,
}

pub async fn run(args: ImportArgs, client: &Client) -> Result<()> {
    let unreadable = || input::unreadable(&args.file);
    let (mut reader, size) = input::open(&args.file)?;
    let mut start = vec![];
    (&mut reader).take(NPY_START.len() as u64).read_to_end(&mut start).with_context(unreadable)?;
    ensure!(!start.starts_with(input::ZIP_START), "{}: unpack this archive first", unreadable());
    let is_array = start == NPY_START;
    let reader = Cursor::new(start).chain(reader);
    let items = Items { client, collection: &args.collection };
    if is_array {
        let array = Array::open(Box::new(reader), size).with_context(unreadable)?;
        return import_array(array, &args, items).await;
    }
    ensure!(args.ids.is_none(), "--ids is for a .npy array, and {} is none", args.file.display());
    let example = "'{}' for pictures, or what `lookalike collections show --json` prints for the \
                   exported one";
    prepare(&args, items, example).await?;
    let mut tally = Tally::new("item", terminal::bar("{bytes}", size));
    let ended = json::store_all(items, reader, &args.file, &mut tally).await;
    tally.finish(ended, client)
}

async fn import_array(array: Array, args: &ImportArgs, items: Items<'_>) -> Result<()> {
    let ids = Ids::read(args.ids.as_deref(), array.rows)?;
    let dims = array.dims;
    let example = format!(r#"'{{"space": {{"kind": "cosine", "dims": {dims}}}}}', or with "lp""#);
    let Info { space } = prepare(args, items, &example).await?;
    if let Some(wanted) = space.dims.filter(|&wanted| wanted != dims) {
        bail!(
            "`{}` has vectors of {wanted} numbers, but the array's rows have {dims}",
            items.collection
        );
    }
    let bar = terminal::bar("{human_pos} of {human_len} vectors", Some(array.rows as u64));
    let mut tally = Tally::new("item", bar);
    let ended = array.store_all(ids, items, &mut tally).await;
    tally.finish(ended, items.client)
}

async fn prepare(args: &ImportArgs, items: Items<'_>, example: &str) -> Result<Info> {
    let Items { client, collection } = items;
    if let Some(settings) = &args.settings {
        return client.get(client.collection(Method::PUT, collection, &[])?.json(settings)).await;
    }
    client.find(collection).await?.with_context(|| {
        format!("there is no collection `{collection}`. To create it, give --settings: {example}")
    })
}
