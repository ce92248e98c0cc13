//! `lookalike duplicates`.

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::input::{self, RawObject};
use super::terminal::{counted, table, word};
use crate::copies::Match;

#[derive(Args, Serialize)]
#[command(after_help = r#"Examples:
  lookalike duplicates photos
  lookalike duplicates photos --match edited --json > plan.json
  lookalike duplicates photos --filter '{"folder": "Inbox"}' --against '{"folder": "2024"}'
  lookalike duplicates photos --radius 0.2"#)]
pub struct DuplicatesArgs {
    #[serde(skip)]
    collection: String,
    /// How alike items must be [default: copy for pictures, but similar with --radius]
    #[arg(long = "match", value_name = "LEVEL", value_parser = input::level())]
    #[serde(skip_serializing_if = "Option::is_none")]
    r#match: Option<Match>,
    /// Items this near each other are joined in a group [default: the extractor's measured radius]
    #[arg(short, long, value_parser = input::number)]
    radius: Option<f64>,
    /// Only items whose metadata passes this filter
    #[arg(long, value_name = "JSON", value_parser = input::object::<RawObject>)]
    filter: Option<RawObject>,
    /// Only groups with an item that passes this filter, which is then the one to keep
    #[arg(long, value_name = "JSON", value_parser = input::object::<RawObject>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<RawObject>,
    /// The descriptor to compare by
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    using: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    r#match: Match,
    radius: Option<f64>,
    undecided: usize,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    keep: String,
    ids: Vec<String>,
    pairs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    a: String,
    b: String,
    distance: f64,
    r#match: Match,
}

pub async fn run(args: DuplicatesArgs, client: &Client) -> Result<()> {
    let request = client.collection(Method::POST, &args.collection, &["duplicates"])?.json(&args);
    client.show(&client.long_call(request).await?, readable)
}

fn readable(Answer { r#match: level, radius, undecided, groups }: Answer) -> Vec<String> {
    let scope = match radius {
        Some(radius) if level == Match::Similar => format!("within a radius of {radius}"),
        _ => format!("at the level `{}`", word(&level)),
    };
    let mut lines = vec![];
    if groups.is_empty() {
        lines.push(format!("No duplicates {scope}."));
    } else {
        let rows = (1..).zip(&groups).flat_map(|(number, group)| rows(number, group));
        lines = table([">GROUP", "ID", "MATCH", ">DISTANCE", "FROM"], rows);
        let items: usize = groups.iter().map(|group| group.ids.len()).sum();
        let groups = counted(groups.len(), "group");
        lines.extend([String::new(), format!("{items} items in {groups}, {scope}.")]);
    }
    if undecided > 0 {
        let pairs = counted(undecided, "pair");
        lines.push(format!(
            "Left out as undecided, since what is stored cannot settle it: {pairs}."
        ));
    }
    lines
}

/// The item to keep comes first. The pairs are a tree, in which each other item is some pair's `b`,
/// or else the root.
fn rows(number: usize, group: &Group) -> Vec<[String; 5]> {
    let row = |id: &str, cells: [String; 3]| {
        let [level, distance, from] = cells;
        [number.to_string(), id.to_owned(), level, distance, from]
    };
    let paired = |id: &str, pair: &Pair, from: &str| {
        row(id, [word(&pair.r#match), format!("{:.6}", pair.distance), from.to_owned()])
    };
    let mut rows = vec![row(&group.keep, ["keep".into(), String::new(), String::new()])];
    if let Some(first) = group.pairs.first().filter(|first| first.a != group.keep) {
        rows.push(paired(&first.a, first, &first.b));
    }
    let others = group.pairs.iter().filter(|pair| pair.b != group.keep);
    rows.extend(others.map(|pair| paired(&pair.b, pair, &pair.a)));
    rows
}
