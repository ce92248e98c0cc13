//! A collection's settings, and how the ones that users leave out are filled in.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::extract::{ExtractorSettings, Model};
use crate::index::IndexSettings;
use crate::metadata::{Fields, Filter, whole_numbers_as_integers};
use crate::space::SpaceSettings;

/// The name of the descriptor that the top-level settings describe.
pub const DEFAULT: &str = "default";
const MAX_DESCRIPTORS: usize = 16;

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub default: DescriptorSettings,
    /// The further ones, by name.
    pub descriptors: BTreeMap<String, DescriptorSettings>,
    pub public: PublicSettings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DescriptorSettings {
    /// `None` for raw descriptors.
    pub extractor: Option<ExtractorSettings>,
    pub space: SpaceSettings,
    pub index: IndexSettings,
}

/// What a search key or a token may see.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PublicSettings {
    /// The fields that it may see, filter and group by. `["*"]` is every field.
    #[schema(required = false)]
    pub metadata: Vec<String>,
    /// The items that exist for it. `null` is all of them.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub filter: Option<Filter>,
}

/// Settings as users send them, which may be what `GET` on a collection answered.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    extractor: Option<ExtractorSettings>,
    space: Option<Map<String, Value>>,
    index: Option<Map<String, Value>>,
    /// `null` removes one.
    descriptors: Option<BTreeMap<String, Option<SentDescriptor>>>,
    #[serde(default, deserialize_with = "present")]
    public: Option<Option<SentPublic>>,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "items")]
    _items: Option<u64>,
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SentDescriptor {
    extractor: Option<ExtractorSettings>,
    space: Option<Map<String, Value>>,
    index: Option<Map<String, Value>>,
    #[serde(rename = "items")]
    _items: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SentPublic {
    #[serde(default, deserialize_with = "present")]
    metadata: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    filter: Option<Option<Box<RawValue>>>,
}

/// Tells a field that is `null` from one that is left out.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl Sent {
    fn parse(json: &str) -> Result<Self> {
        let respelled = whole_numbers_as_integers(json);
        let json = respelled.as_deref().unwrap_or(json);
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| Error::from_json("invalid_settings", &error))
    }

    fn take_default(&mut self) -> SentDescriptor {
        SentDescriptor {
            extractor: self.extractor.take(),
            space: self.space.take(),
            index: self.index.take(),
            _items: None,
        }
    }
}

impl Settings {
    /// Reads the settings of a new collection, for `Schema::new` to check and complete.
    ///
    /// The same request must go on fitting the collection that it once made. So where that
    /// `exists`, it supplies the extractors' versions, and what was added to it since.
    pub fn requested(json: &str, exists: Option<&Self>) -> Result<Self> {
        let mut sent = Sent::parse(json)?;
        let default = sent.take_default().complete(exists.map(|settings| &settings.default))?;
        let mut settings = match exists {
            Some(settings) => Self { default, ..settings.clone() },
            None => Self { default, descriptors: BTreeMap::new(), public: Default::default() },
        };
        settings.change_descriptors(sent.descriptors, SentDescriptor::complete)?;
        settings.public.change(sent.public)?;
        Ok(settings)
    }

    /// These settings with some changed.
    pub fn patched(&self, json: &str) -> Result<Self> {
        let mut sent = Sent::parse(json)?;
        let mut settings = self.clone();
        settings.default = sent.take_default().applied_to(&self.default)?;
        settings.change_descriptors(sent.descriptors, |sent, current| match current {
            Some(current) => sent.applied_to(current),
            None => sent.complete(None),
        })?;
        settings.public.change(sent.public)?;
        Ok(settings)
    }

    /// Every descriptor with its name, the default first.
    pub fn each(&self) -> impl Iterator<Item = (&str, &DescriptorSettings)> {
        let further = self.descriptors.iter().map(|(name, settings)| (name.as_str(), settings));
        std::iter::once((DEFAULT, &self.default)).chain(further)
    }

    pub fn extractors(&self) -> impl Iterator<Item = &ExtractorSettings> {
        self.each().filter_map(|(_, settings)| settings.extractor.as_ref())
    }

    pub fn models(&self) -> Vec<Model> {
        self.extractors().filter_map(ExtractorSettings::model).collect()
    }

    fn change_descriptors(
        &mut self,
        sent: Option<BTreeMap<String, Option<SentDescriptor>>>,
        change: impl Fn(SentDescriptor, Option<&DescriptorSettings>) -> Result<DescriptorSettings>,
    ) -> Result<()> {
        for (name, sent) in sent.unwrap_or_default() {
            let below = |error: Error| error.below(&name).below("descriptors");
            check_descriptor_name(&name).map_err(below)?;
            let current = self.descriptors.remove(&name);
            if let Some(sent) = sent {
                let changed = change(sent, current.as_ref()).map_err(below)?;
                self.descriptors.insert(name, changed);
            }
        }
        if self.each().count() > MAX_DESCRIPTORS {
            let message = format!("a collection may have {MAX_DESCRIPTORS} descriptors");
            return Err(invalid(message).at("descriptors"));
        }
        Ok(())
    }
}

