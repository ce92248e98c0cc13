//! Resizes a picture as the networks' training pictures were. Averages over areas blur more, and
//! retrieve worse.

use image::imageops::{FilterType, resize};
use image::{ImageBuffer, Rgb};

use crate::extract::picture::Picture;

pub fn resized(picture: &Picture, width: usize, height: usize) -> Vec<[u8; 3]> {
    let pixels = ImageBuffer::<Rgb<u8>, _>::from_raw(
        picture.width as u32,
        picture.height as u32,
        picture.rgb.as_flattened(),
    );
    let pixels = pixels.expect("a picture fills its size");
    resize(&pixels, width as u32, height as u32, FilterType::CatmullRom).as_chunks().0.to_vec()
}
