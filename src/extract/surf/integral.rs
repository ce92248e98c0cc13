//! The integral image, from which the sum over any upright box takes four reads.

use crate::extract::picture::Picture;
use crate::extract::raster::luma;

pub struct Integral {
    pub width: usize,
    pub height: usize,
    /// The grey levels above and left of each corner of a pixel.
    sums: Vec<i32>,
}

impl Integral {
    pub fn new(picture: &Picture) -> Self {
        let stride = picture.width + 1;
        let mut sums = vec![0; stride * (picture.height + 1)];
        for (y, pixels) in picture.rgb.chunks_exact(picture.width).enumerate() {
            let (above, row) = sums[y * stride..][..2 * stride].split_at_mut(stride);
            let mut left = 0;
            for ((sum, above), &color) in row[1..].iter_mut().zip(&above[1..]).zip(pixels) {
                left += i32::from(luma(color) >> 8);
                *sum = above + left;
            }
        }
        Self { width: picture.width, height: picture.height, sums }
    }

    /// The corners along the top of a row of pixels.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[i32] {
        &self.sums[y * (self.width + 1)..][..self.width + 1]
    }

    /// The responses to the Haar wavelets along x and y that reach `half` pixels from the corner
    /// nearest to a place. They are 0 where the wavelets leave the picture.
    #[inline]
    pub fn haar(&self, [x, y]: [f32; 2], half: usize) -> [f32; 2] {
        // Places left of or above the picture become 0.
        let [x, y] = [(x + 0.5) as usize, (y + 0.5) as usize];
        if x < half || y < half || x + half > self.width || y + half > self.height {
            return [0.0; 2];
        }
        let [top, middle, bottom] = [self.row(y - half), self.row(y), self.row(y + half)];
        let column = |x: usize| bottom[x] - top[x];
        let across = |row: &[i32]| row[x + half] - row[x - half];
        let along_x = column(x + half) - 2 * column(x) + column(x - half);
        let along_y = across(bottom) - 2 * across(middle) + across(top);
        [along_x as f32, along_y as f32]
    }
}
