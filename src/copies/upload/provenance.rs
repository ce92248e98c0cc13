//! What is known of an item's file, apart from its pixels.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::history::History;
use crate::error::{Error, Result};
use crate::extract::picture::Header;

const MAX_TAGS: usize = 1000;

/// The file that an item was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Source {
    /// The file's BLAKE3 hash, in hexadecimal.
    pub hash: String,
    pub bytes: u64,
    /// Such as `jpeg`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// Of the upright picture, in pixels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
    /// When the picture was taken, in RFC 3339. It has no offset if the file gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken: Option<String>,
}

impl Source {
    /// For a file that is not a picture.
    pub fn of_file(file: &[u8]) -> Self {
        Self {
            hash: blake3::hash(file).to_string(),
            bytes: file.len() as u64,
            format: None,
            width: None,
            height: None,
            taken: None,
        }
    }

    pub fn of_picture(file: &[u8], header: &Header) -> Self {
        Self {
            format: Some(header.format.to_owned()),
            width: Some(header.size[0] as u32),
            height: Some(header.size[1] as u32),
            taken: header.taken.clone(),
            ..Self::of_file(file)
        }
    }
}

/// Everything small that is kept about an item's file. Items stored by the first release have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Two items that share one of these tags were declared not to be duplicates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub distinct: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Findings>,
}

/// What was seen in a picture at upload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// It has small marks that only its detail can tell apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub print: bool,
    /// It is one of several frames or pages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub frames: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub transparent: bool,
    /// Its margins end in different places at different tolerances.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsteady: bool,
    /// Its colours were reduced to a palette.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub palette: bool,
    /// It has 16 bits a channel.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deep: bool,
    /// Its format discards nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lossless: bool,
    /// The height of its smallest lettering, as a share of its longer side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lettering: Option<f32>,
    pub history: History,
}

impl Provenance {
    /// Reads what an item holds, which is empty when nothing is known.
    pub fn from_text(text: &str) -> Self {
        if text.is_empty() {
            Self::default()
        } else {
            serde_json::from_str(text).unwrap_or_default()
        }
    }

    pub fn to_text(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        serde_json::to_string(self).expect("provenance is JSON")
    }

    /// Gives them all a new tag, unless they share one already. Returns whether it did.
    pub fn mark_distinct(all: &mut [Self]) -> Result<bool> {
        let is_shared = |tag: &String| all.iter().all(|other| other.distinct.contains(tag));
        if all.first().is_none_or(|first| first.distinct.iter().any(is_shared)) {
            return Ok(false);
        }
        if all.iter().any(|one| one.distinct.len() >= MAX_TAGS) {
            let message = format!("an item may be in {MAX_TAGS} sets of distinct items");
            return Err(Error::too_large(message).at("ids"));
        }
        let tag = uuid::Uuid::new_v4().simple().to_string();
        all.iter_mut().for_each(|one| one.distinct.push(tag.clone()));
        Ok(true)
    }

    pub fn is_distinct_from(&self, other: &Self) -> bool {
        self.distinct.iter().any(|tag| other.distinct.contains(tag))
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.hash().is_some() && self.hash() == other.hash()
    }

    pub fn hash(&self) -> Option<&str> {
        self.source.as_ref().map(|source| source.hash.as_str())
    }

    /// The file's width and height.
    pub fn size(&self) -> Option<[usize; 2]> {
        let source = self.source.as_ref()?;
        Some([source.width?, source.height?].map(|length| length.max(1) as usize))
    }

    pub fn pixels(&self) -> usize {
        self.size().map_or(0, |[width, height]| width.saturating_mul(height))
    }

    pub fn has(&self, finding: impl Fn(&Findings) -> bool) -> bool {
        self.findings.as_ref().is_some_and(finding)
    }
}
