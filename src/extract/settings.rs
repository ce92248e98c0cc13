//! The list of extractors.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Extractor, Models, audio, color_structure, color_texture, melody, picture, scalable_color,
    semantic, shape, sift,
};
use crate::error::{Error, Result};
use crate::space::SpaceSettings;

/// Originals are not kept, so a released version of an extractor must always give the same
/// descriptors.
const VERSION: u32 = 1;

/// How files become descriptors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtractorSettings {
    pub kind: ExtractorKind,
    /// A collection keeps the version it was made with. The default is the newest.
    pub version: Option<u32>,
    /// For `semantic`, the hash of the model's file. The default is that of the server's model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExtractorKind {
    #[default]
    ColorTexture,
    Semantic,
    ScalableColor,
    ColorStructure,
    Sift,
    Shape,
    Audio,
    Melody,
}

/// What is known of an extractor without making it.
pub(super) struct Recipe {
    /// The space that it was tuned in.
    pub space: fn() -> SpaceSettings,
    /// Edited copies mostly lie within this distance in that space, and different things beyond it.
    pub duplicate_radius: f64,
    pub recognises: fn(&[u8]) -> bool,
    pub build: fn(&mut ExtractorSettings, &Models) -> Result<Extractor>,
}

impl ExtractorSettings {
    fn recipe(&self) -> Recipe {
        match self.kind {
            ExtractorKind::ColorTexture => Recipe {
                space: color_texture::space,
                duplicate_radius: color_texture::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |_, _| Ok(Extractor::Pictures(Box::new(color_texture::ColorTexture))),
            },
            ExtractorKind::Semantic => Recipe {
                space: semantic::space,
                duplicate_radius: semantic::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |own, models| {
                    Ok(Extractor::Pictures(Box::new(semantic::Semantic::new(
                        &mut own.weights,
                        models,
                    )?)))
                },
            },
            ExtractorKind::ScalableColor => Recipe {
                space: scalable_color::space,
                duplicate_radius: scalable_color::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |_, _| Ok(Extractor::Pictures(Box::new(scalable_color::ScalableColor))),
            },
            ExtractorKind::ColorStructure => Recipe {
                space: color_structure::space,
                duplicate_radius: color_structure::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |_, _| Ok(Extractor::Pictures(Box::new(color_structure::ColorStructure))),
            },
            ExtractorKind::Sift => Recipe {
                space: sift::space,
                duplicate_radius: sift::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |_, _| Ok(Extractor::Pictures(Box::new(sift::Sift))),
            },
            ExtractorKind::Shape => Recipe {
                space: shape::space,
                duplicate_radius: shape::DUPLICATE_RADIUS,
                recognises: picture::recognises,
                build: |_, _| Ok(Extractor::Pictures(Box::new(shape::Shape))),
            },
            ExtractorKind::Audio => Recipe {
                space: audio::space,
                duplicate_radius: audio::DUPLICATE_RADIUS,
                recognises: audio::recognises,
                build: |_, _| Ok(Extractor::Files(audio::describe)),
            },
            ExtractorKind::Melody => Recipe {
                space: melody::space,
                duplicate_radius: melody::DUPLICATE_RADIUS,
                recognises: melody::recognises,
                build: |_, _| Ok(Extractor::Files(melody::describe)),
            },
        }
    }

    /// Checks and completes the settings. It may load a model, so it blocks.
    pub fn build(&mut self, models: &Models) -> Result<Extractor> {
        let version = *self.version.get_or_insert(VERSION);
        if version != VERSION {
            let message =
                format!("this lookalike has version {VERSION} of the extractor, not {version}");
            return Err(Error::invalid("invalid_settings", message).at("extractor.version"));
        }
        if self.weights.is_some() && self.kind != ExtractorKind::Semantic {
            return Err(Error::invalid("invalid_settings", "only `semantic` has weights")
                .at("extractor.weights"));
        }
        (self.recipe().build)(self, models)
    }

    pub fn tuned_space(&self) -> SpaceSettings {
        (self.recipe().space)()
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
