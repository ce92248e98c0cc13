//! Settings made ready for use, and the form in which the database keeps them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::index_spec::{IndexDefinition, IndexSpec};
use super::settings::{DEFAULT, DescriptorSettings, PublicSettings, Settings, invalid};
use crate::copies;
use crate::error::{Error, Result};
use crate::extract::{Aspect, Extractor, ExtractorSettings, Models, PictureExtractor};
use crate::index::IndexSettings;
use crate::metadata::Fields;
use crate::space::{Descriptor, Space, SpaceSettings};
use crate::store::{DescriptorId, FIRST_DESCRIPTOR};

/// The descriptor without a name through which the copies of a picture are found.
pub const FINGERPRINT: DescriptorId = 1;

pub struct Schema {
    /// With every default filled in.
    pub settings: Settings,
    /// The default first.
    pub descriptors: Vec<DescriptorSchema>,
    /// Present when the collection takes pictures.
    pub fingerprint: Option<Arc<IndexSpec>>,
    pub public_fields: Fields,
    /// Indexes that a change of settings is about to need. Every replica builds them beforehand.
    pub upcoming: Vec<Arc<IndexSpec>>,
    ids: DescriptorIds,
    /// As the database keeps it.
    pub definition: String,
}

pub struct DescriptorSchema {
    pub name: String,
    pub settings: DescriptorSettings,
    pub extractor: Option<Extractor>,
    pub index: Arc<IndexSpec>,
    /// Each is indexed once a search has asked for it.
    aspects: Vec<(Aspect, Arc<IndexSpec>)>,
}

/// A schema as text.
#[derive(Serialize, Deserialize)]
pub struct StoredSchema {
    extractor: Option<ExtractorSettings>,
    space: SpaceSettings,
    index: IndexSettings,
    #[serde(default)]
    descriptors: BTreeMap<String, DescriptorSettings>,
    #[serde(default)]
    public: PublicSettings,
    #[serde(default)]
    ids: DescriptorIds,
    #[serde(default)]
    upcoming: Vec<IndexDefinition>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct DescriptorIds {
    named: BTreeMap<String, DescriptorId>,
    /// How many have ever been given out.
    given: DescriptorId,
}

impl DescriptorIds {
    fn get(&self, name: &str) -> Option<DescriptorId> {
        if name == DEFAULT { Some(FIRST_DESCRIPTOR) } else { self.named.get(name).copied() }
    }

    /// Forgets the names that `settings` lacks, and gives ids to those that it adds.
    fn following(&self, settings: &Settings) -> Self {
        let mut ids = self.clone();
        ids.named.retain(|name, _| settings.descriptors.contains_key(name));
        for name in settings.descriptors.keys() {
            ids.named.entry(name.clone()).or_insert_with(|| {
                ids.given += 1;
                FINGERPRINT + ids.given
            });
        }
        ids
    }

    /// An archive may come from anywhere.
    fn are_sound(&self) -> bool {
        const MOST_GIVEN: DescriptorId = DescriptorId::MAX / 2;
        let was_given = |&id: &DescriptorId| id > FINGERPRINT && id - FINGERPRINT <= self.given;
        let ids: BTreeSet<_> = self.named.values().copied().filter(was_given).collect();
        self.given < MOST_GIVEN && ids.len() == self.named.len()
    }
}

impl StoredSchema {
    pub fn parse(definition: &str) -> Result<Self> {
        let stored: Self = serde_json::from_str(definition)
            .map_err(|error| invalid(format!("the settings need a newer lookalike: {error}")))?;
        if !stored.ids.are_sound() {
            return Err(invalid("the stored settings are damaged"));
        }
        Ok(stored)
    }

    pub fn settings(&self) -> Settings {
        let default = DescriptorSettings {
            extractor: self.extractor.clone(),
            space: self.space.clone(),
            index: self.index.clone(),
        };
        Settings { default, descriptors: self.descriptors.clone(), public: self.public.clone() }
    }

    pub fn id_of(&self, name: &str) -> Option<DescriptorId> {
        self.ids.get(name)
    }
}

impl Schema {
    /// Checks and completes the settings of a new collection. Their models must be ready.
    pub fn new(settings: Settings, models: &Models) -> Result<Self> {
        Self::build(settings, &DescriptorIds::default(), vec![], models)
    }

    pub fn stored(definition: &str, models: &Models) -> Result<Self> {
        let stored = StoredSchema::parse(definition)?;
        let settings = stored.settings();
        let upcoming = stored.upcoming.into_iter().map(IndexSpec::new).collect::<Result<_>>()?;
        let schema = Self::build(settings, &stored.ids, upcoming, models)?;
        Ok(Self { definition: definition.to_owned(), ..schema })
    }

    /// The schema that follows this one when the settings change.
    pub fn changed_to(&self, settings: Settings, models: &Models) -> Result<Self> {
        Self::build(settings, &self.ids, vec![], models)
    }

    /// The same schema, with other indexes announced.
    pub fn announcing(&self, upcoming: Vec<Arc<IndexSpec>>, models: &Models) -> Result<Self> {
        Self::build(self.settings.clone(), &self.ids, upcoming, models)
    }

