//! The answer to a search, as a table.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::to_raw_value;

use crate::cli::fingerprint::FINGERPRINT;
use crate::cli::input::RawObject;
use crate::cli::terminal::{counted, table};

#[derive(Deserialize)]
pub struct Answer {
    hits: Vec<Hit>,
    truncated: bool,
    stats: Stats,
}

#[derive(Deserialize)]
struct Hit {
    id: String,
    distance: f64,
    #[serde(default)]
    metadata: RawObject,
    orientation: Option<String>,
    r#match: Option<String>,
    region: Option<Region>,
}

/// The shared part, as fractions of each picture.
#[derive(Deserialize)]
struct Region {
    query: [f64; 4],
    item: [f64; 4],
}

#[derive(Deserialize)]
struct Stats {
    items: usize,
    /// 0 for a key from which items are hidden.
    distance_computations: usize,
    search_ms: f64,
}

pub fn readable(Answer { hits, truncated, stats }: Answer) -> Vec<String> {
    let Stats { items, distance_computations: compared, search_ms } = stats;
    let mut summary = format!("{} in {search_ms:.2} ms", counted(hits.len(), "hit"));
    if compared > 0 {
        summary += &format!(", comparing {compared} of {}", counted(items, "item"));
    }
    summary += if truncated { ". The radius holds more." } else { "." };
    if hits.is_empty() {
        return vec![summary];
    }
    let mut lines = table([">DISTANCE", "ID", "METADATA"], hits.into_iter().map(row));
    lines.extend([String::new(), summary]);
    lines
}

fn row(mut hit: Hit) -> [String; 3] {
    hit.metadata.remove(FINGERPRINT);
    let metadata = to_raw_value(&hit.metadata).ok().filter(|_| !hit.metadata.is_empty());
    let corners = |part: [f64; 4]| part.map(|fraction| format!("{fraction:.2}")).join(",");
    let region = hit.region.map(|Region { query, item }| {
        format!("{} of the query is {} of it", corners(query), corners(item))
    });
    let notes = [hit.r#match, hit.orientation, region].into_iter().flatten().join("; ");
    let id = if notes.is_empty() { hit.id } else { format!("{}  ({notes})", hit.id) };
    [format!("{:.6}", hit.distance), id, metadata.map(|json| json.to_string()).unwrap_or_default()]
}
