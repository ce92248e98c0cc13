//! Faults that users have met in similar products.

use image::codecs::gif::GifEncoder;
use image::{DynamicImage, Frame, ImageBuffer, ImageFormat, Luma, Rgba, RgbaImage};
use jpeg_encoder::ColorType;
use lookalike::extract::picture::{Picture, decode};
use moxcms::{ColorProfile, Layout};

use crate::samples::{assert_close, difference, jpeg, picture, saved, scene};

#[test]
fn every_exif_orientation_comes_out_upright() {
    let upright = DynamicImage::from(scene(96, 64));
    let stored = [
        upright.clone(),
        upright.fliph(),
        upright.rotate180(),
        upright.flipv(),
        upright.rotate90().fliph(),
        upright.rotate270(),
        upright.rotate270().fliph(),
        upright.rotate90(),
    ];
    for (tag, stored) in (1..).zip(stored) {
        let exif = [
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".as_slice(),
            &[tag, 0, 0, 0, 0, 0, 0, 0],
        ]
        .concat();
        let size = (stored.width(), stored.height());
        let file = jpeg(stored.as_bytes(), size, ColorType::Rgb, |encoder| {
            encoder.add_exif_metadata(&exif).unwrap()
        });
        assert_close(&decode(&file, 96).unwrap(), &picture(upright.clone()), 2.0, tag);
    }
}

#[test]
fn shapes_drawn_only_in_alpha_differ_in_black_and_in_white() {
    for ink in [0, 255] {
        let draw = |inside: fn(f32, f32) -> bool| {
            let alpha = |x, y| 255 * u8::from(inside(x as f32 - 32.0, y as f32 - 32.0));
            picture(RgbaImage::from_fn(64, 64, |x, y| Rgba([ink, ink, ink, alpha(x, y)])))
        };
        let circle = draw(|x, y| x.hypot(y) < 28.0);
        let cross = draw(|x, y| x.abs().min(y.abs()) < 5.0);
        assert!(difference(&circle, &cross) > 60.0);
        assert_eq!((circle.rgb[0], circle.rgb[32 * 64 + 32]), ([!ink; 3], [ink; 3]));
    }
}

#[test]
fn a_cut_out_matches_its_copy_on_white_whatever_lies_under_it() {
    let scene = scene(203, 150);
    let cut_out = |under: [u8; 4]| {
        let image = RgbaImage::from_fn(203, 150, |x, y| {
            let [r, g, b] = scene[(x, y)].0;
            Rgba(if (x + 2 * y) % 90 < 45 { [r, g, b, 255] } else { under })
        });
        decode(&saved(image, ImageFormat::Png), 48).unwrap()
    };
    let over_green = cut_out([0, 255, 0, 0]);
    let on_white = cut_out([255; 4]);
    assert_eq!(over_green, cut_out([0; 4]));
    assert_close(&over_green, &on_white, 0.3, "the cut-out");
    assert!(over_green.alpha.is_some() && on_white.alpha.is_none());
}

#[test]
fn a_grey_picture_is_the_same_in_every_lossless_encoding() {
    let grey = DynamicImage::from(DynamicImage::from(scene(201, 131)).to_luma8());
    let deep = ImageBuffer::from_fn(201, 131, |x, y| {
        Luma([257 * u16::from(grey.as_luma8().unwrap()[(x, y)][0])])
    });
    let mut indexed = Vec::new();
    let mut encoder = png::Encoder::new(&mut indexed, 201, 131);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=255).flat_map(|level| [level; 3]).collect::<Vec<u8>>());
    encoder.write_header().unwrap().write_image_data(grey.as_bytes()).unwrap();
    let files = [
        indexed,
        saved(deep, ImageFormat::Png),
        saved(grey.to_rgb8(), ImageFormat::Png),
        saved(grey.to_luma_alpha8(), ImageFormat::Png),
        saved(grey.to_rgba8(), ImageFormat::Png),
        saved(grey.to_rgba16(), ImageFormat::Png),
        saved(grey.to_rgb16(), ImageFormat::Tiff),
        saved(grey.to_rgb8(), ImageFormat::Bmp),
        saved(grey.to_rgba8(), ImageFormat::WebP),
    ];
    for side in [40, 300] {
        let expected = decode(&saved(grey.clone(), ImageFormat::Png), side).unwrap();
        for (i, file) in files.iter().enumerate() {
            assert!(decode(file, side).unwrap() == expected, "encoding {i} differs at side {side}");
        }
    }
}

