//! A query as plain data.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::collection::schema::Schema;
use crate::error::{Error, Kind, Result};
use crate::extract::Aspect;
use crate::metadata::{Fields, Filter, Path};
use crate::store::DescriptorId;

pub const MAX_HITS: usize = 10_000;
const DEFAULT_HITS: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct Query {
    /// A hit's distance is the sum of each term's weight times its distance to that term.
    pub terms: Vec<Term>,
    pub options: Options,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Term {
    pub descriptor: DescriptorId,
    pub aspect: Aspect,
    pub subject: Subject,
    pub weight: f64,
}

/// What is searched for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Subject {
    /// Packed descriptors. An item's distance is that to the nearest of them.
    Variants(Vec<Vec<u32>>),
    /// A stored item, which is left out of the hits.
    Item(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    Index,
    /// Compare with every item. The hits are the same, except under `keypoints`.
    Scan,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub k: Option<usize>,
    pub radius: Option<f64>,
    pub offset: usize,
    pub filter: Option<Filter>,
    pub group_by: Option<Path>,
    pub strategy: Strategy,
    /// The only items that may be hits. They are known to pass `filter` and `visible`.
    pub only: Option<Vec<String>>,
    /// An item to leave out.
    pub except: Option<String>,
    /// The items that exist for whoever asks, unless all do.
    pub visible: Option<Filter>,
}

impl Options {
    /// The number of hits to return.
    pub fn check(&self) -> Result<usize> {
        check_radius("radius", self.radius)?;
        let all_within_radius = MAX_HITS.saturating_sub(self.offset).max(1);
        let k =
            self.k.unwrap_or(if self.radius.is_some() { all_within_radius } else { DEFAULT_HITS });
        if !(1..=MAX_HITS).contains(&k) {
            return Err(invalid("k", format!("k must be from 1 to {MAX_HITS}, not {k}")));
        }
        if self.offset > MAX_HITS - k {
            return Err(invalid("offset", format!("offset + k must be at most {MAX_HITS}")));
        }
        Ok(k)
    }

    /// Keeps the query to what a scope may see.
    pub fn restrict(&mut self, scope: &Scope) -> Result<()> {
        for path in self.filter.iter().flat_map(Filter::paths) {
            scope.check(path).map_err(|error| error.at("filter"))?;
        }
        if let Some(path) = &self.group_by {
            scope.check(path).map_err(|error| error.at("group_by"))?;
        }
        self.visible.clone_from(&scope.items);
        Ok(())
    }
}

/// What a caller may see of a collection.
#[derive(Clone)]
pub struct Scope {
    pub fields: Fields,
    /// `None` is every item.
    pub items: Option<Filter>,
}

impl Scope {
    pub fn everything() -> Self {
        Self { fields: Fields::all(), items: None }
    }

    /// What the `public` setting shows, perhaps narrowed by a token's filter.
    pub fn public(schema: &Schema, narrowed: Option<&Filter>) -> Self {
        let items = both(schema.settings.public.filter.as_ref(), narrowed);
        Self { fields: schema.public_fields.clone(), items }
    }

    /// The refusal is the same whether or not any item has the field.
    fn check(&self, path: &Path) -> Result<()> {
        if self.fields.covers(path) {
            return Ok(());
        }
        let message = format!(
            "a search key may not use the field `{path}`; to allow it, name it in the collection's \
             `public.metadata` setting"
        );
        Err(Error::new(Kind::Forbidden, "field_not_public", message))
    }
}

pub fn both(a: Option<&Filter>, b: Option<&Filter>) -> Option<Filter> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.and(b)),
        (a, b) => a.or(b).cloned(),
    }
}

pub fn check_radius(field: &str, radius: Option<f64>) -> Result<()> {
    if radius.is_some_and(|radius| !(radius >= 0.0 && radius.is_finite())) {
        return Err(invalid(field, format!("{field} must be a number that is not negative")));
    }
    Ok(())
}

pub(super) fn invalid(field: &str, message: impl Into<String>) -> Error {
    Error::invalid("invalid_query", message).at(field)
}
