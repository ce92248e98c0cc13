//! The scale space: ever more blurred planes, halved each time that the blur has doubled.

use super::keypoints::{self, Detector, Keypoint, LEVELS};
use super::plane::Plane;

/// The blur that a picture is taken to have already.
pub const CAMERA_SIGMA: f32 = 0.5;
const SMALLEST_OCTAVE: usize = 12;

pub struct Octave {
    /// Up to the last that has keypoints.
    pub levels: Vec<Plane>,
    /// The side of its pixels, in those of the picture.
    pub pixel: f32,
    pub keypoints: Vec<Keypoint>,
}

/// Takes a plane that has the blur `blur` already. The finest octave comes first.
pub fn octaves(detector: Detector, grey: &Plane, blur: f32) -> impl Iterator<Item = Octave> {
    let first = Octave::new(&detector, grey.blurred(blur, detector.sigma(0.0)), 1.0);
    std::iter::successors(first, move |finer| {
        Octave::new(&detector, finer.levels[LEVELS].halved(), 2.0 * finer.pixel)
    })
}

impl Octave {
    fn new(detector: &Detector, base: Plane, pixel: f32) -> Option<Self> {
        if base.width.min(base.height) < SMALLEST_OCTAVE {
            return None;
        }
        let mut levels = vec![base];
        for level in 0..LEVELS + 2 {
            levels.push(
                levels[level]
                    .blurred(detector.sigma(level as f32), detector.sigma(level as f32 + 1.0)),
            );
        }
        let keypoints = keypoints::find(detector, &levels);
        levels.truncate(LEVELS + 1);
        Some(Self { levels, pixel, keypoints })
    }
}
