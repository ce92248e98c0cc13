//! Do two pictures share a part? Keypoints that look alike propose an alignment, and pixels confirm
//! it.
//!
//! No sum is reordered and no product fused, so every CPU gives the same bits.

mod alignment;
mod code;
mod evidence;
mod fit;
mod grey;
mod homography;
mod layout;
mod matcher;
mod overlap;
mod pair;
mod pixels;
mod point;
mod pose;
mod samples;
mod seams;
mod summed_area;

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::alignment::alignments;
pub use self::code::{Code, Weights};
use self::evidence::{Evidence, Matches};
pub use self::grey::Grey;
pub use self::layout::{
    Feature, Form, GREY_SIDE, Keypoints, QUERY_FEATURES, QUERY_PIXELS, STORED_FEATURES,
    STORED_PIXELS, View,
};
pub use self::matcher::Handedness;
use self::matcher::Matcher;
use self::overlap::Overlap;
pub use self::pair::{Pair, Similarity};
pub use self::point::Point;
pub use self::pose::{PackedPose, Pose};
use self::summed_area::SummedArea;
use super::{Descriptor, Geometry, Operand, Probe, Region, Space};
use crate::error::{Error, Result};

/// The distance between pictures that are not confirmed to share a part.
pub const UNCONFIRMED: f64 = 1.0;

/// Pictures that are confirmed to share a part are less than 1 apart, and the nearer the better
/// that part agrees. All others are 1 apart, and are never hits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeypointsSettings {}

impl KeypointsSettings {
    pub fn build(&self) -> Result<Arc<dyn Space>> {
        Ok(Arc::new(SharedParts))
    }
}

struct SharedParts;

impl Space for SharedParts {
    fn pack(&self, descriptor: Descriptor) -> Result<Vec<u32>> {
        let Descriptor::Keypoints(Keypoints(words)) = descriptor else {
            return Err(descriptor.mismatch("keypoints"));
        };
        if View::new(&words).is_none() {
            let message =
                "these keypoints are cut short or altered; send them as lookalike gave them";
            return Err(Error::invalid("invalid_descriptor", message).at("keypoints"));
        }
        Ok(words)
    }

    fn unpack(&self, words: &[u32]) -> Option<Descriptor> {
        View::new(words).map(|_| Descriptor::Keypoints(Keypoints(words.to_vec())))
    }

    fn geometry(&self) -> Geometry<'_> {
        Geometry::Neither
    }

    fn probe<'a>(&'a self, query: Operand<'a>) -> Box<dyn Probe + 'a> {
        Box::new(PartsProbe::new(query.words))
    }

    fn holds_keypoints(&self) -> bool {
        true
    }

    fn farthest_hit(&self) -> f64 {
        UNCONFIRMED.next_down()
    }
}

struct PartsProbe {
    matcher: Matcher,
    pixels: SummedArea,
}

impl PartsProbe {
    fn new(query: &[u32]) -> Self {
        let query = View::packed(query);
        Self { matcher: Matcher::new(query), pixels: SummedArea::new(query) }
    }

    /// A symmetric object may be confirmed in more ways than one, and the nearest counts.
    fn confirm(&self, item: Operand) -> Option<Evidence> {
        let item = View::packed(item.words);
        let pixels = LazyCell::new(|| SummedArea::new(item));
        alignments(&self.matcher, item)
            .filter(|alignment| Matches::of(&alignment.inliers).are_worth_checking())
            .filter_map(|alignment| {
                let overlap = Overlap::adjusted(&pixels, &self.pixels, &alignment)?;
                let evidence = Evidence::gather(&overlap, item, &alignment.inliers);
                evidence.into_iter().find(Evidence::confirms)
            })
            .min_by(|a, b| a.distance().total_cmp(&b.distance()))
    }
}

impl Probe for PartsProbe {
    fn distance(&mut self, item: Operand) -> f64 {
        self.confirm(item).map_or(UNCONFIRMED, |evidence| evidence.distance().into())
    }

    fn effort(&self) -> usize {
        50_000
    }

    fn region(&mut self, item: Operand) -> Option<Region> {
        self.confirm(item).map(|evidence| evidence.region)
    }
}
