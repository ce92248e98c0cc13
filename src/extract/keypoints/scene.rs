//! A picture at one scale, with its keypoints.

use std::borrow::Cow;

use super::choice::{Candidate, candidates};
use super::patch;
use super::projection::Projections;
use crate::extract::picture::Picture;
use crate::extract::sift::keypoints::Detector;
use crate::extract::sift::octave::{CAMERA_SIGMA, Octave, octaves};
use crate::extract::sift::plane::Plane;
use crate::space::keypoints::{Feature, Form, PackedPose, Point, Weights};

/// It finds fainter keypoints than `sift` does, since a part may hold nothing stronger, and finer
/// ones, which spares enlarging the picture further.
const DETECTOR: Detector = Detector { first_sigma: 1.1, least_contrast: 0.001, edge_ratio: 30.0 };
/// However much a picture was enlarged, it is blurred a little more.
const GREATEST_BLUR: f32 = 0.8 * DETECTOR.first_sigma;

pub struct Scene {
    grey: Plane,
    octaves: Vec<Octave>,
    /// The width and height of a pixel, in units of the picture's longer side.
    pixel: Point,
}

impl Scene {
    pub fn new(picture: &Picture, across: f32, down: f32) -> Self {
        let grey = Plane::grey(&scaled(picture, across, down));
        let blur = (CAMERA_SIGMA * across).clamp(CAMERA_SIGMA, GREATEST_BLUR);
        let extent = extent(picture);
        let pixel = Point { x: extent.x / grey.width as f32, y: extent.y / grey.height as f32 };
        Self { octaves: octaves(DETECTOR, &grey, blur).collect(), grey, pixel }
    }

    /// The best come first.
    pub fn candidates(&self, form: Form) -> Vec<Candidate<'_>> {
        candidates(&self.grey, &self.octaves, form)
    }

    pub fn features(&self, form: Form, most: usize) -> Vec<Feature> {
        let mut features = Vec::with_capacity(most);
        for candidate in self.candidates(form) {
            let peaks =
                patch::directions(candidate.plane(), candidate.place(), candidate.keypoint.sigma);
            // A stored keypoint faces one way. One of a query faces every way that it might.
            if form == Form::Stored {
                let highest = peaks.max_by(|a, b| a.height.total_cmp(&b.height));
                features.extend(highest.map(|peak| self.feature(&candidate, peak.turn, form)));
            } else {
                features.extend(peaks.map(|peak| self.feature(&candidate, peak.turn, form)));
            }
            if features.len() >= most {
                break;
            }
        }
        features
    }

    fn feature(&self, candidate: &Candidate, turn: f32, form: Form) -> Feature {
        let sigma = candidate.keypoint.sigma;
        let histograms = patch::histograms(candidate.plane(), candidate.place(), sigma, turn);
        let projections = Projections::of(&histograms);

        let Point { x, y } = candidate.place() * candidate.octave.pixel;
        let place = Point { x: (x + 0.5) * self.pixel.x, y: (y + 0.5) * self.pixel.y };
        let size = sigma * candidate.octave.pixel * (self.pixel.x * self.pixel.y).sqrt();
        Feature {
            pose: PackedPose::new(place, size, turn, candidate.is_on_plain_ground),
            code: projections.code(),
            weights: if form == Form::Query { projections.weights() } else { Weights::EQUAL },
        }
    }
}

/// The width and height, in units of the longer side.
pub fn extent(picture: &Picture) -> Point {
    let longer = picture.width.max(picture.height) as f32;
    Point { x: picture.width as f32 / longer, y: picture.height as f32 / longer }
}

pub fn scaled(picture: &Picture, across: f32, down: f32) -> Cow<'_, Picture> {
    let width = (picture.width as f32 * across).round() as usize;
    let height = (picture.height as f32 * down).round() as usize;
    if [width, height] == [picture.width, picture.height] {
        Cow::Borrowed(picture)
    } else {
        Cow::Owned(picture.resized(width, height))
    }
}
