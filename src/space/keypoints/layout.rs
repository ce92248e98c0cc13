//! The descriptor, and its words: a header, the poses, the codes, a query's weights, and the grey
//! picture.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytemuck::{Pod, Zeroable, cast_slice};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use super::code::{Code, Weights};
use super::grey::Grey;
use super::point::Point;
use super::pose::PackedPose;

/// The database and a segment each hold an item's 12 bytes a feature and its grey picture, and the
/// inverted file another 12 bytes a feature. These numbers keep the sum below 8 KB.
pub const STORED_FEATURES: usize = 168;
pub const STORED_PIXELS: usize = 2800;
const STORED_GREY_WORDS: usize = 224;

pub const QUERY_FEATURES: usize = 3000;
pub const QUERY_PIXELS: usize = 1 << 19;
/// The longest side of a grey picture.
pub const GREY_SIDE: usize = 2048;

/// A picture's keypoints and a small grey copy of it, in base64, as the `keypoints` extractor gives
/// them.
#[derive(Clone, Debug, PartialEq, ToSchema)]
#[schema(value_type = String, content_encoding = "base64")]
pub struct Keypoints(pub(super) Vec<u32>);

#[derive(Clone, Copy)]
pub struct Feature {
    pub pose: PackedPose,
    pub code: Code,
    pub weights: Weights,
}

/// How fully a picture is described.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Without weights, and with the grey picture compressed.
    Stored = 1,
    Query = 2,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    form: u16,
    features: u16,
    /// The picture's shape, with 65,535 for its longer side.
    width: u16,
    height: u16,
    grey_width: u16,
    grey_height: u16,
}

const HEADER_WORDS: usize = size_of::<Header>() / 4;

impl Keypoints {
    /// `extent` is the picture's width and height, in units of its longer side.
    pub fn new(form: Form, extent: Point, features: &[Feature], grey: &Grey) -> Self {
        let share = |length: f32| ((length * f32::from(u16::MAX)) as u16).max(1);
        let header = Header {
            form: form as u16,
            features: features.len() as u16,
            width: share(extent.x),
            height: share(extent.y),
            grey_width: grey.width as u16,
            grey_height: grey.height as u16,
        };
        let mut words = bytemuck::cast::<_, [u32; HEADER_WORDS]>(header).to_vec();
        words.extend(features.iter().map(|feature| bytemuck::cast::<_, u32>(feature.pose)));
        words.extend(features.iter().flat_map(|feature| [feature.code.even, feature.code.odd]));
        match form {
            Form::Stored => words.extend(grey.compress(STORED_GREY_WORDS)),
            Form::Query => {
                let weights = |feature: &Feature| bytemuck::cast::<_, [u32; 4]>(feature.weights);
                words.extend(features.iter().flat_map(weights));
                words.extend(bytemuck::pod_collect_to_vec::<u8, u32>(&grey.levels));
            }
        }
        Self(words)
    }
}

impl Serialize for Keypoints {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(cast_slice::<u32, u8>(&self.0)))
    }
}

impl<'de> Deserialize<'de> for Keypoints {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(|error| D::Error::custom(format!("not base64: {error}")))?;
        Ok(Self(bytemuck::pod_collect_to_vec(&bytes)))
    }
}

/// The parts of a descriptor's words.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The picture's width and height, in units of its longer side.
    pub extent: Point,
    pub poses: &'a [PackedPose],
    pub codes: &'a [Code],
    form: Form,
    weights: &'a [Weights],
    grey_width: usize,
    grey_height: usize,
    grey: &'a [u32],
}

impl<'a> View<'a> {
    /// `None` unless the words are a descriptor within the limits of its form.
    pub fn new(words: &'a [u32]) -> Option<Self> {
        let (&header, rest) = words.split_first_chunk::<HEADER_WORDS>()?;
        let header: Header = bytemuck::cast(header);
        let form = [Form::Stored, Form::Query].into_iter().find(|&f| f as u16 == header.form)?;
        let count = usize::from(header.features);
        let (poses, rest) = rest.split_at_checked(count)?;
        let (codes, rest) = rest.split_at_checked(2 * count)?;
        let (weights, grey) =
            rest.split_at_checked(if form == Form::Query { 4 * count } else { 0 })?;
        let view = Self {
            extent: Point { x: header.width.into(), y: header.height.into() }
                * (1.0 / f32::from(u16::MAX)),
            poses: cast_slice(poses),
            codes: cast_slice(codes),
            form,
            weights: cast_slice(weights),
            grey_width: header.grey_width.into(),
            grey_height: header.grey_height.into(),
            grey,
        };
        let has_shape =
            header.width.min(header.height) > 0 && header.width.max(header.height) == u16::MAX;
        (has_shape && view.is_within_limits()).then_some(view)
    }

    /// For words that the space has packed.
    pub fn packed(words: &'a [u32]) -> Self {
        Self::new(words).expect("packed keypoints were checked")
    }

    fn is_within_limits(&self) -> bool {
        let pixels = self.grey_width * self.grey_height;
        let fits_form = match self.form {
            Form::Stored => {
                self.poses.len() <= STORED_FEATURES
                    && pixels <= STORED_PIXELS
                    && self.grey.len() <= STORED_GREY_WORDS
            }
            Form::Query => {
                self.poses.len() <= QUERY_FEATURES
                    && pixels <= QUERY_PIXELS
                    && self.grey.len() == pixels.div_ceil(4)
            }
        };
        fits_form && pixels > 0 && self.grey_width.max(self.grey_height) <= GREY_SIDE
    }

    pub fn features(self) -> impl ExactSizeIterator<Item = Feature> + 'a {
        (0..self.poses.len()).map(move |index| Feature {
            pose: self.poses[index],
            code: self.codes[index],
            weights: self.weights.get(index).copied().unwrap_or(Weights::EQUAL),
        })
    }

    /// The step to which the grey picture's levels were rounded.
    pub(super) fn grey_step(&self) -> f32 {
        match self.form {
            Form::Stored => Grey::step(self.grey).into(),
            Form::Query => 1.0,
        }
    }

    pub(super) fn grey(&self) -> Grey {
        let Self { grey_width: width, grey_height: height, .. } = *self;
        match self.form {
            Form::Stored => Grey::decompress(width, height, self.grey),
            Form::Query => {
                Grey { width, height, levels: cast_slice(self.grey)[..width * height].to_vec() }
            }
        }
    }
}
