//! The list of spaces.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cosine::CosineSettings;
use super::dtw::DtwSettings;
use super::edit::EditSettings;
use super::ground::GroundSettings;
use super::hamming::HammingSettings;
use super::jaccard::JaccardSettings;
use super::keypoints::KeypointsSettings;
use super::lcss::LcssSettings;
use super::lp::LpSettings;
use super::qfd::QfdSettings;
use super::sqfd::SqfdSettings;
use super::tree_edit::TreeEditSettings;
use super::{Space, hausdorff, transport};
use crate::error::Result;

/// A distance and its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SpaceSettings {
    Sqfd(SqfdSettings),
    /// The Earth Mover's Distance: the least work that moves the lighter total weight, divided by
    /// that total.
    Emd(GroundSettings),
    /// The Proportional Transportation Distance: the least work after dividing each signature by
    /// its total weight.
    Ptd(GroundSettings),
    /// The farthest that any centroid is from the other signature.
    Hausdorff(GroundSettings),
    Lp(LpSettings),
    Cosine(CosineSettings),
    Qfd(QfdSettings),
    Dtw(DtwSettings),
    Lcss(LcssSettings),
    Edit(EditSettings),
    Hamming(HammingSettings),
    Jaccard(JaccardSettings),
    TreeEdit(TreeEditSettings),
    Keypoints(KeypointsSettings),
}

/// The kind of descriptor that a space stores, with its number of dimensions.
#[derive(PartialEq)]
enum Form {
    Signature(usize),
    Vector(usize),
    Series,
    Text,
    Set,
    Tree,
    Keypoints,
}

impl SpaceSettings {
    /// Checks the parameters, fills in those left out, and makes the space. Fields in errors are
    /// relative to `space`.
    pub fn build(&mut self) -> Result<Arc<dyn Space>> {
        match self {
            Self::Sqfd(settings) => settings.build(),
            Self::Emd(settings) => transport::emd(settings),
            Self::Ptd(settings) => transport::ptd(settings),
            Self::Hausdorff(settings) => hausdorff::build(settings),
            Self::Lp(settings) => settings.build(),
            Self::Cosine(settings) => settings.build(),
            Self::Qfd(settings) => settings.build(),
            Self::Dtw(settings) => settings.build(),
            Self::Lcss(settings) => settings.build(),
            Self::Edit(settings) => settings.build(),
            Self::Hamming(settings) => settings.build(),
            Self::Jaccard(settings) => settings.build(),
            Self::TreeEdit(settings) => settings.build(),
            Self::Keypoints(settings) => settings.build(),
        }
    }

    /// Whether descriptors stored under these settings are valid, word for word, under `other`.
    pub fn shares_descriptors_with(&self, other: &Self) -> bool {
        let may_hold_zero_vectors = !matches!(self, Self::Cosine(_));
        self.form() == other.form() && !(may_hold_zero_vectors && matches!(other, Self::Cosine(_)))
    }

    /// The scale of each axis, for spaces over signatures.
    pub fn scales_mut(&mut self) -> Option<&mut Vec<f64>> {
        match self {
            Self::Sqfd(settings) => Some(&mut settings.scales),
            Self::Emd(settings) | Self::Ptd(settings) | Self::Hausdorff(settings) => {
                Some(&mut settings.scales)
            }
            _ => None,
        }
    }

    fn form(&self) -> Form {
        match self {
            Self::Sqfd(settings) => Form::Signature(settings.dims),
            Self::Emd(settings) | Self::Ptd(settings) | Self::Hausdorff(settings) => {
                Form::Signature(settings.dims)
            }
            Self::Lp(settings) => Form::Vector(settings.dims),
            Self::Cosine(settings) => Form::Vector(settings.dims),
            Self::Qfd(settings) => Form::Vector(settings.dims),
            Self::Dtw(_) | Self::Lcss(_) => Form::Series,
            Self::Edit(_) | Self::Hamming(_) => Form::Text,
            Self::Jaccard(_) => Form::Set,
            Self::TreeEdit(_) => Form::Tree,
            Self::Keypoints(_) => Form::Keypoints,
        }
    }
}
