//! The query object.

use std::time::{Duration, Instant};

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::collection::{self, Clue, Matching, Options, Question, Schema, Specimen, Strategy};
use crate::copies::Match;
use crate::error::{Error, Result};
use crate::extract::picture::Orientation;
use crate::extract::{Aspect, Framing, Model, Orientations};
use crate::http::access::needs_admin;
use crate::http::body::Sent;
use crate::http::caller::Caller;
use crate::http::descriptor::{Base64, Id, JsonObject, exactly_one, with_descriptor};
use crate::http::params::{self, whole_number};
use crate::metadata::{Fields, Path};
use crate::space::Descriptor;

const MAX_COLORS: usize = 256;
const MAX_TERMS: usize = 16;
const MAX_WEIGHT: f64 = 1e12;
const MAX_FIELDS: usize = 256;

with_descriptor! {
    /// Exactly one of a descriptor, `file`, `id`, `palette` or `blend`, with any options. `text`
    /// stands for words where a descriptor reads them.
    pub struct Query {
        file: Option<Base64>,
        /// A stored item, which is left out of the hits.
        id: Option<Id>,
        palette: Option<Vec<PaletteColor>>,
        /// A hit's distance is the sum of each term's weight times its distance to that term.
        #[schema(min_items = 1, max_items = 16)]
        blend: Option<Vec<BlendTerm>>,
        /// The name of the descriptor to compare. Items that lack it are no hits.
        using: Option<String>,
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
        /// The metadata fields to return. The default is all that the key may see.
        metadata: Option<Vec<String>>,
        /// Past this many milliseconds the search stops, and the answer is 504.
        #[schema(minimum = 1)]
        timeout_ms: Option<u64>,
        /// Only hits that are confirmed at this level or a stricter one, so there may be none.
        r#match: Option<Match>,
        strategy: Option<Strategy>,
        /// Left, top, right and bottom, as fractions of the query picture.
        #[schema(value_type = Option<Vec<f64>>, min_items = 4, max_items = 4)]
        crop: Option<[f64; 4]>,
        orientations: Option<Orientations>,
        aspect: Option<Aspect>,
    }
}