#[test]
fn cmyk_and_ycck_match_rgb() {
    let scene = scene(256, 192);
    let inks = scene.pixels().flat_map(|pixel| {
        let light = pixel.0.into_iter().max().unwrap();
        let [c, m, y] = pixel.0.map(|value| !((u32::from(value) * 255 / u32::from(light)) as u8));
        [c, m, y, !light]
    });
    let inks: Vec<u8> = inks.collect();
    for side in [16, 64, 256] {
        let expected = decode(&saved(scene.clone(), ImageFormat::Png), side).unwrap();
        for (color, progressive) in [
            (ColorType::Cmyk, false),
            (ColorType::CmykAsYcck, false),
            (ColorType::CmykAsYcck, true),
        ] {
            let file = jpeg(&inks, scene.dimensions(), color, |encoder| {
                encoder.set_progressive(progressive)
            });
            assert_close(&decode(&file, side).unwrap(), &expected, 2.0, (color, side));
        }
    }
}

#[test]
fn wide_gamut_copies_match_the_srgb_one() {
    let scene = scene(96, 64);
    for profile in [ColorProfile::new_display_p3(), ColorProfile::new_adobe_rgb()] {
        let mut converted = scene.clone();
        let from_srgb = ColorProfile::new_srgb().create_transform_8bit(
            Layout::Rgb,
            &profile,
            Layout::Rgb,
            Default::default(),
        );
        from_srgb.unwrap().transform(&scene, &mut converted).unwrap();
        let icc = profile.encode().unwrap();
        let file = jpeg(&converted, scene.dimensions(), ColorType::Rgb, |encoder| {
            encoder.add_icc_profile(&icc).unwrap()
        });
        assert_close(&decode(&file, 96).unwrap(), &picture(scene.clone()), 2.5, "the tagged copy");
        assert!(difference(&picture(converted), &picture(scene.clone())) > 5.0);
    }
}

#[test]
fn an_srgb_or_a_malformed_profile_changes_nothing() {
    let scene = scene(96, 64);
    let plain = decode(&jpeg(&scene, scene.dimensions(), ColorType::Rgb, |_| ()), 96).unwrap();
    for icc in [ColorProfile::new_srgb().encode().unwrap(), vec![7; 300]] {
        let file = jpeg(&scene, scene.dimensions(), ColorType::Rgb, |encoder| {
            encoder.add_icc_profile(&icc).unwrap()
        });
        assert!(decode(&file, 96).unwrap() == plain);
    }
}

fn animated(frames: &[&RgbaImage]) -> Picture {
    let mut gif = Vec::new();
    GifEncoder::new_with_speed(&mut gif, 10)
        .encode_frames(frames.iter().map(|&frame| Frame::new(frame.clone())))
        .unwrap();
    decode(&gif, 64).unwrap()
}

#[test]
fn an_animation_is_its_first_frame_that_is_not_blank() {
    let solid = |color| RgbaImage::from_pixel(48, 32, Rgba(color));
    let white = solid([255; 4]);
    let red = solid([255, 0, 0, 255]);
    let scene = DynamicImage::from(scene(48, 32));
    let first = scene.to_rgba8();
    let second = scene.rotate180().to_rgba8();
    assert_eq!(animated(&[&white, &red, &first, &second]), animated(&[&first]));
    assert_eq!(animated(&[&second, &first]), animated(&[&second]));
    assert!(difference(&animated(&[&white, &first]), &animated(&[&white, &second])) > 30.0);
    assert_eq!(animated(&[&white, &red, &white]), picture(red));
}

#[test]
fn tiny_and_thin_pictures_decode() {
    for (width, height) in [(1, 1), (9, 4), (1, 900), (900, 1)] {
        for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Tiff, ImageFormat::WebP] {
            let picture = decode(&saved(scene(width, height), format), 100).unwrap();
            let expected = |length: u32| if length == 900 { 113 } else { length as usize };
            assert_eq!((picture.width, picture.height), (expected(width), expected(height)));
            assert_eq!(decode(&picture.thumbnail(), 200).unwrap().rgb.len(), picture.rgb.len());
        }
    }
}
