//! The answer to a query.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use serde::Serialize;
use utoipa::ToSchema;

use super::query::Presentation;
use crate::collection::{self, Found};
use crate::copies::{Match, Provenance, Source};
use crate::extract::picture::Orientation;
use crate::http::caller::Caller;
use crate::http::descriptor::JsonObject;
use crate::http::reply::{enclosed, to_json};
use crate::metadata::{Fields, Path};
use crate::space::Region;

/// The name by which a list of fields asks for `source`.
static SOURCE: LazyLock<Path> = LazyLock::new(|| Path::parse("source").expect("it is one name"));

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes what `Outcome::pieces` writes")]
pub struct Answer {
    /// By distance, then by id in byte order.
    hits: Vec<Hit>,
    /// Whether the radius holds more hits than these.
    truncated: bool,
    stats: Stats,
}

#[derive(Serialize, ToSchema)]
pub struct Hit {
    id: String,
    distance: f64,
    metadata: JsonObject,
    /// For an item that was made from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    /// A link that works in an `<img>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    thumbnail: Option<String>,
    /// With `orientations`: what was done to the query picture to match.
    #[serde(skip_serializing_if = "Option::is_none")]
    orientation: Option<Orientation>,
    /// With `match`: the strictest level that holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    r#match: Option<Match>,
    /// Under `keypoints`: the part that it shares with the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
}

#[derive(Serialize, ToSchema)]
struct Stats {
    /// The items that exist for the key.
    items: usize,
    /// Stored items that the query was compared with, in any precision, pivots apart. It is 0 for a
    /// key from which items are hidden, since it depends on those too.
    distance_computations: usize,
    /// From holding the query's descriptor to holding the ranked hits.
    search_ms: f64,
    /// Decoding and extraction.
    extract_ms: f64,
}

/// What a search has found, and how to show it.
pub struct Outcome {
    pub found: Found,
    pub presentation: Presentation,
    pub search_ms: f64,
    pub hides_items: bool,
}

/// Whom hits are shown to.
pub struct Viewer {
    pub caller: Caller,
    pub collection: String,
}

impl Viewer {
    pub fn hit(&self, hit: &collection::Hit, fields: &Fields) -> Hit {
        let metadata = if fields.is_all() {
            Cow::Borrowed(&*hit.metadata)
        } else {
            fields.project(&hit.metadata)
        };
        let shows_source = fields.covers(&SOURCE);
        Hit {
            id: hit.id.to_string(),
            distance: hit.distance,
            metadata: JsonObject::stored(&metadata),
            source: shows_source.then(|| Provenance::from_text(&hit.provenance).source).flatten(),
            thumbnail: hit
                .has_thumbnail
                .then(|| self.caller.thumbnail_url(&self.collection, &hit.id)),
            orientation: None,
            r#match: hit.level,
            region: hit.region.as_deref().copied(),
        }
    }
}

impl Outcome {
    /// The JSON of an `Answer`, written a hit at a time.
    pub fn pieces(self, viewer: Arc<Viewer>) -> impl Iterator<Item = Vec<u8>> {
        let Found { hits, truncated, items, work } = self.found;
        let Presentation { fields, orientations, extract_ms } = self.presentation;
        let distance_computations = if self.hides_items { 0 } else { work.distances };
        let stats = Stats { items, distance_computations, search_ms: self.search_ms, extract_ms };
        let end = format!(r#"],"truncated":{truncated},"stats":"#);
        let hits = hits.into_iter().map(move |hit| {
            let orientation = orientations.map(|each| each[hit.variant]);
            [to_json(&Hit { orientation, ..viewer.hit(&hit, &fields) })]
        });
        enclosed(br#"{"hits":["#.to_vec(), hits, [end.as_bytes(), &to_json(&stats), b"}"].concat())
    }
}
