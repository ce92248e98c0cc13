//! One decoded video frame, which is a whole picture or a tile of one.

use fearless_simd::dispatch;

use crate::extract::picture::formats::ycbcr::Matrix;
use crate::space::simd;

/// Code points of ITU-T H.273.
#[derive(Clone, Copy)]
pub struct Coding {
    pub primaries: u8,
    pub transfer: u8,
    pub matrix: u8,
    pub full_range: bool,
}

pub struct Tile {
    pub size: [usize; 2],
    /// Luma, Cb and Cr in eight bits with no padding. A grey tile has only luma.
    pub planes: Vec<Vec<u8>>,
    /// Whether chroma has half the width, and half the height.
    pub halved: [bool; 2],
    pub coding: Coding,
}

/// A sample of `bits` bits in eight.
pub fn narrow(sample: u16, bits: usize) -> u8 {
    (sample.saturating_add(1 << bits >> 9) >> (bits - 8)).min(255) as u8
}

impl Tile {
    /// Writes row `y` to the first three channels of `pixels`, as far as both reach.
    pub fn write_color(&self, y: usize, coding: Coding, pixels: &mut [u8], channels: usize) {
        let (red, blue) = match coding.matrix {
            1 => (0.2126, 0.0722),
            4 => (0.30, 0.11),
            7 => (0.212, 0.087),
            9 | 10 => (0.2627, 0.0593),
            _ => (0.299, 0.114),
        };
        let matrix = Matrix::new(red, blue, coding.full_range);
        let grey = |value| matrix.to_rgb([value, 128, 128])[0];
        match coding.matrix {
            0 if self.planes.len() == 3 => {
                self.write(y, pixels, channels, |[g, b, r]| [r, g, b].map(grey))
            }
            8 => self.write(y, pixels, channels, |[y, green, orange]| {
                let [y, green, orange] =
                    [i16::from(y), i16::from(green) - 128, i16::from(orange) - 128];
                [y - green + orange, y + green, y - green - orange]
                    .map(|value| grey(value.clamp(0, 255) as u8))
            }),
            _ => self.write(y, pixels, channels, |ycbcr| matrix.to_rgb(ycbcr)),
        }
    }

    /// Writes the luma of row `y` to the last channel of RGBA pixels.
    pub fn write_alpha(&self, y: usize, pixels: &mut [u8]) {
        let range = Matrix::new(0.299, 0.114, self.coding.full_range);
        for (pixel, &alpha) in pixels.as_chunks_mut::<4>().0.iter_mut().zip(self.luma(y)) {
            pixel[3] = range.to_rgb([alpha, 128, 128])[0];
        }
    }

    fn luma(&self, y: usize) -> &[u8] {
        &self.planes[0][y * self.size[0]..][..self.size[0]]
    }

    /// A row of Cb or Cr at the width of luma.
    fn chroma(&self, plane: usize, y: usize) -> Vec<u8> {
        let Some(plane) = self.planes.get(plane) else { return vec![128; self.size[0]] };
        let [across, down] = self.halved.map(usize::from);
        let width = self.size[0].div_ceil(1 << across);
        let row = &plane[(y >> down) * width..][..width];
        if self.halved[0] {
            row.iter().map(|&value| [value; 2]).collect::<Vec<_>>().into_flattened()
        } else {
            row.to_vec()
        }
    }

    fn write(
        &self,
        y: usize,
        pixels: &mut [u8],
        channels: usize,
        to_rgb: impl Fn([u8; 3]) -> [u8; 3],
    ) {
        let rows = [self.luma(y), &self.chroma(1, y), &self.chroma(2, y)];
        dispatch!(simd::level(), _ => match channels {
            3 => interleave::<3>(rows, pixels, &to_rgb),
            _ => interleave::<4>(rows, pixels, &to_rgb),
        });
    }
}

#[inline(always)]
fn interleave<const CHANNELS: usize>(
    [y, cb, cr]: [&[u8]; 3],
    pixels: &mut [u8],
    to_rgb: impl Fn([u8; 3]) -> [u8; 3],
) {
    for (((pixel, &y), &cb), &cr) in
        pixels.as_chunks_mut::<CHANNELS>().0.iter_mut().zip(y).zip(cb).zip(cr)
    {
        [pixel[0], pixel[1], pixel[2]] = to_rgb([y, cb, cr]);
    }
}
