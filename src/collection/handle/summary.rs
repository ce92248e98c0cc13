//! What is said of a collection in a list, whether or not it is open.

use std::collections::BTreeMap;

use uuid::Uuid;

use crate::collection::generation::{Counts, Generation};
use crate::collection::schema::{Settings, StoredSchema};
use crate::collection::state::State;
use crate::store::{Head, Position};

pub struct Summary {
    pub name: String,
    pub settings: Settings,
    pub items: usize,
    /// How many items have each descriptor, by its name.
    pub holders: BTreeMap<String, usize>,
    /// Changes with every commit, and differs between collections.
    pub version: String,
    /// Whether no rebuild is running or due.
    pub is_ready: bool,
}

impl Summary {
    pub(super) fn of_generation(state: &State, generation: &Generation, is_ready: bool) -> Self {
        let descriptors = generation.schema.descriptors.iter();
        Self {
            name: state.name.clone(),
            settings: generation.schema.settings.clone(),
            items: generation.items(),
            holders: descriptors
                .map(|own| (own.name.clone(), generation.holders(own.id())))
                .collect(),
            version: version(state.uuid, generation.position),
            is_ready,
        }
    }

    /// `None` when only opening the collection would tell.
    pub(in crate::collection) fn of_head(head: &Head) -> Option<Self> {
        let counts = Counts::of(head)?;
        let stored = StoredSchema::parse(&head.definition).ok()?;
        let settings = stored.settings();
        let holders = settings.each().map(|(name, _)| {
            let count = stored.id_of(name).and_then(|id| counts.holders.get(&id));
            (name.to_owned(), count.copied().unwrap_or(0))
        });
        Some(Self {
            name: head.name.clone(),
            items: counts.items,
            holders: holders.collect(),
            settings,
            version: version(head.uuid, Some(head.position)),
            is_ready: true,
        })
    }
}

fn version(uuid: Uuid, position: Option<Position>) -> String {
    format!("{:.24}", blake3::hash(format!("{uuid} {position:?}").as_bytes()).to_hex())
}