impl SentDescriptor {
    fn complete(self, exists: Option<&DescriptorSettings>) -> Result<DescriptorSettings> {
        let mut extractor = self.extractor;
        if self.space.is_none() {
            extractor.get_or_insert_default();
        }
        if let Some(own) = exists.and_then(|settings| settings.extractor.as_ref())
            && extractor.as_ref().is_some_and(|sent| own.satisfies(sent))
        {
            extractor = Some(own.clone());
        }
        let tuned = extractor.as_ref().map(ExtractorSettings::tuned_space);
        let space = overlay(tuned.as_ref(), self.space.unwrap_or_default())?;
        Ok(DescriptorSettings { extractor, space, index: index_settings(self.index)? })
    }

    fn applied_to(self, current: &DescriptorSettings) -> Result<DescriptorSettings> {
        let is_own = |sent| current.extractor.as_ref().is_some_and(|own| own.satisfies(sent));
        if !self.extractor.as_ref().is_none_or(is_own) {
            let message = "the extractor cannot change, since originals are not kept; \
                           add another under `descriptors`";
            return Err(invalid(message).at("extractor"));
        }
        let space = current.changed_space(self.space.unwrap_or_default())?;
        let mut index = index_settings(self.index)?;
        if index == IndexSettings::default() && current.index_outlasts(&space)? {
            index = current.index.clone();
        }
        Ok(DescriptorSettings { extractor: current.extractor.clone(), space, index })
    }
}

impl DescriptorSettings {
    fn changed_space(&self, sent: Map<String, Value>) -> Result<SpaceSettings> {
        let new_kind = sent.get("kind").filter(|&kind| *kind != kind_of(&self.space));
        // A return to the extractor's own kind of space brings back its tuned parameters.
        let tuned = self.extractor.as_ref().map(ExtractorSettings::tuned_space);
        let returning = tuned.filter(|tuned| Some(&kind_of(tuned)) == new_kind);
        let space = overlay(Some(returning.as_ref().unwrap_or(&self.space)), sent)?;
        if !self.space.shares_descriptors_with(&space) {
            let message = "the stored descriptors do not fit this space; make a new collection";
            return Err(invalid(message).at("space"));
        }
        Ok(space)
    }

    /// An index that was only the old space's default gives way to the new space's.
    fn index_outlasts(&self, space: &SpaceSettings) -> Result<bool> {
        if *space == self.space {
            return Ok(true);
        }
        let mut default = IndexSettings::default();
        default.build(&*self.space.clone().build()?)?;
        Ok(self.index != default && kind_of(space) == kind_of(&self.space))
    }
}

impl PublicSettings {
    fn change(&mut self, sent: Option<Option<SentPublic>>) -> Result<()> {
        let Some(sent) = sent else { return Ok(()) };
        let Some(SentPublic { metadata, filter }) = sent else {
            *self = Self::default();
            return Ok(());
        };
        if let Some(metadata) = metadata {
            self.metadata = metadata.unwrap_or_default();
            Fields::parse(&self.metadata).map_err(|error| error.at("public.metadata"))?;
        }
        if let Some(filter) = filter {
            let parsed = filter.map(|json| Filter::parse(json.get())).transpose();
            self.filter = parsed.map_err(|error| error.below("public"))?.flatten();
        }
        Ok(())
    }
}

fn check_descriptor_name(name: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if name == DEFAULT {
        return Err(invalid("the top-level settings describe `default`, which cannot be removed"));
    }
    if !(1..=64).contains(&name.len()) || !name.bytes().all(is_allowed) {
        return Err(invalid("a descriptor's name is 1 to 64 of a-z, A-Z, 0-9, _ and -"));
    }
    Ok(())
}

/// Lays the sent fields over a space. A new kind keeps only the description of the axes.
fn overlay(base: Option<&SpaceSettings>, sent: Map<String, Value>) -> Result<SpaceSettings> {
    let mut fields = base.map(fields).unwrap_or_default();
    if sent.get("kind").is_some_and(|kind| fields.get("kind") != Some(kind)) {
        fields.retain(|name, _| name == "dims" || name == "scales");
    }
    fields.extend(sent);
    fields.retain(|_, value| !value.is_null());
    read(fields).map_err(|error| error.below("space"))
}

fn index_settings(sent: Option<Map<String, Value>>) -> Result<IndexSettings> {
    let mut sent = sent.unwrap_or_default();
    sent.remove("state");
    read(sent).map_err(|error| error.below("index"))
}

fn fields(space: &SpaceSettings) -> Map<String, Value> {
    let value = serde_json::to_value(space);
    value.and_then(serde_json::from_value).expect("space settings are an object")
}

fn kind_of(space: &SpaceSettings) -> Value {
    fields(space).remove("kind").unwrap_or_default()
}

fn read<T: DeserializeOwned>(fields: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(fields))
        .map_err(|error| Error::from_json("invalid_settings", &error))
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::invalid("invalid_settings", message)
}
