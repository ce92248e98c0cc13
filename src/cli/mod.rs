//! The command line. `serve` runs the server, and the other commands are clients of its public API.

mod add;
mod analyze;
mod clean;
mod client;
mod collections;
mod connection;
mod descriptors;
mod duplicates;
mod fingerprint;
mod folder;
mod healthcheck;
mod import;
mod input;
mod items;
mod models;
mod search;
mod serve;
mod tally;
mod terminal;
mod token;
mod transfer;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use self::client::Client;
use self::connection::Connection;
use self::serve::ServeArgs;

/// Exact similarity search over HTTP, for pictures and much else. With no command, it serves.
#[derive(Parser)]
#[command(name = "lookalike", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:
  lookalike                              # serve on 127.0.0.1:7373, with the data in ./data
  lookalike add photos ~/Pictures        # in another terminal
  lookalike search photos cat.jpg -k 5
  lookalike duplicates photos
  lookalike clean photos ~/Pictures      # lists the spare copies")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options for serving")]
    serve: ServeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    #[command(after_help = "Examples:
  lookalike serve --data-dir /var/lib/lookalike
  lookalike serve --listen 0.0.0.0:7373 --admin-key \"$KEY\"")]
    Serve(ServeArgs),
    /// Store files and folders, or the pictures that a CSV file lists
    Add(Remote<add::AddArgs>),
    /// Find the items nearest to a file, a stored item or a JSON query
    Search(Remote<search::SearchArgs>),
    /// List the groups of items that are nearly the same
    Duplicates(Remote<duplicates::DuplicatesArgs>),
    /// Move the spare copies in a folder to the trash, or undo that
    Clean(Remote<clean::CleanArgs>),
    /// Measure how alpha trades retrieval quality against search speed
    #[command(alias = "analyse")]
    Analyze(Remote<analyze::AnalyzeArgs>),
    /// Write every item as NDJSON
    Export(Remote<transfer::ExportArgs>),
    /// Store items from NDJSON, a JSON array or a NumPy array
    Import(Remote<import::ImportArgs>),
    /// Download or restore a whole collection
    Snapshot(Remote<transfer::SnapshotArgs>),
    /// List, create, show, change or drop collections
    #[command(alias = "collection")]
    Collections(Remote<collections::CollectionsArgs>),
    /// Make a search key for one collection and filter, which expires
    Token(Remote<token::TokenArgs>),
    /// Exit with 0 if the server is ready, and with 1 if not
    Healthcheck(Remote<healthcheck::HealthcheckArgs>),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:
  source <(lookalike completions bash)
  lookalike completions fish > ~/.config/fish/completions/lookalike.fish")]
    Completions { shell: Shell },
}

// The arguments of a command that calls a server.
#[derive(Args)]
struct Remote<T: Args> {
    #[command(flatten)]
    args: T,
    #[command(flatten)]
    connection: Connection,
}

impl<T: Args> Remote<T> {
    fn run(self, command: impl AsyncFnOnce(T, &Client) -> Result<()>) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(async {
            let client = self.connection.open()?;
            tokio::select! {
                result = command(self.args, &client) => result,
                never = models::show_progress(&client) => match never {},
            }
        });
        // A thread may still be waiting for standard input.
        runtime.shutdown_background();
        result
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but is the provider that sqlx uses"
    )]
    rustls::crypto::ring::default_provider().install_default().ok();
    let result = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(args),
        Command::Add(remote) => remote.run(add::run),
        Command::Search(remote) => remote.run(search::run),
        Command::Duplicates(remote) => remote.run(duplicates::run),
        Command::Clean(Remote { args, connection }) => {
            let connection = connection.or_at(args.earlier_url());
            Remote { args, connection }.run(clean::run)
        }
        Command::Analyze(remote) => remote.run(analyze::run),
        Command::Export(remote) => remote.run(transfer::export),
        Command::Import(remote) => remote.run(import::run),
        Command::Snapshot(remote) => remote.run(transfer::snapshot),
        Command::Collections(remote) => remote.run(collections::run),
        Command::Token(remote) => remote.run(token::run),
        Command::Healthcheck(remote) => remote.run(healthcheck::run),
        Command::Completions { shell } => completions(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of our output, such as `head`, has seen enough.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            terminal::complain(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn completions(shell: Shell) -> Result<()> {
    // The generator panics when it cannot write, so it does not get standard output itself.
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "lookalike", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
