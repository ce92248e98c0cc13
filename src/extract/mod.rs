//! Which descriptor does this file have?

mod audio;
mod color_structure;
pub mod color_texture;
mod keypoints;
mod melody;
mod models;
pub mod picture;
mod raster;
mod recipe;
mod scalable_color;
mod semantic;
mod settings;
mod shape;
mod sift;
mod siglip;
mod sound;
mod surf;
mod transformer;

use serde::Deserialize;
use utoipa::ToSchema;

pub use self::color_texture::Aspect;
pub use self::models::{Model, ModelState, ModelStatus, Models};
use self::picture::{Orientation, Picture};
pub use self::recipe::{Extractor, PictureExtractor, WordReader};
pub use self::settings::{ExtractorKind, ExtractorSettings};
use crate::error::{Error, Result};
use crate::space::Descriptor;

/// A picture is decoded at most this large to take a crop from it.
const LARGEST_SIDE: f64 = 2048.0;

/// How to look at a query picture.
#[derive(Default)]
pub struct Framing {
    /// Left, top, right and bottom, as fractions.
    pub crop: Option<[f64; 4]>,
    pub orientations: Option<Orientations>,
    pub sketch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Orientations {
    /// As it is, and mirrored.
    Mirror,
    /// The eight flips and quarter turns.
    All,
}

impl Framing {
    pub fn each_orientation(&self) -> &'static [Orientation] {
        match self.orientations {
            None => &Orientation::ALL[..1],
            Some(Orientations::Mirror) => &Orientation::ALL[..2],
            Some(Orientations::All) => &Orientation::ALL,
        }
    }

    /// Refuses the options that only a picture can take.
    pub fn refuse_without_picture(&self) -> Result<()> {
        let field = self.crop.map(|_| "crop").or(self.orientations.map(|_| "orientations"));
        field.map_or(Ok(()), |field| {
            Err(Error::invalid(
                "invalid_query",
                format!("`{field}` applies only when the query is a picture file"),
            )
            .at(field))
        })
    }

    fn decode(&self, file: &[u8], side: usize) -> Result<Picture> {
        let Some(crop @ [left, top, right, bottom]) = self.crop else {
            return picture::decode(file, side);
        };
        if !(0.0 <= left
            && left < right
            && right <= 1.0
            && 0.0 <= top
            && top < bottom
            && bottom <= 1.0)
        {
            let message = "crop is [left, top, right, bottom], each from 0 to 1, with left < right and top < bottom";
            return Err(Error::invalid("invalid_query", message).at("crop"));
        }
        let side = (side as f64 / (right - left).min(bottom - top)).min(LARGEST_SIDE);
        Ok(picture::decode(file, side as usize)?.cropped(crop))
    }
}

impl Extractor {
    /// The descriptors of a query file, of which the nearest counts: one for each orientation, if
    /// its framing names any.
    pub fn query(&self, file: &[u8], framing: &Framing) -> Result<Vec<Descriptor>> {
        match self {
            Self::Files(describe) => {
                framing.refuse_without_picture().and_then(|()| Ok(vec![describe(file)?]))
            }
            Self::Pictures(extractor) => {
                let side = extractor.query_side().max(extractor.side_for(file));
                let picture = framing.decode(file, side)?;
                if framing.orientations.is_none() && !framing.sketch {
                    return extractor.readings(&picture);
                }
                let describe = |&orientation| {
                    let picture = picture.oriented(orientation);
                    if framing.sketch {
                        extractor.describe_sketch(&picture)
                    } else {
                        extractor.describe_query(&picture)
                    }
                };
                framing.each_orientation().iter().map(describe).collect()
            }
        }
    }
}
