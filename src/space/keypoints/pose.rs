//! Where a keypoint is, how large, and which way it faces.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};

use super::point::Point;

/// Lengths are in units of the picture's longer side.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    pub place: Point,
    /// Points the way that the keypoint faces, and is as long as its blur.
    pub axis: Point,
}

/// A pose in 31 bits, and one that says whether the keypoint lies on a plain ground.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct PackedPose(u32);

#[derive(Clone, Copy)]
struct Field {
    shift: u32,
    steps: u32,
}

const X: Field = Field { shift: 0, steps: 1024 };
const Y: Field = Field { shift: 10, steps: 1024 };
const SIZE: Field = Field { shift: 20, steps: 32 };
const TURN: Field = Field { shift: 25, steps: 64 };
const PLAIN: Field = Field { shift: 31, steps: 2 };

const SMALLEST_SIZE: f32 = 1.0 / 1600.0;
const SIZES_IN_OCTAVE: f32 = 4.0;

static SIZES: LazyLock<[f32; SIZE.steps as usize]> =
    LazyLock::new(|| from_fn(|step| SMALLEST_SIZE * libm::exp2f(step as f32 / SIZES_IN_OCTAVE)));

static DIRECTIONS: LazyLock<[Point; TURN.steps as usize]> = LazyLock::new(|| {
    from_fn(|step| {
        let (y, x) = libm::sincosf(TAU * step as f32 / TURN.steps as f32);
        Point { x, y }
    })
});

impl Field {
    fn write(self, step: f32) -> u32 {
        (step as u32).min(self.steps - 1) << self.shift
    }

    fn read(self, bits: u32) -> usize {
        ((bits >> self.shift) % self.steps) as usize
    }
}

impl PackedPose {
    /// `turn` is in whole turns.
    pub fn new(place: Point, size: f32, turn: f32, is_on_plain_ground: bool) -> Self {
        let turn = (turn * TURN.steps as f32).round().rem_euclid(TURN.steps as f32);
        Self(
            X.write(place.x * X.steps as f32)
                | Y.write(place.y * Y.steps as f32)
                | SIZE.write((libm::log2f(size / SMALLEST_SIZE) * SIZES_IN_OCTAVE).round())
                | TURN.write(turn)
                | PLAIN.write(f32::from(is_on_plain_ground)),
        )
    }

    pub fn unpack(self) -> Pose {
        let middle = |field: Field| (field.read(self.0) as f32 + 0.5) / field.steps as f32;
        Pose {
            place: Point { x: middle(X), y: middle(Y) },
            axis: DIRECTIONS[TURN.read(self.0)] * SIZES[SIZE.read(self.0)],
        }
    }

    /// Lettering, icons and drawings do. Unrelated pictures have many such keypoints in common.
    pub fn is_on_plain_ground(self) -> bool {
        PLAIN.read(self.0) == 1
    }
}

impl Pose {
    /// The pose in a picture that is mirrored about its left edge.
    pub fn mirrored(self) -> Self {
        Self { place: self.place.mirrored(), axis: self.axis.mirrored() }
    }
}
