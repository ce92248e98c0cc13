//! Reads a grey picture at any scale.

use super::grey::Grey;
use super::layout::View;
use super::point::{Point, Rectangle};

/// A grey picture that gives the mean of any square quickly.
pub struct SummedArea {
    width: usize,
    height: usize,
    /// Pixels to a unit of length, across and down.
    pub density: Point,
    levels: Vec<u8>,
    /// The sum of the pixels above and left of each corner.
    sums: Vec<u32>,
    pub extent: Point,
    /// What its levels were rounded to.
    pub step: f32,
}

impl SummedArea {
    pub fn new(picture: View) -> Self {
        let extent = picture.extent;
        let Grey { width, height, levels } = picture.grey();
        let stride = width + 1;
        let mut sums = vec![0; stride * (height + 1)];
        for (y, row) in levels.chunks_exact(width).enumerate() {
            let (above, below) = sums[y * stride..].split_at_mut(stride);
            let mut left = 0;
            for ((sum, above), &level) in below[1..].iter_mut().zip(&above[1..]).zip(row) {
                left += u32::from(level);
                *sum = above + left;
            }
        }
        let density = Point { x: width as f32 / extent.x, y: height as f32 / extent.y };
        Self { width, height, density, levels, sums, extent, step: picture.grey_step() }
    }

    pub fn pixel_side(&self) -> f32 {
        self.density.x.max(self.density.y).recip()
    }

    /// Moves a rectangle's sides to the nearest edges of pixels, so that reading them blurs
    /// nothing.
    pub fn whole_pixels(&self, part: Rectangle) -> Rectangle {
        let Point { x: across, y: down } = self.density;
        let round = |at: Point| Point {
            x: (at.x * across).round() / across,
            y: (at.y * down).round() / down,
        };
        Rectangle { least: round(part.least), most: round(part.most) }
    }

    /// The level of the pixel at a place. `None` if that is outside the picture.
    #[inline]
    pub fn level(&self, place: Point) -> Option<f32> {
        let Point { x, y } = self.in_pixels(place)?;
        Some(self.levels[(y as i32 as usize) * self.width + x as i32 as usize].into())
    }

    #[inline(always)]
    fn in_pixels(&self, place: Point) -> Option<Point> {
        let x = place.x * self.density.x;
        let y = place.y * self.density.y;
        let is_inside =
            (0.0..self.width as f32).contains(&x) && (0.0..self.height as f32).contains(&y);
        is_inside.then_some(Point { x, y })
    }

    /// The mean level of a square. `None` if its centre is outside the picture.
    #[inline]
    pub fn mean(&self, centre: Point, side: f32) -> Option<f32> {
        let centre = self.in_pixels(centre)?;
        let reach = self.density * (side / 2.0);
        let across = Span::new(centre.x, reach.x, self.width);
        let down = Span::new(centre.y, reach.y, self.height);
        let stride = self.width + 1;
        // Differences are taken between whole numbers, since floats would lose them.
        let mut above = [0.0; 4];
        for (above, row) in above.iter_mut().zip(down.edges) {
            let sums = &self.sums[row * stride..][..stride];
            let [first, second, third, fourth] = across.edges;
            let from_first = |edge: usize| (sums[edge] - sums[first]) as i32 as f32;
            *above = across.sum([0.0, from_first(second), from_first(third), from_first(fourth)]);
        }
        let area = across.length * down.length;
        (area > 0.0).then(|| down.sum(above) / area)
    }
}

/// A stretch of a row or a column, whose ends may lie within pixels.
struct Span {
    /// The edges on either side of its start, and of its end.
    edges: [usize; 4],
    /// How far into its pixel the start lies, and the end.
    start: f32,
    end: f32,
    length: f32,
}

impl Span {
    #[inline(always)]
    fn new(middle: f32, reach: f32, pixels: usize) -> Self {
        let start = (middle - reach).max(0.0);
        let end = (middle + reach).min((pixels as f32).next_down());
        let first = start as i32;
        let last = end as i32;
        Self {
            edges: [first as usize, first as usize + 1, last as usize, last as usize + 1],
            start: start - first as f32,
            end: end - last as f32,
            length: end - start,
        }
    }

    /// Takes the running sums at its edges.
    #[inline(always)]
    fn sum(&self, [first, second, third, fourth]: [f32; 4]) -> f32 {
        third - first + (fourth - third) * self.end - (second - first) * self.start
    }
}
