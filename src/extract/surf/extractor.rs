//! From a picture to its signature.

use super::describe::{direction, vector};
use super::hessian::{self, Blob};
use super::integral::Integral;
use crate::error::Result;
use crate::extract::picture::Picture;
use crate::extract::raster::fitted;
use crate::extract::recipe::PictureExtractor;
use crate::extract::sift::signature::{Feature, summarise};
use crate::space::Descriptor;

const SIDE: usize = 384;
/// The strongest are described. More would hardly move the clusters.
const MOST_FEATURES: usize = 160;
/// Brings the root of a response to the scale of SIFT's contrast.
const CONTRAST: f32 = 1.0 / 600.0;
/// A turn changes box filters' responses more than Gaussians', so features are compared more
/// loosely.
const LENGTH: f32 = 0.6;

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
            bins: vector(&integral, blob, direction(&integral, blob)).map(|sum| sum * LENGTH),
        };
        Ok(Descriptor::Signature(summarise(blobs.iter().map(feature).collect())))
    }
}
