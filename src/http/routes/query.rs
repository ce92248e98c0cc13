//! The query object, and the answer to one.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::collection::filter::{Filter, Path};
use crate::collection::{Aspect, Content, Generation, Options, Row, Setup, Strategy, Subject};
use crate::error::{Error, Result};
use crate::extract::picture::Orientation;
use crate::extract::{Framing, Orientations};
use crate::http::access::{Access, Role, needs_admin};
use crate::http::body::Sent;
use crate::http::descriptor::{Base64, JsonObject, exactly_one, with_descriptor};
use crate::http::params;
use crate::space::Descriptor;

const MAX_COLORS: usize = 256;
/// Answers are held whole until the client has read them.
const MAX_ANSWER_METADATA: usize = 32 << 20;

with_descriptor! {
    /// Exactly one of a descriptor, `file`, `id` or `palette`, with any options.
    pub struct Query {
        /// A stored item, which is left out of the hits.
        id: Option<String>,
        palette: Option<Vec<PaletteColor>>,
        /// At most this many hits: 10 by default, or 10,000 when only `radius` is given.
        #[schema(minimum = 1, maximum = 10000)]
        k: Option<usize>,
        /// Only hits at this distance or less.
        #[schema(minimum = 0)]
        radius: Option<f64>,
        /// Skip this many hits. `offset` + `k` is at most 10,000.
        offset: Option<usize>,
        /// A condition on metadata, such as `{"price": {"$lt": 50}}`, applied before ranking.
        filter: Option<JsonObject>,
        /// A metadata field: only the best hit for each of its values.
        group_by: Option<String>,
        strategy: Option<Strategy>,
        /// Left, top, right and bottom, as fractions of the query picture.
        #[schema(value_type = Option<Vec<f64>>, min_items = 4, max_items = 4)]
        crop: Option<[f64; 4]>,
        orientations: Option<Orientations>,
        aspect: Option<Aspect>,
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PaletteColor {
    #[schema(pattern = "^#[0-9a-fA-F]{6}$", example = "#d02020")]
    color: String,
    /// The default is 1.
    weight: Option<f32>,
}

/// The options of `Query`, for a body that is a file.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct QueryOptions {
    k: Option<usize>,
    radius: Option<f64>,
    offset: Option<usize>,
    /// JSON text.
    filter: Option<String>,
    group_by: Option<String>,
    strategy: Option<Strategy>,
    /// Four fractions with commas between them.
    crop: Option<String>,
    orientations: Option<Orientations>,
    aspect: Option<Aspect>,
}

#[derive(Serialize, ToSchema)]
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
    /// A link that works in an `<img>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    thumbnail: Option<String>,
    /// With `orientations`: what was done to the query picture to match.
    #[serde(skip_serializing_if = "Option::is_none")]
    orientation: Option<Orientation>,
}

#[derive(Serialize, ToSchema)]
struct Stats {
    items: usize,
    /// Stored items that the query was compared with, in any precision, pivots apart.
    distance_computations: usize,
    /// From holding the query's descriptor to holding the ranked hits.
    search_ms: f64,
    /// Decoding and extraction.
    extract_ms: f64,
}

impl Hit {
    pub fn new(
        access: &Access,
        collection: &str,
        row: Row,
        distance: f64,
        orientation: Option<Orientation>,
    ) -> Self {
        let thumbnail = row.has_thumbnail.then(|| access.thumbnail_url(collection, row.id));
        Self {
            id: row.id.into(),
            distance,
            metadata: JsonObject::stored(row.metadata),
            thumbnail,
            orientation,
        }
    }
}

/// A query that has been checked, and whose file has been extracted.
pub struct Prepared {
    pub subject: Subject,
    pub options: Options,
    framing: Framing,
    extract_ms: f64,
}

impl Query {
    /// Joins a body with the options in the query string.
    pub fn new(sent: Sent<Self>, query_string: Option<&str>) -> Result<Self> {
        let (mut query, texts) = match sent {
            Sent::Json(query) if query_string.is_none() => return Ok(query),
            Sent::Json(query) => (query, vec![]),
            Sent::File(file, texts) => {
                (Self { file: Some(Base64(file)), ..Self::default() }, texts)
            }
        };
        let options: QueryOptions = params::parse(query_string.unwrap_or_default(), &texts)?;
        let filter = options.filter.map(|text| serde_json::from_str(&text)).transpose();
        let filter = filter
            .map_err(|error| invalid("filter", format!("the filter is not JSON: {error}")))?;
        let numbers = |text: String| {
            text.split(',')
                .map(|n| n.trim().parse().ok())
                .collect::<Option<Vec<_>>>()?
                .try_into()
                .ok()
        };
        let crop = options.crop.map(|text| {
            numbers(text).ok_or_else(|| invalid("crop", "expected four numbers, with commas"))
        });
        join("k", &mut query.k, options.k)?;
        join("radius", &mut query.radius, options.radius)?;
        join("offset", &mut query.offset, options.offset)?;
        join("filter", &mut query.filter, filter)?;
        join("group_by", &mut query.group_by, options.group_by)?;
        join("strategy", &mut query.strategy, options.strategy)?;
        join("crop", &mut query.crop, crop.transpose()?)?;
        join("orientations", &mut query.orientations, options.orientations)?;
        join("aspect", &mut query.aspect, options.aspect)?;
        Ok(query)
    }

    pub fn has_file(&self) -> bool {
        self.file.is_some()
    }