with_descriptor! {
    /// Exactly one of a descriptor, `file`, `id` or `palette`. Without `using` or `aspect` it has
    /// those of its query.
    pub struct BlendTerm {
        file: Option<Base64>,
        /// A stored item, which is left out of the hits.
        id: Option<Id>,
        palette: Option<Vec<PaletteColor>>,
        /// The default is 1. A negative one asks for items that are unlike the term.
        weight: Option<f64>,
        using: Option<String>,
        #[schema(value_type = Option<Vec<f64>>, min_items = 4, max_items = 4)]
        crop: Option<[f64; 4]>,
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
    using: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    k: Option<usize>,
    radius: Option<f64>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<usize>,
    /// JSON text.
    filter: Option<String>,
    group_by: Option<String>,
    /// Fields with commas between them, or a JSON array.
    metadata: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    timeout_ms: Option<u64>,
    r#match: Option<Match>,
    strategy: Option<Strategy>,
    /// Four fractions with commas between them.
    crop: Option<String>,
    orientations: Option<Orientations>,
    aspect: Option<Aspect>,
}

/// A query that has been checked, and kept to what its caller may see.
pub struct Checked {
    pub questions: Vec<Question>,
    pub options: Options,
    presentation: Presentation,
    is_blend: bool,
    level: Option<Match>,
}

/// A query whose files and words have been described.
pub struct Prepared {
    pub query: collection::Query,
    pub matching: Option<Matching>,
    pub presentation: Presentation,
}

/// How the hits of a query are shown.
#[derive(Clone)]
pub struct Presentation {
    pub fields: Fields,
    /// That of each variant, if the query asked for several.
    pub orientations: Option<&'static [Orientation]>,
    pub extract_ms: f64,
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
        join("using", &mut query.using, options.using)?;
        join("k", &mut query.k, options.k)?;
        join("radius", &mut query.radius, options.radius)?;
        join("offset", &mut query.offset, options.offset)?;
        join("filter", &mut query.filter, options.filter.map(read_filter).transpose()?)?;
        join("group_by", &mut query.group_by, options.group_by)?;
        join("metadata", &mut query.metadata, options.metadata.map(read_fields).transpose()?)?;
        join("timeout_ms", &mut query.timeout_ms, options.timeout_ms)?;
        join("match", &mut query.r#match, options.r#match)?;
        join("strategy", &mut query.strategy, options.strategy)?;
        join("crop", &mut query.crop, options.crop.map(read_crop).transpose()?)?;
        join("orientations", &mut query.orientations, options.orientations)?;
        join("aspect", &mut query.aspect, options.aspect)?;
        Ok(query)
    }

    pub fn timeout(&self) -> Result<Option<Duration>> {
        if self.timeout_ms == Some(0) {
            return Err(invalid("timeout_ms", "timeout_ms must be at least 1"));
        }
        Ok(self.timeout_ms.map(Duration::from_millis))
    }

    pub fn check(mut self, schema: &Schema, caller: &Caller) -> Result<Checked> {
        let is_blend = self.blend.is_some();
        let questions = self.questions()?;
        if self.r#match.is_some() && (is_blend || !questions[0].is_whole_thing(schema)) {
            let message = "`match` applies to a whole file, an item or a descriptor, and not to words, a palette, a crop or a blend";
            return Err(invalid("match", message));
        }
        let group_by = self.group_by.as_deref().map(Path::parse).transpose();
        let mut options = Options {
            k: self.k,
            radius: self.radius,
            offset: self.offset.unwrap_or(0),
            filter: JsonObject::filter(self.filter)?,
            group_by: group_by.map_err(|error| error.at("group_by"))?,
            strategy: self.strategy.unwrap_or_default(),
            ..Options::default()
        };
        options.check()?;
        if options.strategy == Strategy::Scan && !caller.is_admin() {
            return Err(needs_admin("`strategy: scan`").at("strategy"));
        }
        let scope = caller.scope(schema);
        options.restrict(&scope)?;
        let fields = match self.metadata {
            None => scope.fields,
            Some(names) if names.len() > MAX_FIELDS => {
                return Err(invalid("metadata", format!("a query may name {MAX_FIELDS} fields")));
            }
            Some(names) => Fields::parse(&names)
                .map_err(|error| error.at("metadata"))?
                .intersection(&scope.fields),
        };
        let orientations = self.orientations.map(|_| questions[0].framing.each_orientation());
        let presentation = Presentation { fields, orientations, extract_ms: 0.0 };
        Ok(Checked { questions, options, presentation, is_blend, level: self.r#match })
    }

    fn questions(&mut self) -> Result<Vec<Question>> {
        let framing = Framing { crop: self.crop, orientations: self.orientations, sketch: false };
        let clues =
            clues(self.take_descriptors(), self.file.take(), self.id.take(), self.palette.take())?;
        let Some(terms) = self.blend.take() else {
            let clue = exactly_one(clues, "`file`, `id`, `palette` or `blend`")?;
            let using = self.using.take();
            return Ok(vec![Question { clue, using, aspect: self.aspect, framing, weight: 1.0 }]);
        };
        if !clues.is_empty() {
            return Err(invalid(
                "blend",
                "a blend holds all that is searched for; make the rest its terms",
            ));
        }
        framing.refuse_without_picture()?;
        if !(1..=MAX_TERMS).contains(&terms.len()) {
            return Err(invalid("blend", format!("a blend has 1 to {MAX_TERMS} terms")));
        }
        let question =
            |(number, term): (usize, BlendTerm)| term.question(self).map_err(in_term(number));
        terms.into_iter().enumerate().map(question).collect()
    }
}

impl BlendTerm {
    fn question(mut self, query: &Query) -> Result<Question> {
        let clues = clues(self.take_descriptors(), self.file, self.id, self.palette)?;
        let weight = self.weight.unwrap_or(1.0);
        if weight.abs() > MAX_WEIGHT {
            return Err(invalid("weight", format!("a weight must be within ±{MAX_WEIGHT:e}")));
        }
        Ok(Question {
            clue: exactly_one(clues, "`file`, `id` or `palette`")?,
            using: self.using.or_else(|| query.using.clone()),
            aspect: self.aspect.or(query.aspect),
            framing: Framing { crop: self.crop, ..Framing::default() },
            weight,
        })
    }
}

impl Checked {
    pub fn needs_extractor(&self, schema: &Schema) -> bool {
        self.questions.iter().any(|question| question.needs_extractor(schema))
    }

    pub fn models(&self, schema: &Schema) -> Vec<Model> {
        self.questions.iter().filter_map(|question| question.model(schema)).collect()
    }

    /// The question of a route that takes no blend.
    pub fn into_single(mut self) -> Result<Question> {
        if self.is_blend {
            return Err(invalid("blend", "only a search takes a blend"));
        }
        Ok(self.questions.remove(0))
    }

    pub fn prepare(self, schema: &Schema) -> Result<Prepared> {
        let started = self.needs_extractor(schema).then(Instant::now);
        let Self { questions, options, mut presentation, is_blend, level } = self;
        let matching = |level| {
            Ok::<_, Error>(Matching { level, specimen: Specimen::of_question(&questions[0])? })
        };
        let matching = level.map(matching).transpose()?;
        let mut terms = Vec::with_capacity(questions.len());
        for (number, question) in questions.into_iter().enumerate() {
            let term = question.prepare(schema);
            terms.push(if is_blend { term.map_err(in_term(number))? } else { term? });
        }
        presentation.extract_ms =
            started.map_or(0.0, |started| started.elapsed().as_secs_f64() * 1e3);
        Ok(Prepared { query: collection::Query { terms, options }, matching, presentation })
    }
}

fn in_term(number: usize) -> impl Fn(Error) -> Error {
    move |error| error.below(&format!("blend[{number}]"))
}

/// Everything that was given to search for, of which there should be one.
fn clues(
    descriptors: Vec<Descriptor>,
    file: Option<Base64>,
    id: Option<Id>,
    palette: Option<Vec<PaletteColor>>,
) -> Result<Vec<Clue>> {
    let mut clues: Vec<_> = descriptors.into_iter().map(Clue::Descriptor).collect();
    clues.extend(file.map(|file| Clue::File(file.0)));
    clues.extend(id.map(|id| Clue::Item(id.0)));
    clues.extend(palette.map(read_palette).transpose()?.map(Clue::Palette));
    Ok(clues)
}

fn read_palette(colors: Vec<PaletteColor>) -> Result<Vec<([u8; 3], f32)>> {
    if !(1..=MAX_COLORS).contains(&colors.len()) {
        return Err(invalid("palette", format!("a palette has 1 to {MAX_COLORS} colours")));
    }
    let read = |(number, PaletteColor { color, weight })| {
        let invalid = |field, message| invalid(&format!("palette[{number}].{field}"), message);
        let is_rgb =
            |hex: &&str| hex.len() == 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        let digits = color.strip_prefix('#').filter(is_rgb);
        let rgb = digits.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let [_, rgb @ ..] = rgb.ok_or_else(|| invalid("color", "expected #rrggbb"))?.to_be_bytes();
        let weight = weight.unwrap_or(1.0);
        if !(weight > 0.0 && weight.is_finite()) {
            return Err(invalid("weight", "a weight must be positive"));
        }
        Ok((rgb, weight))
    };
    colors.into_iter().enumerate().map(read).collect()
}

pub fn read_filter(text: String) -> Result<JsonObject> {
    serde_json::from_str(&text)
        .map_err(|error| invalid("filter", format!("the filter is not JSON: {error}")))
}

fn read_fields(text: String) -> Result<Vec<String>> {
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(&text).map_err(|error| invalid("metadata", error.to_string()));
    }
    Ok(text.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

fn read_crop(text: String) -> Result<[f64; 4]> {
    let numbers: Option<Vec<_>> =
        text.split(',').map(|number| number.trim().parse().ok()).collect();
    let edges = numbers.and_then(|numbers| numbers.try_into().ok());
    edges.ok_or_else(|| invalid("crop", "expected four numbers, with commas"))
}

pub fn join<T>(name: &str, in_body: &mut Option<T>, in_query_string: Option<T>) -> Result<()> {
    match in_query_string.and_then(|value| in_body.replace(value)) {
        Some(_) => Err(invalid(name, format!("`{name}` is in both the body and the query string"))),
        None => Ok(()),
    }
}

pub fn invalid(field: &str, message: impl Into<String>) -> Error {
    Error::invalid("invalid_query", message).at(field)
}
