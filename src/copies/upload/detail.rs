//! The finer view that is kept of pictures with print or transparency.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::copies::pixels::jpeg;
use crate::copies::pixels::plane::Plane;
use crate::extract::picture::Picture;

/// Small pictures cost little, and have no pixels to spare.
const SMALL_PIXELS: usize = 300 * 300;
const SMALL_QUALITY: u8 = 90;
/// A large picture takes the first of these at which it fits.
const LARGE_QUALITIES: [u8; 3] = [72, 45, 20];
pub const MAX_DETAIL_BYTES: usize = 1 << 20;

pub struct Detail {
    pub luma: Plane,
    /// White on a transparent ground does not show in the luma.
    pub alpha: Option<Plane>,
}

/// Each plane is a grey JPEG.
#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Planes { luma: &'a [u8], alpha: Option<&'a [u8]> },
}

impl Detail {
    pub fn new(picture: &Picture) -> Self {
        let plane = |values| Plane { width: picture.width, height: picture.height, values };
        Self { luma: Plane::luma(picture), alpha: picture.alpha.clone().map(plane) }
    }

    /// The side at which to decode a picture of this size, so that its detail can be stored.
    pub fn side(mut size: [usize; 2]) -> usize {
        while size[0] * size[1] > jpeg::MAX_PIXELS || size[0].max(size[1]) > u16::MAX.into() {
            size = size.map(|length| length.div_ceil(2));
        }
        size[0].max(size[1])
    }

    pub fn encode(&self) -> Option<Bytes> {
        let is_small = self.luma.values.len() <= SMALL_PIXELS;
        let qualities = if is_small { &[SMALL_QUALITY][..] } else { &LARGE_QUALITIES };
        let encoded = qualities.iter().filter_map(|&quality| self.encode_at(quality));
        encoded.map(Bytes::from).find(|bytes| bytes.len() <= MAX_DETAIL_BYTES)
    }

    fn encode_at(&self, quality: u8) -> Option<Vec<u8>> {
        let luma = jpeg::encode(&self.luma, quality)?;
        let alpha = self.alpha.as_ref().and_then(|alpha| jpeg::encode(alpha, quality));
        postcard::to_stdvec(&Stored::Planes { luma: &luma, alpha: alpha.as_deref() }).ok()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let Stored::Planes { luma, alpha } = postcard::from_bytes(bytes).ok()?;
        let alpha = match alpha {
            Some(alpha) => Some(jpeg::decode_luma(alpha)?),
            None => None,
        };
        Some(Self { luma: jpeg::decode_luma(luma)?, alpha })
    }
}
