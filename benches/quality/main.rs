//! How well, and how fast, the default extractor works: `cargo bench --bench quality -- COMMAND`.
//!
//! `copies.py` and `speed.py` run the last two commands beside their peers.

mod copies;
mod gallery;
mod retrieval;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use lookalike::extract::color_texture::signature;

#[derive(Parser)]
enum Command {
    /// Mean average precision and intrinsic dimensionality of each folder, whose subfolders are its
    /// classes.
    Retrieval { folders: Vec<PathBuf> },
    /// Searches for altered copies. Each subfolder of COPIES holds one kind, named so that they
    /// sort as ORIGINALS do.
    Copies { copies: PathBuf, originals: PathBuf, others: Vec<PathBuf> },
    /// Milliseconds a picture on one thread: to read and decode, then to extract.
    Time { folder: PathBuf },
}

fn main() -> Result<()> {
    match Command::parse_from(std::env::args().filter(|argument| argument != "--bench")) {
        Command::Retrieval { folders } => retrieval::report(&folders),
        Command::Copies { copies, originals, others } => {
            copies::report(&copies, &originals, &others)
        }
        Command::Time { folder } => time(&folder),
    }
}

fn time(folder: &Path) -> Result<()> {
    let files = gallery::files(folder)?;
    let (mut decoding, mut extracting, mut count) = (0.0, 0.0, 0.0);
    while decoding + extracting < 0.5 {
        for file in &files {
            let start = Instant::now();
            let picture = gallery::open(file)?;
            let decoded = Instant::now();
            black_box(signature(&picture));
            extracting += decoded.elapsed().as_secs_f64();
            decoding += (decoded - start).as_secs_f64();
            count += 1.0;
        }
    }
    println!("{:.3}\t{:.3}", decoding * 1e3 / count, extracting * 1e3 / count);
    Ok(())
}
