//! Where a descriptor lies in a basis.

/// How the differences between two points' coordinates make a lower bound.
#[derive(Clone, Copy, PartialEq)]
pub enum Norm {
    /// The root of the summed squares. The last coordinate is the *tail*: the length of all that
    /// the others miss.
    Euclidean,
    /// The greatest difference.
    Maximum,
}

impl Norm {
    pub fn length(self, values: impl Iterator<Item = f64>) -> f64 {
        match self {
            Self::Euclidean => values.map(|value| value * value).sum::<f64>().sqrt(),
            Self::Maximum => values.fold(0.0, |most, value| most.max(value.abs())),
        }
    }
}

/// Coordinates are padded to a multiple of this.
pub const LANES: usize = 16;

/// Coordinates are cut off at this many times the typical one. That can only bring points closer,
/// so bounds hold.
const FARTHEST: f64 = 1024.0;

pub struct Point {
    pub coordinates: Vec<f32>,
    pub error: PointError,
}

/// How far rounding may have moved a point.
#[derive(Clone, Copy, Default)]
pub struct PointError {
    /// In the basis's norm, the tail apart.
    pub length: f64,
    /// In the square of the tail, which is what is left after a cancellation.
    pub tail_square: f64,
}

impl Point {
    /// Rounds coordinates, given in the basis's unit, to floats.
    pub fn new(norm: Norm, coordinates: impl Iterator<Item = f64>, mut error: PointError) -> Self {
        let coordinates: Vec<f32> =
            coordinates.map(|value| value.clamp(-FARTHEST, FARTHEST) as f32).collect();
        error.length +=
            f64::from(f32::EPSILON) * norm.length(coordinates.iter().map(|&value| value.into()));
        if (error.length + error.tail_square).is_nan() {
            error.length = f64::INFINITY;
        }
        Self { coordinates, error }
    }
}

impl PointError {
    /// The error in a tail that came out as `tail`.
    pub fn in_tail(self, tail: f64) -> f64 {
        self.tail_square.sqrt().min(self.tail_square / tail)
    }
}
