//! `lookalike add`.

mod folders;
mod lot;
mod manifest;
mod options;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use reqwest::Method;
use serde_json::json;

use self::folders::Scope;
use self::lot::Sender;
use self::manifest::{Manifest, ManifestArgs};
use self::options::Options;
use super::client::Client;
use super::descriptors::{self, NamedExtractor};
use super::folder::{Root, Rules};
use super::items::{Items, Schema};
use super::tally::Tally;
use super::terminal;

#[derive(Args)]
#[command(
    after_help = r#"An id is the path below the folder named, or a lone file's name. The parent folder's name is
stored as `folder` in the metadata. Files of other kinds, and files already stored, are skipped.
An item follows its file when that is renamed or moved within the folder.

Examples:
  lookalike add photos ~/Pictures
  lookalike add photos ~/Pictures --exclude Screenshots --exclude '*.gif' --prune
  lookalike add photos ~/Pictures --descriptor words=siglip
  lookalike add photos /media/card --prefix holiday/ --metadata '{"year": 2024}'
  lookalike add shop --manifest products.csv"#
)]
pub struct AddArgs {
    /// A missing collection is created, for pictures
    collection: String,
    /// Files and folders
    #[arg(value_name = "PATH", required_unless_present = "manifest", conflicts_with = "manifest")]
    paths: Vec<PathBuf>,
    /// Pass over the files and folders with such a name or, if it has a slash, such a path
    #[arg(long, value_name = "GLOB", conflicts_with = "manifest")]
    exclude: Vec<String>,
    /// Also take the files and folders whose names start with a dot
    #[arg(long, conflicts_with = "manifest")]
    hidden: bool,
    /// Give the collection this further descriptor if it lacks it, and fill it in for every file
    #[arg(long = "descriptor", value_name = "NAME=EXTRACTOR")]
    descriptors: Vec<NamedExtractor>,
    #[command(flatten)]
    options: Options,
    /// Uploads to run at once
    #[arg(short, long, default_value = "4", value_name = "N")]
    jobs: NonZero<u8>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub async fn run(args: AddArgs, client: &Client) -> Result<()> {
    // What was typed is checked before anything is created.
    let manifest = Manifest::read(&args.manifest, &args.options)?;
    let rules = Rules::new(&args.exclude, args.hidden)?;
    let roots = args.paths.iter().map(|path| Root::new(path, &args.options.prefix));
    let roots = roots.collect::<Result<Vec<_>>>()?;

    let noun = if manifest.is_some() { "row" } else { "file" };
    let bar = terminal::bar(&format!("{{human_pos}} of {{human_len}} {noun}s, {{eta}} left"), None);
    let mut tally = Tally::new(noun, bar);
    let items = Items { client, collection: &args.collection };
    let schema = prepare(items, &args.descriptors).await?;
    let extractors = schema.as_ref().map_or_else(|| vec![Default::default()], Schema::extractors);
    ensure!(
        !extractors.is_empty(),
        "`{}` has no extractor, so it takes no files; `lookalike import` stores descriptors",
        args.collection
    );
    let schema = schema.unwrap_or_default();
    let sender = Sender { items, schema: &schema, jobs: args.jobs.get().into() };
    let ended = match manifest {
        Some(manifest) => manifest.add(args.options, &sender, &mut tally).await,
        None => {
            let scope = Scope::new(roots, &rules, args.options, extractors);
            folders::add(scope, &sender, &mut tally).await
        }
    };
    tally.finish(ended, client)
}

/// Gives the collection the descriptors that it lacks. With none to give, a missing collection is
/// left for the first picture to create.
async fn prepare(items: Items<'_>, wanted: &[NamedExtractor]) -> Result<Option<Schema>> {
    let Items { client, collection } = items;
    let schema: Option<Schema> = client.find(collection).await?;
    let mut lacking = vec![];
    for descriptor in wanted {
        if !schema.as_ref().map_or(Ok(false), |schema| descriptor.is_in(schema))? {
            lacking.push(descriptor);
        }
    }
    if lacking.is_empty() {
        return Ok(schema);
    }
    let method = if schema.is_some() { Method::PATCH } else { Method::PUT };
    let mut settings = json!({});
    descriptors::add_to(&mut settings, lacking);
    client.get(client.collection(method, collection, &[])?.json(&settings)).await
}
