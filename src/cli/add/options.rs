//! The options that folders and manifests share.

use clap::Args;

use crate::cli::input::{self, RawObject};

#[derive(Args)]
pub struct Options {
    /// Put this before every id
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// Set these fields in every item's metadata
    #[arg(long, value_name = "JSON", value_parser = input::object::<RawObject>)]
    #[arg(default_value = "{}", hide_default_value = true)]
    pub metadata: RawObject,
    /// Store unchanged files again
    #[arg(long)]
    pub force: bool,
    /// Remove the items that came from this folder or manifest, and have gone from it
    #[arg(long)]
    pub prune: bool,
}
