//! From what users send to a record that can be stored.

use bytes::Bytes;
use serde_json::Value;

use super::setup::Setup;
use crate::error::{Error, Result};
use crate::space::Descriptor;
use crate::store::{Item, Record};

const MAX_ID: usize = 512;
const MAX_METADATA: usize = 64 << 10;
const MAX_METADATA_DEPTH: usize = 32;
const MAX_THUMBNAIL: usize = 256 << 10;

pub enum Content {
    File(Bytes),
    /// With the thumbnail that an export carries.
    Descriptor(Descriptor, Option<Bytes>),
}

/// The text of a JSON object on one line. It is kept as sent, so that no number loses digits.
pub struct Metadata(String);

impl Default for Metadata {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl Metadata {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |message: String| Error::invalid("invalid_metadata", message).at("metadata");
        if text.len() > MAX_METADATA {
            let message =
                format!("metadata may be {MAX_METADATA} bytes, but this is {}", text.len());
            return Err(Error::too_large(message).at("metadata"));
        }
        let text = text.trim_start_matches('\u{feff}').trim();
        let value = serde_json::from_str(text)
            .map_err(|error| invalid(format!("metadata is not JSON: {error}")))?;
        if depth(&value) > MAX_METADATA_DEPTH {
            return Err(Error::too_large(format!(
                "metadata may nest {MAX_METADATA_DEPTH} levels deep"
            ))
            .at("metadata"));
        }
        if !value.is_object() {
            return Err(invalid("metadata must be a JSON object".into()));
        }
        // In valid JSON a line break can only be white space.
        Ok(Self(text.replace(['\r', '\n'], "")))
    }

    /// Reads a merge patch, which is metadata or `null`.
    pub(super) fn patch(text: &str) -> Result<Value> {
        let text = if text == "null" { text.to_owned() } else { Self::parse(text)?.0 };
        serde_json::from_str(&text).map_err(|error| Error::internal(error.to_string()))
    }

    /// Applies a merge patch, as in RFC 7396.
    pub(super) fn merged(current: &str, patch: &Value) -> Result<String> {
        let mut value =
            serde_json::from_str(current).map_err(|error| Error::internal(error.to_string()))?;
        json_patch::merge(&mut value, patch);
        Ok(if value.is_null() { Self::default() } else { Self::parse(&value.to_string())? }.0)
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

pub fn check_id(id: &str) -> Result<()> {
    let fault = if id.is_empty() || id.len() > MAX_ID {
        format!("an id must be 1 to {MAX_ID} bytes long, but this one is {}", id.len())
    } else if id.chars().any(char::is_control) {
        "an id must not contain control characters".into()
    } else if id == "." || id == ".." {
        "an id must not be `.` or `..`, which URLs cannot carry".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid("invalid_id", fault).at("id"))
}

impl Setup {
    /// Checks an item, and extracts its descriptor if it is a file.
    pub fn record(
        &self,
        id: String,
        content: Content,
        Metadata(metadata): Metadata,
    ) -> Result<Record> {
        check_id(&id)?;
        let (descriptor, thumbnail) = match content {
            Content::File(file) => self.extractor()?.upload(&file)?,
            Content::Descriptor(descriptor, thumbnail) => (descriptor, thumbnail),
        };
        if let Some(thumbnail) = &thumbnail {
            if thumbnail.len() > MAX_THUMBNAIL {
                return Err(Error::too_large(format!("a thumbnail may be {MAX_THUMBNAIL} bytes"))
                    .at("thumbnail"));
            }
            if !thumbnail.starts_with(&[0xff, 0xd8, 0xff]) {
                return Err(Error::invalid("invalid_thumbnail", "a thumbnail must be a JPEG")
                    .at("thumbnail"));
            }
        }
        let item = Item {
            id,
            words: self.space().pack(descriptor)?,
            metadata,
            has_thumbnail: thumbnail.is_some(),
        };
        Ok(Record { item, thumbnail })
    }

    pub fn descriptor(&self, words: &[u32]) -> Result<Descriptor> {
        self.space()
            .unpack(words)
            .ok_or_else(|| Error::invalid("damaged_snapshot", "a stored descriptor is damaged"))
    }
}
