//! `lookalike search`. The server checks the options, so they are passed on as they were typed.

mod answer;
mod subject;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::Serialize;

use self::subject::{Body, Subject, View};
use super::client::Client;
use super::input::{self, RawObject};
use super::items::Items;
use crate::copies::Match;

#[derive(Args)]
#[command(after_help = r#"Several things to search with are blended into one query.

Examples:
  lookalike search photos cat.jpg -k 5
  lookalike search photos cat.jpg --match copy
  lookalike search photos --id pets/cat.jpg --filter '{"folder": "pets"}'
  lookalike search photos --text 'a red bicycle'
  lookalike search photos dress.jpg --text 'in blue'
  lookalike search photos --like a.jpg --like b.jpg --unlike c.jpg
  lookalike search photos detail.png --using parts
  lookalike search photos scan.png --crop 0.1,0.1,0.9,0.9 --orientations all
  lookalike search photos --palette '#d02020:3,#ffffff'
  lookalike search points --query '{"vector": [0.5, 2]}' --radius 1"#)]
pub struct SearchArgs {
    collection: String,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    view: View,
    /// Only items whose metadata passes this filter
    #[arg(long, value_name = "JSON", value_parser = input::object::<RawObject>)]
    filter: Option<RawObject>,
    #[command(flatten)]
    options: Options,
}

#[derive(Args, Serialize)]
struct Options {
    /// At most this many hits [default: 10, or 10000 with --radius]
    #[arg(short, long, value_name = "N")]
    k: Option<usize>,
    /// Only hits at this distance or less
    #[arg(short, long)]
    radius: Option<f64>,
    /// Only hits that are confirmed at this level, or a stricter one
    #[arg(long = "match", value_name = "LEVEL", value_parser = input::level())]
    r#match: Option<Match>,
    /// Skip this many hits
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    /// Only the best hit for each value of this metadata field
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// Only these fields of each hit's metadata
    #[arg(long, value_name = "FIELD,...")]
    metadata: Option<String>,
    /// `scan` compares with every item, and finds the same hits
    #[arg(long, value_parser = ["index", "scan"])]
    strategy: Option<String>,
    /// Also try the query picture mirrored, or in all eight flips and turns
    #[arg(long, value_parser = ["mirror", "all"])]
    orientations: Option<String>,
    /// Fail if the search takes longer
    #[arg(long, value_name = "N")]
    timeout_ms: Option<u64>,
}

pub async fn run(args: SearchArgs, client: &Client) -> Result<()> {
    let filter = args.filter.map(|filter| serde_json::to_string(&filter)).transpose()?;
    let request = client.collection(Method::POST, &args.collection, &["search"])?;
    let request = request.query(&args.options).query(&[("filter", filter)]);
    let items = Items { client, collection: &args.collection };
    let request = match args.subject.body(&args.view, items).await? {
        Body::File { content, content_type } => {
            request.query(&args.view).header(CONTENT_TYPE, content_type).body(content)
        }
        Body::Query(query) => request.query(&args.view).json(&query),
        Body::Blend(blend) => request.json(&blend),
    };
    client.show(&client.text(request).await?, answer::readable)
}
