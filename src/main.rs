use clap::Parser;
use lookalike::cli::serve::{self, ServeArgs};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    serve: ServeArgs,
}

fn main() -> anyhow::Result<()> {
    serve::run(Cli::parse().serve)
}
