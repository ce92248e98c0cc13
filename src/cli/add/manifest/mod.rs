//! Brings a collection in step with a CSV file that lists pictures and their metadata.

mod examine;
mod fetch;
mod rows;
mod table;
mod values;

use std::collections::HashSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use encoding_rs::Encoding;
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio::sync::mpsc;

use self::examine::Examiner;
use self::fetch::Fetcher;
use self::rows::{Product, Reading};
use self::table::{BadRow, Table};
use self::values::Decimal;
use super::lot::{Lot, Sender, Task};
use super::options::Options;
use crate::cli::fingerprint::Origin;
use crate::cli::input;
use crate::cli::items::Stored;
use crate::cli::tally::{Failure, Tally};

/// Rows in progress at once, for each connection that one host may have.
const ROWS_A_CONNECTION: usize = 4;

#[derive(Args)]
#[command(next_help_heading = "Options for a manifest")]
pub struct ManifestArgs {
    /// A CSV file with the columns `id`, and `file` or `url`. The others become metadata
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Its encoding, such as windows-1252, if it has no byte-order mark
    #[arg(long, default_value = "utf-8", value_name = "NAME", value_parser = encoding)]
    encoding: &'static Encoding,
    /// The decimal mark in its numbers [default: the one that each column shows]
    #[arg(long, value_name = "MARK", requires = "manifest")]
    decimal: Option<Decimal>,
    /// Store this column as text, whatever it looks like
    #[arg(long = "text-column", value_name = "NAME", requires = "manifest")]
    text_columns: Vec<String>,
    /// Downloads at once from one host
    #[arg(long, default_value = "4", value_name = "N")]
    connections: NonZero<u8>,
    /// The largest download
    #[arg(long, default_value = "64", value_name = "MIB")]
    max_download_mb: NonZero<u16>,
}

pub struct Manifest {
    products: Vec<Product>,
    bad_rows: Vec<BadRow>,
    examiner: Examiner,
    rows_at_once: usize,
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label(label.as_bytes())
        .context("expected a name such as windows-1252 or shift_jis")
}

impl Manifest {
    /// `None` if there is none to read.
    pub fn read(args: &ManifestArgs, options: &Options) -> Result<Option<Self>> {
        let Some(path) = &args.manifest else { return Ok(None) };
        let bytes = input::read(path)?;
        let manifest = Self::parse(&bytes, path, args, options);
        manifest.map(Some).with_context(|| input::unreadable(path))
    }

    fn parse(bytes: &[u8], path: &Path, args: &ManifestArgs, options: &Options) -> Result<Self> {
        ensure!(
            !bytes.starts_with(input::ZIP_START),
            "it is a workbook or an archive; save it as CSV"
        );
        let text = input::decode(bytes, args.encoding).map_err(|error| {
            anyhow!(
                "{error}; save it as \"CSV UTF-8\", or give its --encoding, such as windows-1252"
            )
        })?;
        let mut table = Table::parse(&text)?;
        let reading = Reading {
            folder: path.parent().unwrap_or(path),
            prefix: &options.prefix,
            decimal: args.decimal,
            text_columns: &args.text_columns,
        };
        let mut products = reading.products(&mut table)?;
        products.iter_mut().for_each(|product| product.fields.extend(options.metadata.clone()));
        table.bad_rows.sort_by_key(|bad| bad.line);

        let real_path = path.canonicalize().ok().filter(|real| real.is_file());
        ensure!(real_path.is_some() || !options.prune, "--prune needs a manifest that is a file");
        ensure!(
            !products.is_empty() || !options.prune,
            "it has no good row, so nothing was pruned"
        );
        let origin = Origin::of_path(real_path.as_deref().unwrap_or(path), &options.prefix);
        let connections = usize::from(args.connections.get());
        let fetcher = Fetcher::new(usize::from(args.max_download_mb.get()) << 20, connections);
        Ok(Self {
            products,
            bad_rows: table.bad_rows,
            examiner: Examiner { fetcher, origin, force: options.force },
            rows_at_once: ROWS_A_CONNECTION * connections,
        })
    }

    pub async fn add(self, options: Options, sender: &Sender<'_>, tally: &mut Tally) -> Result<()> {
        let stored = sender.items.list().await?;
        let gone = self.gone(&stored, &options.prefix);
        // A row that could not be read may well be that of an item that seems to have gone.
        let may_prune = options.prune && self.bad_rows.iter().all(|bad| bad.id.is_some());
        for BadRow { line, id, message } in &self.bad_rows {
            let id = id.as_ref().map(|id| format!("{}{id}", options.prefix));
            tally.fail(Failure {
                source: source(*line, id.as_deref()),
                id,
                message: message.clone(),
            });
        }
        tally.bar.set_length(self.products.len() as u64);
        let (lots, receiver) = mpsc::channel(1);
        let examining = tokio::spawn(self.examine(stored, lots, tally.bar.clone()));
        sender.send_all(receiver, tally).await?;
        examining.await??;
        if may_prune {
            sender.items.delete(&gone).await?;
            tally.counts.pruned = gone.len();
        } else {
            tally.counts.gone = gone.len();
        }
        ensure!(
            may_prune || !options.prune,
            "nothing was pruned, since a row has no id that can be read"
        );
        Ok(())
    }

    /// The ids of the items that came from this manifest, and have no row in it now.
    fn gone(&self, stored: &Stored, prefix: &str) -> Vec<String> {
        let good = self.products.iter().map(|product| product.id.clone());
        let bad =
            self.bad_rows.iter().filter_map(|bad| Some(format!("{prefix}{}", bad.id.as_ref()?)));
        let listed: HashSet<String> = good.chain(bad).collect();
        let origin = &self.examiner.origin;
        let gone = stored
            .iter()
            .filter(|(id, item)| item.came_from(id, origin, prefix) && !listed.contains(*id));
        gone.map(|(id, _)| id.clone()).collect()
    }

    async fn examine(
        self,
        mut stored: Stored,
        lots: mpsc::Sender<Lot>,
        bar: ProgressBar,
    ) -> Result<()> {
        let examiner = Arc::new(self.examiner);
        // Each is a task of its own, so that a download goes on while the server is slow.
        let start = |product: Product| {
            let examiner = examiner.clone();
            let item = stored.remove(&product.id);
            tokio::spawn(async move {
                let id = product.id.clone();
                let source = source(product.line, Some(&id));
                Task { source, id, action: examiner.action(product, item).await }
            })
        };
        let mut tasks = stream::iter(self.products).map(start).buffer_unordered(self.rows_at_once);
        let mut lot = Lot::default();
        while let Some(task) = tasks.next().await {
            bar.inc(1);
            if let Some(full) = lot.push(task?) {
                lots.send(full).await?;
            }
        }
        Ok(lots.send(lot).await?)
    }
}

fn source(line: usize, id: Option<&str>) -> String {
    format!("line {line}{}", id.map(|id| format!(" ({id})")).unwrap_or_default())
}
