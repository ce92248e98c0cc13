//! From a picture to its signature.

use super::describe::{direction, rooted, vector};
use super::hessian::{self, Blob};
use super::integral::Integral;
use crate::error::Result;
use crate::extract::picture::Picture;
use crate::extract::raster::fitted;
use crate::extract::recipe::PictureExtractor;
use crate::extract::sift::signature::{Feature, summarise};
use crate::space::Descriptor;

const SIDE: usize = 384;
/// Only the strongest are described.
const MOST_FEATURES: usize = 320;
/// Turns the root of a response into a contrast, which sets how strictly clusters are compared.
const CONTRAST: f32 = 1.0 / 30.0;

pub struct Surf;

impl PictureExtractor for Surf {
    fn side(&self) -> usize {
        SIDE
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor> {
        let integral = Integral::new(&fitted(picture, SIDE));
        let mut blobs = hessian::blobs(&integral);
        blobs.sort_by(|a, b| b.response.total_cmp(&a.response));
        blobs.truncate(MOST_FEATURES);
        let feature = |blob: &Blob| Feature {
            size: blob.scale,
            contrast: CONTRAST * blob.response.sqrt(),
            bins: rooted(vector(&integral, blob, direction(&integral, blob))),
        };
        Ok(Descriptor::Signature(summarise(blobs.iter().map(feature).collect())))
    }
}
