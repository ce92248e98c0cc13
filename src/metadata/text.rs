//! An item's metadata, and its limits.

use super::json::{self, Json, Type};
use crate::error::{Error, Result};

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 32;

/// The text of a JSON object on one line. It is kept as sent, so that no number loses digits.
#[derive(Clone, Debug)]
pub struct Metadata(String);

impl Default for Metadata {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl Metadata {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |message: String| Error::invalid("invalid_metadata", message).at("metadata");
        check_size(text)?;
        let text = text.trim_start_matches('\u{feff}').trim();
        let depth =
            json::depth(text).map_err(|error| invalid(format!("metadata is not JSON: {error}")))?;
        if depth > MAX_DEPTH {
            let message = format!("metadata may nest {MAX_DEPTH} levels deep");
            return Err(Error::too_large(message).at("metadata"));
        }
        if Json::new(text).kind() != Type::Object {
            return Err(invalid("metadata must be a JSON object".into()));
        }
        Ok(Self(json::on_one_line(text)))
    }

    pub fn into_text(self) -> String {
        self.0
    }
}

pub fn check_size(text: &str) -> Result<()> {
    if text.len() > MAX_BYTES {
        let message = format!("metadata may be {MAX_BYTES} bytes, but this is {}", text.len());
        return Err(Error::too_large(message).at("metadata"));
    }
    Ok(())
}
