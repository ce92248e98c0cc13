//! `lookalike clean`. These may be people's only photos, so the server only proposes: each move is
//! decided from the two files, written to a journal first, and is a rename that replaces nothing.

mod choose;
mod companions;
mod destination;
mod disk;
mod journal;
mod library;
mod path_text;
mod plan;
mod report;
mod step;
mod trash;
mod undo;
mod verify;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use tokio::task::spawn_blocking;

use self::choose::Pair;
use self::destination::Destination;
use self::journal::{Journal, Journals, Record, Run};
use self::library::Library;
use self::plan::Plan;
use self::report::Report;
use self::verify::Verified;
use super::client::Client;
use super::items::{Items, Schema};
use super::{input, terminal};
use crate::copies::Match;

/// Pairs of files that are compared at once. Each may take a good deal of memory.
const COMPARISONS: usize = 4;

#[derive(Args)]
#[command(
    after_help = "Nothing is deleted or overwritten. Before each move both files are read again and compared.

Examples:
  lookalike clean photos ~/Pictures                 # list what would be moved
  lookalike clean photos ~/Pictures --apply         # move spare copies to the trash
  lookalike clean photos ~/Pictures --apply --to ~/Spare
  lookalike clean photos ~/Pictures --plan plan.json --apply
  lookalike clean --undo"
)]
pub struct CleanArgs {
    #[arg(required_unless_present = "undo")]
    collection: Option<String>,
    /// The folder that was given to `add`
    #[arg(required_unless_present = "undo")]
    folder: Option<PathBuf>,
    /// How alike two files must be. Looser than `copy` needs a --plan [default: the plan's, or
    /// copy]
    #[arg(long = "match", value_name = "LEVEL", value_parser = input::level())]
    level: Option<Match>,
    /// The groups to clean, from the console or from `lookalike duplicates --json`
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Move the spare copies. Without this, they are only listed
    #[arg(long)]
    apply: bool,
    /// Move them below this folder, and not to the trash
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
    /// Put back what the last run moved
    #[arg(long, conflicts_with_all = ["collection", "folder", "level", "plan", "to"])]
    undo: bool,
}

/// What carries out the moves of a run with `--apply`.
struct Mover<'a> {
    items: Items<'a>,
    schema: Schema,
    destination: &'a Destination,
    journal: Journal,
}

impl CleanArgs {
    /// For `--undo`, the server that the last run called.
    pub fn earlier_url(&self) -> Option<String> {
        let journals = self.undo.then(Journals::lock)?.ok()?;
        Some(journals.last().ok()??.run.url)
    }
}

pub async fn run(args: CleanArgs, client: &Client) -> Result<()> {
    let (Some(collection), Some(folder)) = (&args.collection, &args.folder) else {
        return undo::run(client).await;
    };
    let items = Items { client, collection };
    let root = Library::root(folder)?;
    let destination = Destination::new(args.to.as_deref(), &root.base)?;
    let schema = items.schema().await?;
    let mut mover = None;
    if args.apply {
        let journal = Journals::lock()?.begin(Run::new(items))?;
        mover = Some(Mover { items, schema, destination: &destination, journal });
    }
    let plan = match &args.plan {
        Some(path) => Plan::read(path, args.level)?,
        None => Plan::ask(items, args.level).await?,
    };
    let library = Library::new(root, items.list().await?)?;
    let mut report = Report::new(args.apply);
    let pairs = choose::pairs(&plan, &library, &mut report);
    let ended = clean(pairs, plan.level, mover, &mut report).await;
    let printed = report.print(client.json, &destination);
    ended?;
    let failed = report.failed();
    ensure!(failed == 0, "{} could not be moved", terminal::counted(failed, "file"));
    printed
}

async fn clean(
    pairs: Vec<Pair>,
    level: Match,
    mut mover: Option<Mover<'_>>,
    report: &mut Report,
) -> Result<()> {
    let bar =
        terminal::bar("{human_pos} of {human_len} files, {eta} left", Some(pairs.len() as u64));
    let compare = |pair: Pair| spawn_blocking(move || (verify::verify(&pair, level), pair));
    let mut compared = stream::iter(pairs).map(compare).buffered(COMPARISONS);
    while let Some(outcome) = compared.next().await {
        let (verdict, pair) = outcome?;
        match (verdict, &mut mover) {
            (Err(reason), _) => report.leave(&pair.spare.id, format!("{reason:#}")),
            (Ok(verified), None) => report.moved(&pair, &verified, None),
            (Ok(verified), Some(mover)) => mover.set_aside(&pair, &verified, report).await?,
        }
        bar.inc(1);
    }
    Ok(())
}

impl Mover<'_> {
    /// Fails only for a cause that would stop every other move too.
    async fn set_aside(
        &mut self,
        pair: &Pair,
        verified: &Verified,
        report: &mut Report,
    ) -> Result<()> {
        let spare = &pair.spare;
        let item = self.items.additions(&spare.id, &self.schema).await?;
        let step = match self.destination.step_for(&spare.path, spare.hash) {
            Ok(step) => step,
            Err(error) => {
                report.fail(&spare.id, &error);
                return Ok(());
            }
        };
        self.journal.append(&Record { id: spare.id.clone(), step: step.clone(), item })?;
        match step.take(|| verified.still_holds(pair)) {
            Ok(()) => {
                report.moved(pair, verified, Some(step.resting_place()));
                self.items.delete(std::slice::from_ref(&spare.id)).await?;
            }
            Err(error) => {
                report.fail(&spare.id, &error);
                self.journal.retract()?;
            }
        }
        Ok(())
    }
}