    fn build(
        mut settings: Settings,
        earlier_ids: &DescriptorIds,
        upcoming: Vec<Arc<IndexSpec>>,
        models: &Models,
    ) -> Result<Self> {
        let ids = earlier_ids.following(&settings);
        let default = &mut settings.default;
        let mut descriptors =
            vec![DescriptorSchema::new(DEFAULT, FIRST_DESCRIPTOR, default, models)?];
        for (name, own) in &mut settings.descriptors {
            let descriptor = DescriptorSchema::new(name, ids.named[name], own, models);
            descriptors.push(descriptor.map_err(|error| error.below(name).below("descriptors"))?);
        }
        let takes_pictures = descriptors.iter().any(|own| own.picture_extractor().is_some());
        let fingerprint = takes_pictures.then(|| {
            let space = copies::fingerprint_space();
            IndexSpec::new(IndexDefinition {
                descriptor: FINGERPRINT,
                space,
                index: Default::default(),
            })
        });
        let DescriptorSettings { extractor, space, index } = settings.default.clone();
        let stored = StoredSchema {
            extractor,
            space,
            index,
            descriptors: settings.descriptors.clone(),
            public: settings.public.clone(),
            ids: ids.clone(),
            upcoming: upcoming.iter().map(|spec| spec.definition.clone()).collect(),
        };
        Ok(Self {
            public_fields: Fields::parse(&settings.public.metadata)?,
            settings,
            descriptors,
            fingerprint: fingerprint.transpose()?,
            upcoming,
            ids,
            definition: serde_json::to_string(&stored).expect("settings are JSON"),
        })
    }

    /// Whether they differ in nothing but the indexes that they announce.
    pub fn is_like(&self, other: &Self) -> bool {
        self.settings == other.settings && self.ids == other.ids
    }

    /// Refuses a descriptor that could not take files on this server, unless it is one of `known`.
    pub fn check_extractors(&self, known: Option<&Self>) -> Result<()> {
        let is_new =
            |own: &&DescriptorSchema| known.is_none_or(|known| known.by_id(own.id()).is_err());
        let new = self.descriptors.iter().filter(is_new);
        new.filter_map(DescriptorSchema::picture_extractor).try_for_each(PictureExtractor::prepare)
    }

    /// The descriptor that a request names under `using`, or else the default.
    pub fn descriptor(&self, using: Option<&str>) -> Result<&DescriptorSchema> {
        let name = using.unwrap_or(DEFAULT);
        self.descriptors.iter().find(|own| own.name == name).ok_or_else(|| {
            let known = self.descriptors.iter().map(|own| &own.name).join(", ");
            let message = format!("the collection has no descriptor {name:?}; it has: {known}");
            Error::invalid("unknown_descriptor", message).at("using")
        })
    }

    pub fn by_id(&self, id: DescriptorId) -> Result<&DescriptorSchema> {
        let message = "the descriptor has just been removed from the collection";
        let found = self.descriptors.iter().find(|own| own.id() == id);
        found.ok_or_else(|| Error::invalid("unknown_descriptor", message).at("using"))
    }

    /// One for each descriptor that items may hold, the fingerprint included.
    pub fn indexes(&self) -> impl Iterator<Item = &Arc<IndexSpec>> {
        self.descriptors.iter().map(|own| &own.index).chain(&self.fingerprint)
    }

    pub fn aspect_indexes(&self) -> impl Iterator<Item = &Arc<IndexSpec>> {
        self.descriptors.iter().flat_map(|own| &own.aspects).map(|(_, spec)| spec)
    }

    pub fn descriptor_ids(&self) -> Vec<DescriptorId> {
        self.indexes().map(|spec| spec.descriptor()).collect()
    }
}

impl DescriptorSchema {
    /// Fills in the defaults of `settings`.
    fn new(
        name: &str,
        id: DescriptorId,
        settings: &mut DescriptorSettings,
        models: &Models,
    ) -> Result<Self> {
        let DescriptorSettings { extractor, space, index } = settings;
        if extractor.as_ref().is_some_and(|own| !own.tuned_space().shares_descriptors_with(space)) {
            let message = "this space does not take the descriptors that the extractor makes";
            return Err(invalid(message).at("space"));
        }
        let definition =
            IndexDefinition { descriptor: id, space: space.clone(), index: index.clone() };
        let spec = IndexSpec::new(definition)?;
        space.clone_from(&spec.definition.space);
        index.clone_from(&spec.definition.index);
        // An aspect whose axes are all scaled to nothing has no space.
        let aspects = Aspect::derived_from(space)
            .filter_map(|(aspect, space)| Some((aspect, spec.with(space, index.clone()).ok()?)))
            .collect();
        let extractor = extractor.as_mut().map(|own| own.build(models)).transpose()?;
        Ok(Self {
            name: name.to_owned(),
            settings: settings.clone(),
            extractor,
            index: spec,
            aspects,
        })
    }

    pub fn id(&self) -> DescriptorId {
        self.index.descriptor()
    }

    pub fn space(&self) -> &dyn Space {
        &*self.index.space
    }

    pub fn picture_extractor(&self) -> Option<&dyn PictureExtractor> {
        match &self.extractor {
            Some(Extractor::Pictures(extractor)) => Some(&**extractor),
            _ => None,
        }
    }

    pub fn index_for(&self, aspect: Aspect) -> Result<&Arc<IndexSpec>> {
        if aspect == Aspect::All {
            return Ok(&self.index);
        }
        let found = self.aspects.iter().find(|&&(own, _)| own == aspect);
        found.map(|(_, spec)| spec).ok_or_else(Aspect::not_offered)
    }

    pub fn unpack(&self, words: &[u32]) -> Result<Descriptor> {
        let damaged = || Error::invalid("damaged_snapshot", "a stored descriptor is damaged");
        self.space().unpack(words).ok_or_else(damaged)
    }

    /// Puts an error's field below this descriptor's, as an item spells it.
    pub fn locate(&self, error: Error) -> Error {
        if self.name == DEFAULT { error } else { error.below(&self.name).below("descriptors") }
    }

    pub fn takes_no_files() -> Error {
        Error::unsupported(
            "this collection has no extractor for it, so it takes no files; \
             send a descriptor as JSON, with `Content-Type: application/json`",
        )
    }
}
