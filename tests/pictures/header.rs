//! Headers, and several sides from one decoding.

use image::codecs::gif::GifEncoder;
use image::{DynamicImage, Frame, Rgba, RgbaImage};
use jpeg_encoder::ColorType;
use lookalike::extract::picture::{Header, decode, decode_each, header};

use crate::samples::{jpeg, one_of_each, scene};
use crate::tiff_writer::{TiffWriter, Value};

/// The sides are out of order, and some lead to one size.
pub fn assert_each_side_is_as_if_alone(file: &[u8]) {
    let sides = [40, 8, 1000, 70, 33, 4, 20, 8];
    let alone = sides.map(|side| decode(file, side).unwrap());
    assert!(decode_each(file, &sides).unwrap() == alone);
}

#[test]
fn several_sides_get_the_pixels_that_each_gets_alone() {
    one_of_each().iter().for_each(|file| assert_each_side_is_as_if_alone(file));
}

#[test]
fn each_side_chooses_its_own_frame() {
    // A fine chequer is blank once it is reduced.
    let level = |x: u32, y: u32| if (x + y).is_multiple_of(2) { 0 } else { 255 };
    let chequer = RgbaImage::from_fn(64, 64, |x, y| Rgba([level(x, y), 0, 0, 255]));
    let frames = [chequer, DynamicImage::from(scene(64, 64)).to_rgba8()];
    let mut gif = Vec::new();
    GifEncoder::new_with_speed(&mut gif, 10).encode_frames(frames.map(Frame::new)).unwrap();
    assert_each_side_is_as_if_alone(&gif);
    let has_green = |side| decode(&gif, side).unwrap().rgb.iter().any(|pixel| pixel[1] > 100);
    assert!(has_green(8) && !has_green(64));
}

#[test]
fn a_header_names_the_format_and_the_size() {
    let headers = one_of_each().into_iter().map(|file| header(&file).unwrap());
    let formats = ["jpeg", "png", "webp", "gif", "tiff", "bmp", "jpeg"];
    let expected = formats.map(|format| Header { format, size: [160, 96], taken: None });
    assert_eq!(headers.collect::<Vec<_>>(), expected);
}

#[test]
fn a_header_gives_the_upright_size_and_the_original_time() {
    let cases = [
        ("2024:05:01 23:30:00", "-05:00", Some("2024-05-01T23:30:00-05:00")),
        ("2024:05:01 23:30:00", "   :  ", Some("2024-05-01T23:30:00")),
        ("2024-05-01 23:30:00", "", Some("2024-05-01T23:30:00")),
        ("0000:00:00 00:00:00", "", None),
        ("2024:02:30 10:00:00", "", None),
    ];
    for (time, offset, taken) in cases {
        let mut exif = TiffWriter::new(b"MM\0*");
        let times = exif.directory(&[(0x9003, Value::Text(time)), (0x9011, Value::Text(offset))]);
        let exif = exif.finish(&[(274, Value::Short(6)), (0x8769, Value::Long(times))]);
        let file = jpeg(&scene(96, 64), (96, 64), ColorType::Rgb, |encoder| {
            encoder.add_exif_metadata(&exif).unwrap()
        });
        let expected = Header { format: "jpeg", size: [64, 96], taken: taken.map(String::from) };
        assert_eq!(header(&file).unwrap(), expected);
    }
}
