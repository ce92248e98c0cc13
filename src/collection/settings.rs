//! A collection's settings, and how the ones that users leave out are filled in.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::extract::ExtractorSettings;
use crate::index::Bound;
use crate::space::{Geometry, SpaceSettings};

const DEFAULT_PIVOTS: usize = 32;
const MAX_PIVOTS: usize = 512;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Settings {
    /// Turns files into descriptors. `null` for a collection of raw descriptors.
    pub extractor: Option<ExtractorSettings>,
    pub space: SpaceSettings,
    pub index: IndexSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IndexSettings {
    /// The default is the best bound that is exact for the space.
    pub bound: Option<BoundKind>,
    /// The number of pivots of the `triangle` bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivots: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoundKind {
    /// For distances in an inner-product space.
    Projection,
    /// The paper's table, for any metric.
    Triangle,
    /// No pivots: only the space's own lower bounds.
    None,
}

/// Settings as users send them, which may be what `GET` on a collection answered.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    extractor: Option<ExtractorSettings>,
    space: Option<Map<String, Value>>,
    index: Option<Map<String, Value>>,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "items")]
    _items: Option<u64>,
}

impl Settings {
    /// Reads the settings of a new collection. `Setup::new` checks and completes them.
    pub fn requested(body: Value) -> Result<Self> {
        let Sent { mut extractor, space, index, .. } = read(body)?;
        if space.is_none() {
            extractor.get_or_insert_default();
        }
        let space = overlay(
            extractor.as_ref().map(ExtractorSettings::tuned_space).as_ref(),
            space.unwrap_or_default(),
        )?;
        Ok(Self { extractor, space, index: index_settings(IndexSettings::default(), index)? })
    }

    pub(super) fn check_fit(&self) -> Result<()> {
        if self
            .extractor
            .as_ref()
            .is_some_and(|own| !own.tuned_space().shares_descriptors_with(&self.space))
        {
            return Err(invalid(
                "this space does not take the descriptors that the extractor makes",
            )
            .at("space"));
        }
        Ok(())
    }

    /// These settings with some parameters changed.
    pub fn patched(&self, body: Value) -> Result<Self> {
        let Sent { extractor, space, index, .. } = read(body)?;
        if extractor
            .is_some_and(|sent| !self.extractor.as_ref().is_some_and(|own| own.satisfies(&sent)))
        {
            return Err(invalid("the extractor cannot change, since originals are not kept")
                .at("extractor"));
        }
        let kind = space.as_ref().and_then(|space| space.get("kind")).cloned();
        let tuned = self.extractor.as_ref().map(ExtractorSettings::tuned_space);
        // A return to the extractor's own kind of space brings back its tuned parameters.
        let returning = tuned
            .filter(|tuned| Some(kind_of(tuned)) == kind && kind != Some(kind_of(&self.space)));
        let space = overlay(returning.as_ref().or(Some(&self.space)), space.unwrap_or_default())?;
        if !self.space.shares_descriptors_with(&space) {
            return Err(invalid(
                "the stored descriptors do not fit this space; make a new collection",
            )
            .at("space"));
        }
        Ok(Self {
            extractor: self.extractor.clone(),
            space,
            index: index_settings(self.index.clone(), index)?,
        })
    }
}

impl IndexSettings {
    /// Fills in the defaults, and refuses a bound that could lose hits.
    pub(super) fn complete(&mut self, geometry: Geometry) -> Result<Option<Bound>> {
        let best = match geometry {
            Geometry::Hilbert(_) if self.pivots.is_none() => BoundKind::Projection,
            Geometry::Hilbert(_) | Geometry::Metric => BoundKind::Triangle,
            Geometry::Neither => BoundKind::None,
        };
        match (*self.bound.get_or_insert(best), geometry, self.pivots) {
            (BoundKind::Projection | BoundKind::None, _, Some(_)) => {
                Err(invalid("only the `triangle` bound takes a number of pivots")
                    .at("index.pivots"))
            }
            (_, _, Some(pivots)) if !(1..=MAX_PIVOTS).contains(&pivots) => {
                Err(invalid(format!("pivots must be from 1 to {MAX_PIVOTS}, not {pivots}"))
                    .at("index.pivots"))
            }
            (BoundKind::None, ..) => Ok(None),
            (BoundKind::Projection, Geometry::Hilbert(_), _) => Ok(Some(Bound::Projection)),
            (BoundKind::Triangle, Geometry::Hilbert(_) | Geometry::Metric, _) => {
                Ok(Some(Bound::Triangle { pivots: *self.pivots.get_or_insert(DEFAULT_PIVOTS) }))
            }
            _ => Err(invalid(
                "this bound is not exact in this space; leave it out for the best that is",
            )
            .at("index.bound")),
        }
    }
}

/// Lays the sent fields over a space. A new kind keeps only the description of the axes.
fn overlay(base: Option<&SpaceSettings>, sent: Map<String, Value>) -> Result<SpaceSettings> {
    let mut fields = base.map(fields).unwrap_or_default();
    if sent.get("kind").is_some_and(|kind| fields.get("kind") != Some(kind)) {
        fields.retain(|name, _| name == "dims" || name == "scales");
    }
    fields.extend(sent);
    fields.retain(|_, value| !value.is_null());
    read(fields.into()).map_err(|error| error.below("space"))
}

fn index_settings(
    current: IndexSettings,
    sent: Option<Map<String, Value>>,
) -> Result<IndexSettings> {
    let mut sent = sent.unwrap_or_default();
    sent.retain(|name, _| name != "state");
    let sent: IndexSettings = read(sent.into()).map_err(|error| error.below("index"))?;
    Ok(if sent == IndexSettings::default() { current } else { sent })
}

fn fields(space: &SpaceSettings) -> Map<String, Value> {
    serde_json::to_value(space)
        .and_then(serde_json::from_value)
        .expect("space settings are an object")
}

pub(super) fn kind_of(space: &SpaceSettings) -> Value {
    fields(space).remove("kind").unwrap_or_default()
}

fn read<T: DeserializeOwned>(value: Value) -> Result<T> {
    if !value.is_object() {
        return Err(invalid("settings must be a JSON object"));
    }
    serde_path_to_error::deserialize(value)
        .map_err(|error| Error::from_json("invalid_settings", &error))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_settings", message)
}
