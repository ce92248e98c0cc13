//! `lookalike duplicates`.

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::input::{self, Object};
use super::terminal::{counted, table};

#[derive(Args, Serialize)]
#[command(after_help = r#"Examples:
  lookalike duplicates photos
  lookalike duplicates photos --radius 0 --filter '{"folder": "2024"}' --json"#)]
pub struct DuplicatesArgs {
    #[serde(skip)]
    collection: String,
    /// Items this near each other are joined in a group [default: the extractor's measured radius]
    #[arg(short, long, value_parser = input::number)]
    radius: Option<f64>,
    /// Only items whose metadata passes this filter
    #[arg(long, value_name = "JSON", value_parser = input::object)]
    filter: Option<Object>,
}

#[derive(Deserialize)]
struct Answer {
    radius: f64,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    /// Each pair's `b` is a further item, and the first pair's `a` is the one that the group grew
    /// from.
    pairs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    a: String,
    b: String,
    distance: f64,
}

pub async fn run(args: DuplicatesArgs, client: &Client) -> Result<()> {
    let request = client.collection(Method::POST, &args.collection, &["duplicates"])?.json(&args);
    client.show(&client.long_call(request).await?, readable)
}

fn readable(Answer { radius, groups }: Answer) -> Vec<String> {
    if groups.is_empty() {
        return vec![format!("No duplicates within a radius of {radius}.")];
    }
    let mut rows = vec![];
    for (number, Group { pairs }) in (1..).zip(&groups) {
        rows.extend(
            pairs
                .first()
                .map(|pair| [format!("{number}"), pair.a.clone(), String::new(), String::new()]),
        );
        let row = |pair: &Pair| {
            [format!("{number}"), pair.b.clone(), format!("{:.6}", pair.distance), pair.a.clone()]
        };
        rows.extend(pairs.iter().map(row));
    }
    let summary = format!(
        "{} items in {}, within a radius of {radius}.",
        rows.len(),
        counted(groups.len(), "group")
    );
    [table([">GROUP", "ID", ">DISTANCE", "FROM"], rows), vec![String::new(), summary]].concat()
}
