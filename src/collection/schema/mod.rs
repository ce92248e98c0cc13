//! A collection is a schema of named descriptors, each with an extractor, a space and an index.

mod built;
mod index_spec;
mod record;
mod settings;

pub use self::built::{DescriptorSchema, FINGERPRINT, Schema, StoredSchema};
pub use self::index_spec::{IndexKey, IndexSpec};
pub use self::record::{NewItem, check_id};
pub use self::settings::{DEFAULT, DescriptorSettings, PublicSettings, Settings};
