//! What is kept of a picture at upload, so that its copies can be told later.

use bytes::Bytes;

use super::fingerprint::{DIMS, Fingerprint};
use super::plane::Plane;
use super::provenance::{Provenance, Source};
use crate::error::Result;
use crate::extract::picture::{self, Header, Picture};
use crate::space::lp::{LpSettings, Power};
use crate::space::{Descriptor, SpaceSettings};

const THUMBNAIL_SIDE: usize = 192;

pub struct Examined {
    pub fingerprint: Descriptor,
    pub thumbnail: Bytes,
    /// A finer view, for the pictures that need one.
    pub detail: Option<Bytes>,
    pub provenance: Provenance,
}

pub fn fingerprint_space() -> SpaceSettings {
    SpaceSettings::Lp(LpSettings { dims: DIMS, p: Power::Finite(2.0) })
}

/// The side at which to decode a picture for [`examine`].
pub fn side(_header: &Header) -> usize {
    THUMBNAIL_SIDE
}

pub fn examine(file: &[u8], header: &Header, picture: &Picture) -> Result<Examined> {
    let fingerprint = Fingerprint::new(&Plane::luma(picture));
    Ok(Examined {
        fingerprint: Descriptor::Vector(fingerprint.0.to_vec()),
        thumbnail: picture.thumbnail().into(),
        detail: None,
        provenance: Provenance { source: Some(Source::of_picture(file, header)), distinct: vec![] },
    })
}

/// The fingerprint of an item whose file was never examined.
pub fn fingerprint_of_thumbnail(jpeg: &[u8]) -> Result<Descriptor> {
    let luma = Plane::luma(&picture::decode(jpeg, THUMBNAIL_SIDE)?);
    Ok(Descriptor::Vector(Fingerprint::new(&luma).0.to_vec()))
}
