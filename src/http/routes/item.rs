//! An item as it is sent, shown and exported.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::collection::{self, DEFAULT, Row, Schema};
use crate::copies::{Findings, Provenance, Source};
use crate::error::{Error, Result};
use crate::http::descriptor::{
    Base64, DescriptorFields, Id, JsonObject, exactly_one, with_descriptor,
};
use crate::space::Descriptor;
use crate::store::{Preview, Record};

/// The default descriptor under the field of its kind, and any further ones by name.
#[derive(Default, Serialize, ToSchema)]
pub struct DescriptorSet {
    #[serde(flatten)]
    #[schema(value_type = DescriptorFields)]
    default: Option<Descriptor>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, DescriptorFields>, required = false)]
    descriptors: BTreeMap<String, Descriptor>,
}

impl DescriptorSet {
    pub fn new(mut descriptors: BTreeMap<String, Descriptor>) -> Self {
        Self { default: descriptors.remove(DEFAULT), descriptors }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Item {
    id: String,
    metadata: JsonObject,
    #[serde(flatten)]
    descriptors: DescriptorSet,
    /// The descriptors with an extractor that it lacks. Sending its file again fills them in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    missing: Vec<String>,
    /// For an item that was made from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    /// Items that share one of these tags are not duplicates of each other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    distinct: Vec<String>,
    /// In lists, a link that works in an `<img>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thumbnail: Option<String>,
}

impl Item {
    pub fn without_descriptors(row: Row, schema: &Schema) -> Self {
        let Provenance { source, distinct, .. } = Provenance::from_text(row.provenance());
        let extracted = schema.descriptors.iter().filter(|own| own.extractor.is_some());
        let missing = extracted.filter(|own| row.words(own.id()).is_none());
        Self {
            id: row.id().into(),
            metadata: JsonObject::stored(row.metadata()),
            descriptors: DescriptorSet::default(),
            missing: missing.map(|own| own.name.clone()).collect(),
            source,
            distinct,
            thumbnail: None,
        }
    }

    pub fn new(row: Row, schema: &Schema) -> Result<Self> {
        let descriptors = DescriptorSet::new(schema.unpack_descriptors(|id| row.words(id))?);
        Ok(Self { descriptors, ..Self::without_descriptors(row, schema) })
    }
}

with_descriptor! {
    /// An item, with a `file`, descriptors, or both.
    pub struct NewItem {
        /// Fills every descriptor that has an extractor.
        pub(super) file: Option<Base64>,
        /// Needed in bulk uploads.
        pub(super) id: Option<Id>,
        pub(super) metadata: Option<JsonObject>,
        /// The further descriptors, by name.
        descriptors: Option<BTreeMap<String, DescriptorFields>>,
        /// A JPEG. This and the fields after it are for what exports carry.
        thumbnail: Option<Base64>,
        detail: Option<Base64>,
        fingerprint: Option<DescriptorFields>,
        #[schema(value_type = Option<Object>)]
        findings: Option<Findings>,
        source: Option<Source>,
        distinct: Option<Vec<String>>,
        /// Ignored, so that an item can be sent back as it was shown.
        #[serde(rename = "missing")]
        _missing: Option<Vec<String>>,
    }
}

impl NewItem {
    pub fn of_file(file: bytes::Bytes) -> Self {
        Self { file: Some(Base64(file)), ..Self::default() }
    }

    pub fn with_id(mut self, id: String) -> Result<collection::NewItem> {
        let mut descriptors = BTreeMap::new();
        let default = self.take_descriptors();
        for (name, fields) in self.descriptors.unwrap_or_default() {
            let descriptor = fields.into_descriptor();
            let descriptor = descriptor.map_err(|error| error.below(&name).below("descriptors"))?;
            descriptors.insert(name, descriptor);
        }
        if !default.is_empty() || (descriptors.is_empty() && self.file.is_none()) {
            let default = exactly_one(default, "or `file`")?;
            if descriptors.insert(DEFAULT.into(), default).is_some() {
                return Err(invalid(
                    "descriptors.default",
                    "the default descriptor is given twice",
                ));
            }
        }
        if self.file.is_some() && self.thumbnail.is_some() {
            return Err(invalid("thumbnail", "a file makes its own thumbnail"));
        }
        if self.file.is_some() && self.source.is_some() {
            return Err(invalid("source", "a file is its own source"));
        }
        let fingerprint = self.fingerprint.map(DescriptorFields::into_descriptor).transpose();
        let detail = self.detail.map(|detail| detail.0).unwrap_or_default();
        let distinct = self.distinct.unwrap_or_default();
        Ok(collection::NewItem {
            id,
            metadata: JsonObject::metadata(self.metadata)?,
            file: self.file.map(|file| file.0),
            descriptors,
            preview: self.thumbnail.map(|jpeg| Preview { thumbnail: jpeg.0, detail }),
            fingerprint: fingerprint.map_err(|error| error.below("fingerprint"))?,
            provenance: Provenance { source: self.source, distinct, findings: self.findings },
        })
    }
}

/// A line of an export, which a bulk upload reads as a `NewItem`.
#[derive(Serialize)]
pub struct Exported {
    id: String,
    #[serde(flatten)]
    descriptors: DescriptorSet,
    metadata: JsonObject,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    distinct: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thumbnail: Option<Base64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<Base64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<Descriptor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Findings>,
}

impl Exported {
    pub fn new(record: Record, schema: &Schema) -> Result<Self> {
        let item = schema.unpack(record)?;
        let Provenance { source, distinct, findings } = item.provenance;
        let (thumbnail, detail) = item.preview.map(|own| (own.thumbnail, own.detail)).unzip();
        Ok(Self {
            id: item.id,
            descriptors: DescriptorSet::new(item.descriptors),
            metadata: JsonObject::stored(&item.metadata.into_text()),
            // Without a source it was made from the thumbnail, and will be again.
            fingerprint: item.fingerprint.filter(|_| source.is_some()),
            findings,
            source,
            distinct,
            thumbnail: thumbnail.map(Base64),
            detail: detail.filter(|detail| !detail.is_empty()).map(Base64),
        })
    }
}

fn invalid(field: &str, message: &str) -> Error {
    Error::invalid("invalid_request", message).at(field)
}