    pub fn prepare(mut self, setup: &Setup, role: Role) -> Result<Prepared> {
        enum Source {
            Content(Content),
            Item(String),
            Palette(Vec<PaletteColor>),
        }
        let stored = self
            .id
            .take()
            .map(Source::Item)
            .into_iter()
            .chain(self.palette.take().map(Source::Palette));
        let sources = self.contents().into_iter().map(Source::Content).chain(stored).collect();
        let source = exactly_one(sources, "`file`, `id` or `palette`")?;
        let by_color = matches!(source, Source::Palette(_));
        if by_color && self.aspect.is_some_and(|aspect| aspect != Aspect::Color) {
            return Err(invalid(
                "aspect",
                "a palette has only colours, so its aspect is always `color`",
            ));
        }
        let options = Options {
            k: self.k,
            radius: self.radius,
            offset: self.offset.unwrap_or(0),
            filter: self.filter.map(|filter| Filter::parse(filter.0.get())).transpose()?.flatten(),
            group_by: self
                .group_by
                .map(|path| Path::parse(&path).map_err(|error| error.at("group_by")))
                .transpose()?,
            strategy: self.strategy.unwrap_or_default(),
            aspect: if by_color { Aspect::Color } else { self.aspect.unwrap_or_default() },
            except: None,
        };
        options.check()?;
        if role == Role::Search && options.strategy == Strategy::Scan {
            return Err(needs_admin("`strategy: scan`").at("strategy"));
        }
        let framing = Framing {
            crop: self.crop,
            orientations: self.orientations,
            sketch: options.aspect == Aspect::Layout,
        };
        if !matches!(source, Source::Content(Content::File(_))) {
            framing.refuse_without_picture()?;
        }
        let mut extract_ms = 0.0;
        let descriptors = match source {
            Source::Item(id) => {
                return Ok(Prepared { subject: Subject::Item(id), options, framing, extract_ms });
            }
            Source::Palette(colors) => vec![palette(setup, &colors)?],
            Source::Content(Content::Descriptor(descriptor, _)) => vec![descriptor],
            Source::Content(Content::File(file)) => {
                let started = Instant::now();
                let descriptors = setup.extractor()?.query(&file, &framing)?;
                extract_ms = started.elapsed().as_secs_f64() * 1e3;
                descriptors
            }
        };
        let variants = descriptors
            .into_iter()
            .map(|descriptor| setup.space().pack(descriptor))
            .collect::<Result<_>>()?;
        Ok(Prepared { subject: Subject::Variants(variants), options, framing, extract_ms })
    }
}

impl Prepared {
    pub fn answer(
        &self,
        generation: &Generation,
        access: &Access,
        collection: &str,
    ) -> Result<Answer> {
        let started = Instant::now();
        let found = generation.search(&self.subject, &self.options)?;
        let search_ms = started.elapsed().as_secs_f64() * 1e3;
        if found.hits.iter().map(|hit| hit.row.metadata.len()).sum::<usize>() > MAX_ANSWER_METADATA
        {
            let message = format!(
                "the hits' metadata may take {} MiB; ask for fewer, and page with `offset`",
                MAX_ANSWER_METADATA >> 20
            );
            return Err(Error::too_large(message).at("k"));
        }
        let distance_computations = found.work.distances;
        metrics::counter!("lookalike_distance_computations_total")
            .increment(distance_computations as u64);
        let hits = found.hits.iter().map(|hit| {
            let orientation =
                self.framing.orientations.map(|_| self.framing.each_orientation()[hit.variant]);
            Hit::new(access, collection, hit.row, hit.distance, orientation)
        });
        let stats = Stats {
            items: generation.items(),
            distance_computations,
            search_ms,
            extract_ms: self.extract_ms,
        };
        Ok(Answer { hits: hits.collect(), truncated: found.truncated, stats })
    }
}

impl Answer {
    /// About how many bytes its hits take.
    pub fn size(&self) -> usize {
        self.hits.iter().map(|hit| 64 + 2 * hit.id.len() + hit.metadata.0.get().len()).sum()
    }
}

fn palette(setup: &Setup, colors: &[PaletteColor]) -> Result<Descriptor> {
    if !(1..=MAX_COLORS).contains(&colors.len()) {
        return Err(invalid("palette", format!("a palette has 1 to {MAX_COLORS} colours")));
    }
    let read = |(index, PaletteColor { color, weight }): (usize, &PaletteColor)| {
        let digits = color
            .strip_prefix('#')
            .filter(|hex| hex.len() == 6 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
        let rgb = digits.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let [_, rgb @ ..] = rgb
            .ok_or_else(|| invalid(&format!("palette[{index}].color"), "expected #rrggbb"))?
            .to_be_bytes();
        let weight =
            Some(weight.unwrap_or(1.0)).filter(|weight| *weight > 0.0 && weight.is_finite());
        Ok((
            rgb,
            weight.ok_or_else(|| {
                invalid(&format!("palette[{index}].weight"), "a weight must be positive")
            })?,
        ))
    };
    let colors = colors.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
    let descriptor = setup.extractor().ok().and_then(|extractor| extractor.palette(&colors));
    descriptor.ok_or_else(|| {
        invalid("palette", "a palette needs a collection with the `color_texture` extractor")
    })
}

fn join<T>(name: &str, in_body: &mut Option<T>, in_query_string: Option<T>) -> Result<()> {
    match in_query_string.and_then(|value| in_body.replace(value)) {
        Some(_) => Err(invalid(name, format!("`{name}` is in both the body and the query string"))),
        None => Ok(()),
    }
}

fn invalid(field: &str, message: impl Into<String>) -> Error {
    Error::invalid("invalid_query", message).at(field)
}
