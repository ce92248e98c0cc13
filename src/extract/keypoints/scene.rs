//! A picture at one scale, with its keypoints.

use super::choice::{Candidate, candidates};
use super::ground::Ground;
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

pub struct Scene<'a> {
    octaves: Vec<Octave>,
    ground: Ground<'a>,
    /// The width and height of a pixel, in units of the picture's longer side.
    pixel: Point,
}

impl<'a> Scene<'a> {
    /// `view` is the picture, at whatever size it is to be searched.
    pub fn new(picture: &'a Picture, view: &Picture) -> Self {
        let pixel = Point {
            x: picture.width as f32 / view.width as f32,
            y: picture.height as f32 / view.height as f32,
        };
        let blur = (CAMERA_SIGMA / pixel.x).clamp(CAMERA_SIGMA, GREATEST_BLUR);
        Self {
            octaves: octaves(DETECTOR, &Plane::grey(view), blur).collect(),
            ground: Ground { picture, pixel },
            pixel: pixel * (picture.width.max(picture.height) as f32).recip(),
        }
    }

    /// The best come first.
    pub fn candidates(&self, form: Form) -> Vec<Candidate<'_>> {
        candidates(&self.ground, &self.octaves, form)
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
