//! Bicubic resizing as Pillow does it, which is how the networks' publishers prepare a picture.
//!
//! SigLIP notices the details: the `image` crate's bicubic resizing moves some vectors eight times
//! as far as running the network on bytes does. Here the width always changes first, as in
//! torchvision. Pillow 13 starts with the height of a tall picture, which matters much less.

use fearless_simd::dispatch;

use crate::extract::picture::Picture;
use crate::space::simd::level;

/// Weights are in fixed point.
const FRACTION_BITS: u32 = 22;
/// How far the filter reaches each way, in pixels of the coarser picture.
const RADIUS: f64 = 2.0;
/// Rows that are transposed together, so that they stay in the cache.
const BAND: usize = 16;

type Pixel = [u8; 3];

/// What one new row is made of.
struct Taps {
    first_row: usize,
    weights: Vec<i32>,
}

pub fn resized(picture: &Picture, width: usize, height: usize) -> Vec<Pixel> {
    // The width changes first. That is done on columns, since whole rows are quick to mix.
    let columns = transposed(&picture.rgb, picture.width);
    let columns = with_rows(&columns, picture.height, width);
    with_rows(&transposed(&columns, picture.height), width, height)
}

fn transposed(pixels: &[Pixel], width: usize) -> Vec<Pixel> {
    let height = pixels.len() / width;
    let mut columns = vec![Pixel::default(); pixels.len()];
    for (band, rows) in pixels.chunks(BAND * width).enumerate() {
        for (x, column) in columns.chunks_exact_mut(height).enumerate() {
            for (pixel, row) in column[band * BAND..].iter_mut().zip(rows.chunks_exact(width)) {
                *pixel = row[x];
            }
        }
    }
    columns
}

/// The picture with its height changed to `rows`.
fn with_rows(pixels: &[Pixel], width: usize, rows: usize) -> Vec<Pixel> {
    let mut mixed = vec![Pixel::default(); width * rows];
    let mut sums = vec![0; 3 * width];
    for (number, row) in mixed.chunks_exact_mut(width).enumerate() {
        let taps = Taps::new(number, pixels.len() / width, rows);
        let sources = pixels[taps.first_row * width..].chunks_exact(width);
        dispatch!(level(), _ => {
            sums.fill(1 << (FRACTION_BITS - 1));
            for (source, weight) in sources.zip(taps.weights) {
                for (sum, &value) in sums.iter_mut().zip(source.as_flattened()) {
                    *sum += weight * i32::from(value);
                }
            }
            for (value, sum) in row.as_flattened_mut().iter_mut().zip(&sums) {
                *value = (sum >> FRACTION_BITS).clamp(0, 255) as u8;
            }
        });
    }
    mixed
}

impl Taps {
    fn new(row: usize, old_rows: usize, new_rows: usize) -> Self {
        let scale = old_rows as f64 / new_rows as f64;
        let stretch = scale.max(1.0);
        let centre = (row as f64 + 0.5) * scale;
        let first_row = (centre - RADIUS * stretch + 0.5) as usize;
        let end = old_rows.min((centre + RADIUS * stretch + 0.5) as usize);
        let weight = |row: usize| catmull_rom((row as f64 - centre + 0.5) / stretch);
        let total: f64 = (first_row..end).map(weight).sum();
        let fixed = |row| (weight(row) / total * f64::from(1 << FRACTION_BITS)).round() as i32;
        Self { first_row, weights: (first_row..end).map(fixed).collect() }
    }
}

fn catmull_rom(distance: f64) -> f64 {
    cubic(-0.5, distance)
}

/// Keys' cubic convolution, whose slope at a distance of 1 is `a`.
pub(super) fn cubic(a: f64, distance: f64) -> f64 {
    match distance.abs() {
        x @ ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x @ ..RADIUS => (((x - 5.0) * x + 8.0) * x - 4.0) * a,
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sums are `zlib.crc32(picture.resize((224, 224), Image.BICUBIC).tobytes())`.
    #[test]
    fn it_gives_the_bytes_that_pillow_gives() {
        for (width, height, checksum) in [
            (384, 256, 0xbf94_bd36),
            (1001, 37, 0x4f23_64e7),
            (224, 224, 0xc37d_ee6c),
            (1, 1, 0xd2d5_321f),
            (750, 1000, 0xe717_9218),
        ] {
            let pixel = |(y, x): (usize, usize)| {
                [x * y / 64, (x / 20 + y / 30) % 2 * 200, x + 2 * y].map(|value| value as u8)
            };
            let rgb = itertools::iproduct!(0..height, 0..width).map(pixel).collect();
            let pixels = resized(&Picture { width, height, rgb, alpha: None }, 224, 224);
            assert_eq!(crc32fast::hash(pixels.as_flattened()), checksum, "{width} × {height}");
        }
    }
}
