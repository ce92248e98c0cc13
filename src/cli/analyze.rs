//! `lookalike analyze`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Args;
use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::input;
use super::terminal::table;

#[derive(Args, Serialize)]
#[command(after_help = "Examples:
  lookalike analyze photos --label folder
  lookalike analyze photos --similarity heuristic --alphas 0.1,1,10
  lookalike analyze photos --methods --alpha 1
  lookalike collections change photos --alpha 2    # apply a value")]
pub struct AnalyzeArgs {
    #[serde(skip)]
    collection: String,
    /// The values to try [default: eight, around the one in use]
    #[arg(long, alias = "alpha", value_delimiter = ',', value_name = "ALPHA,...", value_parser = input::number)]
    alphas: Option<Vec<f64>>,
    /// The similarity function to try them with [default: the one in use]
    #[arg(long, value_parser = ["gaussian", "heuristic", "minus"])]
    similarity: Option<String>,
    /// The metadata field that holds each item's class, such as `folder`. Without it, quality is
    /// not measured
    #[arg(long, value_name = "FIELD")]
    label: Option<String>,
    /// The descriptor to measure
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    using: Option<String>,
    /// Also build and time each access method
    #[arg(long)]
    methods: bool,
    /// Draw other samples
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Deserialize)]
struct Answer {
    items: usize,
    sampled_items: usize,
    similarity: Option<String>,
    rows: Vec<Row>,
    recommended_alpha: Option<f64>,
}

#[derive(Deserialize)]
struct Row {
    alpha: Option<f64>,
    intrinsic_dimensionality: Option<f64>,
    mean_average_precision: Option<f64>,
    triangle_violations: usize,
    triangle: Option<Pruning>,
    projection: Option<Pruning>,
    #[serde(default)]
    methods: BTreeMap<String, MethodCost>,
}

#[derive(Deserialize)]
struct MethodCost {
    distance_computations: f64,
    search_ms: f64,
    speedup: f64,
    build_ms: f64,
    bytes: u64,
}

#[derive(Deserialize)]
struct Pruning {
    distance_computations: f64,
    speedup: f64,
}

pub async fn run(args: AnalyzeArgs, client: &Client) -> Result<()> {
    let request = client.collection(Method::POST, &args.collection, &["analysis"])?.json(&args);
    client.show(&client.long_call(request).await?, |answer| readable(answer, &args))
}

fn readable(answer: Answer, args: &AnalyzeArgs) -> Vec<String> {
    let using = args.using.as_ref().map(|name| format!(" --using {name}")).unwrap_or_default();
    let change = format!("lookalike collections change {}{using}", args.collection);
    let cell = |text: Option<String>| text.unwrap_or_else(|| "-".into());
    let pruning = |bound: Option<Pruning>| {
        cell(
            bound
                .map(|bound| format!("{:.0} ({:.1}x)", bound.distance_computations, bound.speedup)),
        )
    };
    let row = |row: Row| {
        [
            cell(row.alpha.map(|alpha| alpha.to_string())),
            cell(row.intrinsic_dimensionality.map(|rho| format!("{rho:.2}"))),
            cell(row.mean_average_precision.map(|precision| format!("{precision:.3}"))),
            row.triangle_violations.to_string(),
            pruning(row.triangle),
            pruning(row.projection),
        ]
    };
    let comparisons: Vec<_> = answer.rows.iter().flat_map(|row| compared(row, &change)).collect();
    let headings = [">ALPHA", ">DIMENSIONALITY", ">MAP", ">VIOLATIONS", ">TRIANGLE", ">PROJECTION"];
    let mut lines = table(headings, answer.rows.into_iter().map(row));
    let sample = if answer.sampled_items < answer.items {
        format!("a sample of {} of", answer.sampled_items)
    } else {
        "all".into()
    };
    lines.push(String::new());
    lines.push(
        "Under each bound: distances computed for the 10 nearest, and the speed-up over a scan."
            .into(),
    );
    lines.push(format!("Measured on {sample} {} items.", answer.items));
    if let Some((alpha, similarity)) = answer.recommended_alpha.zip(answer.similarity) {
        lines.push(format!("Recommended: {change} --similarity {similarity} --alpha {alpha}"));
    }
    if args.methods && comparisons.is_empty() {
        lines.push("This distance is no metric, so there are no methods to compare.".into());
    }
    lines.extend(comparisons);
    lines
}

/// The access methods of one row, quickest first.
fn compared(row: &Row, change: &str) -> Vec<String> {
    let mut methods: Vec<_> = row.methods.iter().collect();
    methods.sort_by(|a, b| a.1.search_ms.total_cmp(&b.1.search_ms));
    let Some(&(quickest, _)) = methods.first() else { return vec![] };
    let cells = |(name, cost): (&String, &MethodCost)| {
        [
            name.clone(),
            format!("{:.0}", cost.distance_computations),
            format!("{:.3}", cost.search_ms),
            format!("{:.1}x", cost.speedup),
            format!("{:.0}", cost.build_ms),
            indicatif::HumanBytes(cost.bytes).to_string(),
        ]
    };
    let headings = ["METHOD", ">DISTANCES", ">SEARCH MS", ">SPEED-UP", ">BUILD MS", ">SIZE"];
    let mut lines = vec![String::new()];
    lines.extend(row.alpha.map(|alpha| format!("At alpha {alpha}:")));
    lines.extend(table(headings, methods.into_iter().map(cells)));
    lines.push(format!("Quickest: {change} --method {quickest}"));
    lines
}
