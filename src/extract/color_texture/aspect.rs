//! Descriptors that are derived from a signature by leaving out some of its axes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Error;
use crate::space::SpaceSettings;

const AXES: usize = 7;

/// Which axes of a `color_texture` signature count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    #[default]
    All,
    /// L, a and b.
    Color,
    /// Colour and position, for sketches.
    Layout,
    /// All but a and b, for grey copies.
    Structure,
}

const KEPT_AXES: [(Aspect, &[usize]); 3] = [
    (Aspect::Color, &[0, 1, 2]),
    (Aspect::Layout, &[0, 1, 2, 3, 4]),
    (Aspect::Structure, &[0, 3, 4, 5, 6]),
];

impl Aspect {
    /// The aspects that a space has, each with the space that sees only its axes.
    pub fn derived_from(space: &SpaceSettings) -> impl Iterator<Item = (Self, SpaceSettings)> {
        KEPT_AXES.into_iter().filter_map(|(aspect, kept)| {
            let mut space = space.clone();
            let scales = space.scales_mut().filter(|scales| scales.len() == AXES)?;
            for axis in (0..AXES).filter(|axis| !kept.contains(axis)) {
                scales[axis] = 0.0;
            }
            Some((aspect, space))
        })
    }

    pub fn not_offered() -> Error {
        let message =
            "aspects need signatures with the seven axes of the `color_texture` extractor";
        Error::invalid("invalid_query", message).at("aspect")
    }
}
