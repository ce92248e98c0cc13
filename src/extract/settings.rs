//! The list of extractors.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::models::{Model, Models};
use super::recipe::{Choices, Extractor, Recipe};
use super::{
    audio, color_structure, color_texture, keypoints, melody, scalable_color, semantic, shape,
    sift, siglip, surf,
};
use crate::error::{Error, Result};
use crate::space::SpaceSettings;

/// How files become descriptors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtractorSettings {
    pub kind: ExtractorKind,
    /// A collection keeps the version it was made with. The default is the newest.
    pub version: Option<u32>,
    /// For `semantic` and `siglip`, the hash of the model's file. The default is that of the
    /// server's model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExtractorKind {
    #[default]
    ColorTexture,
    Semantic,
    Siglip,
    ScalableColor,
    ColorStructure,
    Sift,
    Keypoints,
    /// Only in a build with the cargo feature `surf`.
    Surf,
    Shape,
    Audio,
    Melody,
}

impl ExtractorSettings {
    fn recipe(&self) -> Recipe {
        match self.kind {
            ExtractorKind::ColorTexture => color_texture::RECIPE,
            ExtractorKind::Semantic => semantic::RECIPE,
            ExtractorKind::Siglip => siglip::RECIPE,
            ExtractorKind::ScalableColor => scalable_color::RECIPE,
            ExtractorKind::ColorStructure => color_structure::RECIPE,
            ExtractorKind::Sift => sift::RECIPE,
            ExtractorKind::Keypoints => keypoints::RECIPE,
            ExtractorKind::Surf => surf::RECIPE,
            ExtractorKind::Shape => shape::RECIPE,
            ExtractorKind::Audio => audio::RECIPE,
            ExtractorKind::Melody => melody::RECIPE,
        }
    }

    fn version_or_newest(&self) -> u32 {
        self.version.unwrap_or(self.recipe().newest_version)
    }

    /// The model that must be ready before the extractor gets a file or words.
    pub fn model(&self) -> Option<Model> {
        match self.kind {
            ExtractorKind::Semantic => Some(semantic::model(self.version_or_newest())),
            ExtractorKind::Siglip => Some(Model::Siglip),
            _ => None,
        }
    }

    /// Checks and completes the settings. Only filling in `weights` needs the model to be ready.
    pub fn build(&mut self, models: &Models) -> Result<Extractor> {
        let recipe = self.recipe();
        let newest = recipe.newest_version;
        let version = *self.version.get_or_insert(newest);
        if !(1..=newest).contains(&version) {
            let message =
                format!("this lookalike has the extractor up to version {newest}, not {version}");
            return Err(Error::invalid("invalid_settings", message).at("extractor.version"));
        }
        if self.weights.is_some() && self.model().is_none() {
            return Err(Error::invalid(
                "invalid_settings",
                "only `semantic` and `siglip` have weights",
            )
            .at("extractor.weights"));
        }
        (recipe.build)(Choices { version, weights: &mut self.weights, models })
    }

    pub fn tuned_space(&self) -> SpaceSettings {
        (self.recipe().space)(self.version_or_newest())
    }

    pub fn duplicate_radius(&self) -> f64 {
        self.recipe().duplicate_radius
    }

    /// Whether a file that starts with these 512 bytes is of a kind that the extractor reads.
    pub fn recognises(&self, head: &[u8]) -> bool {
        (self.recipe().recognises)(head)
    }

    /// Whether these complete settings are what `sent` asks for.
    pub fn satisfies(&self, sent: &Self) -> bool {
        self.kind == sent.kind
            && (sent.version.is_none() || sent.version == self.version)
            && (sent.weights.is_none() || sent.weights == self.weights)
    }
}
