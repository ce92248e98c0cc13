//! One way to search one descriptor.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::index::{IndexSettings, Method};
use crate::space::{Space, SpaceSettings};
use crate::store::DescriptorId;

/// Equal for equal definitions, so that a change of settings keeps the indexes that it does not
/// touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexKey(uuid::Uuid);

#[derive(Clone, Serialize, Deserialize)]
pub struct IndexDefinition {
    pub descriptor: DescriptorId,
    pub space: SpaceSettings,
    pub index: IndexSettings,
}

pub struct IndexSpec {
    pub key: IndexKey,
    /// With every default filled in.
    pub definition: IndexDefinition,
    pub space: Arc<dyn Space>,
    /// `None` for a descriptor that is only ever scanned.
    pub method: Option<Arc<dyn Method>>,
}

impl IndexSpec {
    pub fn new(mut definition: IndexDefinition) -> Result<Arc<Self>> {
        let space = definition.space.build().map_err(|error| error.below("space"))?;
        let method = definition.index.build(&*space)?;
        let hash = blake3::hash(&serde_json::to_vec(&definition).expect("settings are JSON"));
        let key = IndexKey(uuid::Uuid::from_slice(&hash.as_bytes()[..16]).expect("it is 16 bytes"));
        Ok(Arc::new(Self { key, definition, space, method }))
    }

    pub fn descriptor(&self) -> DescriptorId {
        self.definition.descriptor
    }

    /// The same descriptor under other settings.
    pub fn with(&self, space: SpaceSettings, index: IndexSettings) -> Result<Arc<Self>> {
        Self::new(IndexDefinition { descriptor: self.descriptor(), space, index })
    }
}
