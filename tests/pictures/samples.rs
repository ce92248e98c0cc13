//! Pictures drawn for the tests, and ways to save and compare them.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use jpeg_encoder::{ColorType, Encoder};
use lookalike::extract::picture::{Picture, decode};

/// A colourful scene with no symmetry.
pub fn scene(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| {
        let x = x as f32 / width as f32;
        let y = y as f32 / height as f32;
        if (x - 0.25).hypot(y - 0.35) < 0.2 {
            Rgb([230, 40, 30])
        } else {
            Rgb([
                (x * 120.0) as u8,
                (30.0 + y * 200.0) as u8,
                (128.0 + 100.0 * (9.0 * x * y).cos()) as u8,
            ])
        }
    })
}

pub fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.into().write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

/// The picture as it comes back from a PNG, at full size.
pub fn picture(image: impl Into<DynamicImage>) -> Picture {
    decode(&saved(image, ImageFormat::Png), usize::MAX).unwrap()
}

pub fn jpeg(
    pixels: &[u8],
    (width, height): (u32, u32),
    color: ColorType,
    configure: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, 92);
    configure(&mut encoder);
    encoder.encode(pixels, width as u16, height as u16, color).unwrap();
    bytes
}

/// One scene in each format that can be written here, and as a progressive JPEG.
pub fn one_of_each() -> Vec<Vec<u8>> {
    let scene = scene(160, 96);
    let formats = [
        ImageFormat::Jpeg,
        ImageFormat::Png,
        ImageFormat::WebP,
        ImageFormat::Gif,
        ImageFormat::Tiff,
        ImageFormat::Bmp,
    ];
    let mut files = formats.map(|format| saved(scene.clone(), format)).to_vec();
    files.push(jpeg(&scene, scene.dimensions(), ColorType::Rgb, |encoder| {
        encoder.set_progressive(true)
    }));
    files
}

/// The mean difference of two pictures of one size, in levels of 255.
pub fn difference(a: &Picture, b: &Picture) -> f64 {
    assert_eq!((a.width, a.height), (b.width, b.height));
    let a = a.rgb.as_flattened();
    let b = b.rgb.as_flattened();
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

#[track_caller]
pub fn assert_close(a: &Picture, b: &Picture, levels: f64, what: impl std::fmt::Debug) {
    let difference = difference(a, b);
    assert!(difference <= levels, "{what:?} is off by {difference:.2} levels");
}
