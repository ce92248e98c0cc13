//! `lookalike search`. The server checks the options, so they are passed on as they were typed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::add::FINGERPRINT;
use super::client::Client;
use super::input::{self, Object};
use super::terminal::{counted, table};

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true))]
#[command(after_help = r#"Examples:
  lookalike search photos cat.jpg -k 5
  lookalike search photos --id pets/cat.jpg --filter '{"folder": "pets"}'
  lookalike search photos scan.png --crop 0.1,0.1,0.9,0.9 --orientations all
  lookalike search photos --palette '#d02020:3,#ffffff'
  lookalike search points --query '{"vector": [0.5, 2]}' --radius 1"#)]
pub struct SearchArgs {
    collection: String,
    /// A picture or other file, or a file that holds a JSON query. `-` is standard input
    #[arg(group = "subject")]
    file: Option<PathBuf>,
    /// Search with a stored item
    #[arg(long, group = "subject")]
    id: Option<String>,
    /// Search with a text, in a collection of texts
    #[arg(long, group = "subject")]
    text: Option<String>,
    /// Search by colours, each with an optional weight
    #[arg(long, group = "subject", value_name = "#RRGGBB[:WEIGHT],...", value_delimiter = ',', value_parser = color)]
    palette: Vec<Value>,
    /// Search with a query object of the HTTP API
    #[arg(long, group = "subject", value_name = "JSON", value_parser = input::object)]
    query: Option<Object>,
    /// Only items whose metadata passes this filter
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    filter: Option<Object>,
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
    /// Skip this many hits
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    /// Only the best hit for each value of this metadata field
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// `scan` compares with every item, and finds the same hits
    #[arg(long, value_parser = ["index", "scan"])]
    strategy: Option<String>,
    /// Use part of the query picture, given as fractions
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM")]
    crop: Option<String>,
    /// Also try the query picture mirrored, or in all eight flips and turns
    #[arg(long, value_parser = ["mirror", "all"])]
    orientations: Option<String>,
    /// Compare only colours, colours and their places, or all but hue
    #[arg(long, value_parser = ["all", "color", "layout", "structure"])]
    aspect: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    hits: Vec<Hit>,
    truncated: bool,
    stats: Stats,
}

#[derive(Deserialize)]
struct Hit {
    id: String,
    distance: f64,
    metadata: Object,
    orientation: Option<String>,
}

#[derive(Deserialize)]
struct Stats {
    items: usize,
    distance_computations: usize,
    search_ms: f64,
}

fn color(argument: &str) -> Result<Value> {
    let (color, weight) = argument.split_once(':').unwrap_or((argument, "1"));
    let weight: f64 = weight.parse().context("the weight is not a number")?;
    Ok(json!({"color": format!("#{}", color.trim().trim_start_matches('#')), "weight": weight}))
}

pub async fn run(args: SearchArgs, client: &Client) -> Result<()> {
    let filter = args.filter.map(|filter| Value::from(filter).to_string());
    let request = client.collection(Method::POST, &args.collection, &["search"])?;
    let request = request.query(&args.options).query(&[("filter", filter)]);
    let request = match (args.file, args.id, args.text, args.query) {
        (Some(path), ..) => {
            let file = input::read(&path)?;
            let is_json = input::first_sign(&file) == Some(b'{');
            request
                .header(
                    CONTENT_TYPE,
                    if is_json { "application/json" } else { "application/octet-stream" },
                )
                .body(file)
        }
        (_, Some(id), ..) => request.json(&json!({"id": id})),
        (.., Some(text), _) => request.json(&json!({"text": text})),
        (.., Some(query)) => request.json(&query),
        _ => request.json(&json!({"palette": args.palette})),
    };
    client.show(&client.text(request).await?, readable)
}

fn readable(Answer { hits, truncated, stats }: Answer) -> Vec<String> {
    let (found, items) = (counted(hits.len(), "hit"), counted(stats.items, "item"));
    let more = if truncated { " The radius holds more." } else { "" };
    let compared = format!("comparing {} of {items}", stats.distance_computations);
    let summary = format!("{found} in {:.2} ms, {compared}.{more}", stats.search_ms);
    if hits.is_empty() {
        return vec![summary];
    }
    let row = |mut hit: Hit| {
        hit.metadata.remove(FINGERPRINT);
        let metadata = if hit.metadata.is_empty() {
            String::new()
        } else {
            Value::from(hit.metadata).to_string()
        };
        let turn =
            hit.orientation.map(|orientation| format!("  ({orientation})")).unwrap_or_default();
        [format!("{:.6}", hit.distance), hit.id + &turn, metadata]
    };
    [
        table([">DISTANCE", "ID", "METADATA"], hits.into_iter().map(row)),
        vec![String::new(), summary],
    ]
    .concat()
}
