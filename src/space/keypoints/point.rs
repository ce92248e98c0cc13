//! Points of the plane, which are also the steps between them.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

impl Point {
    pub fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    pub fn cross(self, other: Self) -> f32 {
        self.x * other.y - self.y * other.x
    }

    pub fn squared_length(self) -> f32 {
        self.dot(self)
    }

    pub fn length(self) -> f32 {
        self.squared_length().sqrt()
    }

    pub fn quarter_turned(self) -> Self {
        Self { x: -self.y, y: self.x }
    }

    pub fn mirrored(self) -> Self {
        Self { x: -self.x, y: self.y }
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl Mul<f32> for Point {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

/// An upright rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    pub least: Point,
    pub most: Point,
}

impl Rectangle {
    pub fn from_origin(most: Point) -> Self {
        Self { least: Point::default(), most }
    }

    /// The smallest one that holds the points.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        let each = points.into_iter().map(|point| Self { least: point, most: point });
        each.reduce(|a, b| Self {
            least: Point { x: a.least.x.min(b.least.x), y: a.least.y.min(b.least.y) },
            most: Point { x: a.most.x.max(b.most.x), y: a.most.y.max(b.most.y) },
        })
    }

    pub fn contains(self, point: Point) -> bool {
        (self.least.x..=self.most.x).contains(&point.x)
            && (self.least.y..=self.most.y).contains(&point.y)
    }

    /// Clockwise, with y downwards.
    pub fn corners(self) -> [Point; 4] {
        let Self { least, most } = self;
        [least, Point { x: most.x, y: least.y }, most, Point { x: least.x, y: most.y }]
    }

    /// The part of a convex polygon that lies inside.
    pub fn clip(self, mut polygon: Vec<Point>) -> Vec<Point> {
        let corners = self.corners();
        for (side, &start) in corners.iter().enumerate() {
            let along = corners[(side + 1) % 4] - start;
            let depth = |point: Point| along.cross(point - start);
            let mut kept = vec![];
            for (index, &from) in polygon.iter().enumerate() {
                let to = polygon[(index + 1) % polygon.len()];
                if depth(from) >= 0.0 {
                    kept.push(from);
                }
                if (depth(from) >= 0.0) != (depth(to) >= 0.0) {
                    kept.push(from + (to - from) * (depth(from) / (depth(from) - depth(to))));
                }
            }
            polygon = kept;
        }
        polygon
    }
}
