//! Which network each model's files hold.

use super::file::ModelFile;
use super::published::Model;
use crate::extract::transformer::{Dinov2, Precision, Siglip};

pub enum Network {
    Dinov2(Box<Dinov2>),
    Siglip(Box<Siglip>),
}

impl Network {
    /// `files` are in the order of the model's repository.
    pub(super) fn read(model: Model, files: &[ModelFile]) -> anyhow::Result<Self> {
        let weights = &files[0].bytes;
        Ok(match model {
            Model::Dinov2 => Self::Dinov2(Dinov2::read(weights, Precision::Bytes)?.into()),
            Model::Dinov2Floats => Self::Dinov2(Dinov2::read(weights, Precision::Floats)?.into()),
            Model::Siglip => Self::Siglip(Siglip::read(weights, &files[1].bytes)?.into()),
        })
    }

    pub fn dinov2(&self) -> &Dinov2 {
        let Self::Dinov2(network) = self else { unreachable!("the extractor chose DINOv2") };
        network
    }

    pub fn siglip(&self) -> &Siglip {
        let Self::Siglip(network) = self else { unreachable!("the extractor chose SigLIP") };
        network
    }
}
