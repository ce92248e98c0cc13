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

    pub fn map<U>(&self, change: impl Fn(T) -> U) -> Plane<U> {
        let values = self.values.iter().map(|&value| change(value)).collect();
        Plane { width: self.width, height: self.height, values }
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

    /// The blue and the red difference, as a JPEG file stores them.
    pub fn chroma(picture: &Picture) -> [Self; 2] {
        [[-43, -85, 128], [128, -107, -21]].map(|weights: [i32; 3]| {
            let chroma = |pixel: &[u8; 3]| {
                let sum: i32 = weights.iter().zip(pixel).map(|(w, &v)| w * i32::from(v)).sum();
                (128 + ((sum + 127) >> 8)) as u8
            };
            let values = picture.rgb.iter().map(chroma).collect();
            Self { width: picture.width, height: picture.height, values }
        })
    }

    /// The extremes in each square of `side` pixels.
    #[inline(always)]
    pub fn cells(&self, side: usize) -> Plane<Extremes> {
        let [width, height] = self.size().map(|length| length.div_ceil(side));
        let mut values = Vec::with_capacity(width * height);
        let mut lows = vec![0; self.width];
        let mut highs = vec![0; self.width];
        for band in self.values.chunks(side * self.width) {
            lows.fill(u8::MAX);
            highs.fill(0);
            for row in band.chunks_exact(self.width) {
                lows.iter_mut().zip(row).for_each(|(low, &value)| *low = value.min(*low));
                highs.iter_mut().zip(row).for_each(|(high, &value)| *high = value.max(*high));
            }
            values.extend(lows.chunks(side).zip(highs.chunks(side)).map(|(lows, highs)| {
                Extremes { low: Extremes::of(lows).low, high: Extremes::of(highs).high }
            }));
        }
        Plane { width, height, values }
    }
}

impl<T: Copy + Into<f32>> Plane<T> {
    pub fn mean(&self) -> f32 {
        let rows = self.values.chunks(self.width);
        let sums = rows.map(|row| row.iter().map(|&value| value.into()).sum::<f32>());
        sums.sum::<f32>() / self.values.len() as f32
    }
}

impl Plane<f32> {
    pub fn rounded(&self) -> Plane {
        // Adding 2²³ leaves the nearest integer in the low bits. Unlike a cast, this vectorises.
        self.map(|value| (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8)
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

/// The farthest that an edge of one rectangle is from that of the other.
pub fn gap(a: Rect, b: Rect) -> f32 {
    let gaps = a.iter().zip(b).map(|(a, b)| (a.start - b.start).abs().max((a.end - b.end).abs()));
    gaps.fold(0.0, f32::max)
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

    pub const TRANSPOSED: Self = Self { transposed: true, ..Self::NONE };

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
