//! Which keypoints to describe. They must cover the picture, since any part may be asked for, and
//! lettering must not crowd out a photograph.

use super::ground::Ground;
use crate::extract::sift::keypoints::Keypoint;
use crate::extract::sift::octave::Octave;
use crate::extract::sift::plane::Plane;
use crate::space::keypoints::{Form, Point};

/// Keypoints compete with those of their octave in squares of this many of its pixels.
const SQUARE: f32 = 24.0;
/// The merit of a keypoint is its contrast to this power, over its rank in its square.
const CONTRAST_POWER: f32 = 0.4;
/// Each coarser octave raises the merit by this factor, since it also serves smaller copies. A
/// query may be a detail at any enlargement, so it keeps nearly all its few coarse keypoints.
const STORED_OCTAVE_BONUS: f32 = 1.3;
const QUERY_OCTAVE_BONUS: f32 = 2.0;
const PLAIN_GROUND_PENALTY: f32 = 0.5;

pub struct Candidate<'a> {
    pub octave: &'a Octave,
    pub keypoint: Keypoint,
    pub is_on_plain_ground: bool,
    merit: f32,
}

impl Candidate<'_> {
    pub fn plane(&self) -> &Plane {
        &self.octave.levels[self.keypoint.level]
    }

    /// In the octave's pixels.
    pub fn place(&self) -> Point {
        let [x, y] = self.keypoint.place;
        Point { x, y }
    }
}

/// The best come first.
pub fn candidates<'a>(ground: &Ground, octaves: &'a [Octave], form: Form) -> Vec<Candidate<'a>> {
    let mut candidates = vec![];
    let mut bonus = 1.0;
    for octave in octaves {
        let mut keypoints = octave.keypoints.clone();
        keypoints.sort_by(|a, b| b.contrast.total_cmp(&a.contrast));
        // Two samples may lead to one extreme.
        keypoints.dedup_by_key(|keypoint| keypoint.place);

        let Plane { width, height, .. } = octave.levels[0];
        let square_of = |pixel: f32| (pixel / SQUARE) as usize;
        let across = square_of(width as f32) + 1;
        let mut ranks = vec![0.0; across * (square_of(height as f32) + 1)];
        for keypoint in keypoints {
            let [x, y] = keypoint.place;
            let rank = &mut ranks[square_of(y) * across + square_of(x)];
            *rank += 1.0;
            let place = Point { x, y } * octave.pixel;
            let is_on_plain_ground = ground.is_plain(place, keypoint.sigma * octave.pixel);
            let penalty = if is_on_plain_ground { PLAIN_GROUND_PENALTY } else { 1.0 };
            let merit = bonus * penalty * libm::powf(keypoint.contrast, CONTRAST_POWER) / *rank;
            candidates.push(Candidate { octave, keypoint, is_on_plain_ground, merit });
        }
        bonus *= if form == Form::Stored { STORED_OCTAVE_BONUS } else { QUERY_OCTAVE_BONUS };
    }
    candidates.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    candidates
}
