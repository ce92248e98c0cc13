//! The JSON fields that hold a descriptor or a file, which several bodies share.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use bytes::Bytes;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::metadata::{Filter, Metadata};
use crate::space::Descriptor;

/// Declares a struct with a field for each kind of descriptor. Serde's `flatten` would
/// do the same, but cannot refuse unknown fields.
macro_rules! with_descriptor {
    ($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$attribute])*
        #[derive(Default, serde::Deserialize, utoipa::ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            signature: Option<crate::space::Signature>,
            vector: Option<Vec<f32>>,
            series: Option<crate::space::Series>,
            text: Option<String>,
            set: Option<Vec<String>>,
            tree: Option<crate::space::Tree>,
            keypoints: Option<crate::space::keypoints::Keypoints>,
            $($fields)*
        }

        impl $name {
            /// Takes every descriptor that was given.
            fn take_descriptors(&mut self) -> Vec<crate::space::Descriptor> {
                use crate::space::Descriptor;
                let descriptors = [
                    self.signature.take().map(Descriptor::Signature),
                    self.vector.take().map(Descriptor::Vector),
                    self.series.take().map(Descriptor::Series),
                    self.text.take().map(Descriptor::Text),
                    self.set.take().map(Descriptor::Set),
                    self.tree.take().map(Descriptor::Tree),
                    self.keypoints.take().map(Descriptor::Keypoints),
                ];
                descriptors.into_iter().flatten().collect()
            }
        }
    };
}
pub(super) use with_descriptor;

/// The one that a body must hold. `others` names what the body takes besides descriptors.
pub fn exactly_one<T>(mut given: Vec<T>, others: &str) -> Result<T> {
    let message = || {
        format!(
            "give exactly one of `signature`, `vector`, `series`, `text`, `set`, `tree`, `keypoints`, {others}"
        )
    };
    given
        .pop()
        .filter(|_| given.is_empty())
        .ok_or_else(|| Error::invalid("invalid_request", message()))
}

with_descriptor! {
    /// A descriptor, under the field of its kind.
    pub struct DescriptorFields {}
}

impl DescriptorFields {
    pub fn into_descriptor(mut self) -> Result<Descriptor> {
        exactly_one(self.take_descriptors(), "and nothing else")
    }
}

/// An item's id. An integer is read as its decimal text.
#[derive(ToSchema)]
#[schema(value_type = String)]
pub struct Id(pub String);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As text, since an integer may be longer than any type of number.
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let is_integer = json.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let id = if is_integer { Ok(json.to_owned()) } else { serde_json::from_str(json) };
        id.map(Self).map_err(|_| serde::de::Error::custom("an id must be a string or an integer"))
    }
}

/// The bytes of a file, in base64.
#[derive(ToSchema)]
#[schema(value_type = String, content_encoding = "base64")]
pub struct Base64(pub Bytes);

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Base64Visitor)
    }
}

/// Decodes from the body itself, so that a large file is not copied first.
struct Base64Visitor;

impl Visitor<'_> for Base64Visitor {
    type Value = Base64;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string in base64")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Base64, E> {
        // Browsers give data URLs, and the `base64` command wraps its lines.
        let text = text
            .strip_prefix("data:")
            .and_then(|url| url.split_once(','))
            .map_or(text, |(_, data)| data);
        let decode = |text: &str| STANDARD_PAD_INDIFFERENT.decode(text);
        let bytes =
            decode(text).or_else(|_| decode(&text.split_ascii_whitespace().collect::<String>()));
        bytes
            .map(|bytes| Base64(bytes.into()))
            .map_err(|error| E::custom(format!("not base64: {error}")))
    }
}

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

/// Any JSON object.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
#[schema(value_type = HashMap<String, serde_json::Value>)]
pub struct JsonObject(pub Box<RawValue>);

impl JsonObject {
    pub fn stored(text: &str) -> Self {
        Self(RawValue::from_string(text.to_owned()).expect("stored metadata was checked"))
    }

    /// `None` for none, and for `{}`.
    pub fn filter(sent: Option<Self>) -> Result<Option<Filter>> {
        sent.map_or(Ok(None), |sent| Filter::parse(sent.0.get()))
    }

    pub fn metadata(sent: Option<Self>) -> Result<Metadata> {
        sent.map_or_else(|| Ok(Metadata::default()), |sent| Metadata::parse(sent.0.get()))
    }
}

/// A file in a form.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct FileForm {
    #[schema(value_type = String, format = Binary, content_media_type = "application/octet-stream")]
    file: Vec<u8>,
}

/// The bytes of a file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct FileBytes(Vec<u8>);
