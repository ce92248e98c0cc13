//! One channel of a picture, and rectangles in it.

use crate::extract::picture::Picture;

/// Values row by row. At least 1 × 1.
#[derive(Clone, Debug)]
pub struct Plane<T = u8> {
    pub width: usize,
    pub height: usize,
    pub values: Vec<T>,
}

impl<T: Copy> Plane<T> {
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    pub fn row(&self, y: usize) -> &[T] {
        &self.values[y * self.width..][..self.width]
    }

    pub fn at(&self, x: usize, y: usize) -> T {
        self.values[y * self.width + x]
    }

    pub fn from_fn([width, height]: [usize; 2], value: impl Fn(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(width * height);
        for y in 0..height {
            values.extend((0..width).map(|x| value(x, y)));
        }
        Self { width, height, values }
    }

    pub fn turned(&self, turn: Turn) -> Self {
        let [width, height] = turn.size(self.size());
        Self::from_fn([width, height], |x, y| {
            let x = if turn.mirrored { width - 1 - x } else { x };
            let y = if turn.flipped { height - 1 - y } else { y };
            if turn.transposed { self.at(y, x) } else { self.at(x, y) }
        })
    }
}

impl Plane {
    /// BT.601 luma, which is what a JPEG file stores.
    pub fn luma(picture: &Picture) -> Self {
        let luma = |&[red, green, blue]: &[u8; 3]| {
            ((77 * u16::from(red) + 150 * u16::from(green) + 29 * u16::from(blue) + 128) >> 8) as u8
        };
        let values = picture.rgb.iter().map(luma).collect();
        Self { width: picture.width, height: picture.height, values }
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug)]
pub struct Extremes {
    pub low: u8,
    pub high: u8,
}

impl Extremes {
    pub const NONE: Self = Self { low: u8::MAX, high: 0 };

    pub fn of(values: &[u8]) -> Self {
        values.iter().fold(Self::NONE, |all, &value| all.with(value))
    }

    pub fn with(self, value: u8) -> Self {
        self.join(Self { low: value, high: value })
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn range(self) -> u8 {
        self.high.saturating_sub(self.low)
    }
}

/// A stretch of one axis, in fractions of the picture's length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: f32,
    pub end: f32,
}

/// A rectangle: its span across, then its span down.
pub type Rect = [Span; 2];

pub const WHOLE: Rect = [Span::WHOLE; 2];

impl Span {
    pub const WHOLE: Self = Self { start: 0.0, end: 1.0 };

    pub fn length(self) -> f32 {
        self.end - self.start
    }

    pub fn at(self, fraction: f32) -> f32 {
        self.start + fraction * self.length()
    }

    /// The stretch that `part` is of this one.
    pub fn part(self, part: Self) -> Self {
        Self { start: self.at(part.start), end: self.at(part.end) }
    }

    /// Where the whole lies, in fractions of this stretch.
    pub fn inverse(self) -> Self {
        Self { start: -self.start / self.length(), end: (1.0 - self.start) / self.length() }
    }

    pub fn within(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    pub fn grown(self, by: f32) -> Self {
        Self { start: self.start - by, end: self.end + by }
    }
}

pub fn area(rect: Rect) -> f32 {
    rect[0].length().max(0.0) * rect[1].length().max(0.0)
}

/// One of the eight flips and quarter turns. A picture is transposed before it is mirrored or
/// flipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    pub transposed: bool,
    pub mirrored: bool,
    pub flipped: bool,
}

impl Turn {
    pub const NONE: Self = Self { transposed: false, mirrored: false, flipped: false };

    /// Starts with [`Self::NONE`].
    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|bits| Self {
            mirrored: bits & 1 != 0,
            flipped: bits & 2 != 0,
            transposed: bits & 4 != 0,
        })
    }

    pub fn size<T>(self, [width, height]: [T; 2]) -> [T; 2] {
        if self.transposed { [height, width] } else { [width, height] }
    }

    pub fn rect(self, rect: Rect) -> Rect {
        let reverse = |span: Span, reversed: bool| {
            if reversed { Span { start: 1.0 - span.end, end: 1.0 - span.start } } else { span }
        };
        let [across, down] = self.size(rect);
        [reverse(across, self.mirrored), reverse(down, self.flipped)]
    }
}
