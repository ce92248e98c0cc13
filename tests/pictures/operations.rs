//! What callers do with a decoded picture.

use image::{DynamicImage, Rgb, RgbImage, Rgba, RgbaImage};
use lookalike::extract::picture::{Orientation, decode};

use crate::samples::{assert_close, picture, scene};

#[test]
fn a_crop_is_the_part_between_its_edges_and_never_empty() {
    let whole = picture(scene(100, 50));
    assert_eq!(
        whole.cropped([0.1, 0.2, 0.7, 1.0]),
        picture(DynamicImage::from(scene(100, 50)).crop_imm(10, 10, 60, 40))
    );
    assert_eq!(whole.cropped([0.999, 0.999, 1.0, 1.0]).rgb, [whole.rgb[4999]]);
}

#[test]
fn alpha_follows_its_pixels() {
    let image = DynamicImage::from(RgbaImage::from_fn(6, 4, |x, y| {
        Rgba([9, 9, 9, if x < 3 { 255 } else { y as u8 }])
    }));
    let whole = picture(image.clone());
    assert_eq!(whole.oriented(Orientation::Rotate90), picture(image.rotate90()));
    assert_eq!(whole.resized(2, 1).alpha, Some(vec![255, 2]));
    assert_eq!(whole.cropped([0.0, 0.0, 0.5, 1.0]).alpha, None);
}

#[test]
fn a_thumbnail_is_a_small_likeness() {
    for (size, expected) in
        [((600, 400), (192, 128)), ((100, 150), (100, 150)), ((1, 1000), (1, 192))]
    {
        let whole = picture(scene(size.0, size.1));
        let thumbnail = decode(&whole.thumbnail(), 1000).unwrap();
        assert_close(&thumbnail, &whole.resized(expected.0, expected.1), 4.0, size);
    }
}

#[test]
fn a_dithered_picture_keeps_its_colour_in_a_thumbnail() {
    let dot =
        |x: u32, y: u32| if (x + y).is_multiple_of(2) { [200, 60, 60] } else { [60, 60, 200] };
    let dithered = picture(RgbImage::from_fn(64, 64, |x, y| Rgb(dot(x, y))));
    let thumbnail = decode(&dithered.thumbnail(), 64).unwrap();
    assert_close(&thumbnail.resized(1, 1), &dithered.resized(1, 1), 2.0, "the mean colour");
}
