//! Files that must be refused, and how.

use image::ImageFormat;
use lookalike::error::Kind;
use lookalike::extract::picture::{decode, header, recognises};

use crate::samples::{one_of_each, saved, scene};

#[test]
fn a_file_that_is_cut_off_is_damaged() {
    for (i, file) in one_of_each().iter().enumerate() {
        assert!(recognises(&file[..32]));
        for (percent, side) in
            (2..=98).step_by(4).flat_map(|percent| [(percent, 8), (percent, 40), (percent, 160)])
        {
            let error = decode(&file[..file.len() * percent / 100], side)
                .map(drop)
                .expect_err(&format!("{i} at {percent}%"));
            assert_eq!(
                (error.kind, error.code),
                (Kind::Invalid, "damaged_file"),
                "{i} at {percent}%: {error}"
            );
        }
    }
}

#[test]
fn a_jpeg_that_is_cut_off_and_given_an_end_marker_is_damaged() {
    let file = saved(scene(320, 240), ImageFormat::Jpeg);
    for side in [40, 160, 320] {
        let error = decode(&[&file[..file.len() * 3 / 10], b"\xff\xd9"].concat(), side)
            .map(drop)
            .unwrap_err();
        assert!(error.message.contains("JPEG") && error.message.contains("damaged"), "{error}");
    }
}

/// Changes a few bytes, half of them near the start, where the headers are.
pub fn assert_survives_changed_bytes(file: &[u8], rounds: usize) {
    let mut rng = fastrand::Rng::with_seed(file.len() as u64);
    for _ in 0..rounds {
        let mut changed = file.to_vec();
        for _ in 0..rng.usize(1..4) {
            let end = if rng.bool() { file.len().min(600) } else { file.len() };
            changed[rng.usize(..end)] = rng.u8(..);
        }
        assert!(header(&changed).err().is_none_or(|error| error.kind != Kind::Internal));
        match decode(&changed, if rng.bool() { 8 } else { 100 }) {
            Ok(picture) => assert_eq!(picture.rgb.len(), picture.width * picture.height),
            Err(error) => assert!(
                matches!(error.kind, Kind::Invalid | Kind::Unsupported | Kind::TooLarge),
                "{error}"
            ),
        }
    }
    assert!(decode(file, 100).is_ok());
}

#[test]
fn changed_bytes_give_a_picture_or_a_refusal() {
    one_of_each().iter().for_each(|file| assert_survives_changed_bytes(file, 150));
}

#[test]
fn a_tiny_file_that_declares_a_huge_picture_is_too_large() {
    let mut png = Vec::new();
    drop(png::Encoder::new(&mut png, 60_000, 60_000).write_header().unwrap());
    let patched = |format, offset: fn(&[u8]) -> usize, size: &[u8]| {
        let mut file = saved(scene(8, 8), format);
        let offset = offset(&file);
        file[offset..][..size.len()].copy_from_slice(size);
        file
    };
    let frame_size =
        |file: &[u8]| file.windows(2).position(|pair| pair == b"\xff\xc0").unwrap() + 5;
    for file in [
        png,
        patched(ImageFormat::Jpeg, frame_size, b"\xea\x60\xea\x60"),
        patched(ImageFormat::Gif, |_| 6, b"\x60\xea\x60\xea"),
        patched(ImageFormat::Bmp, |_| 18, b"\x60\xea\0\0\x60\xea\0\0"),
    ] {
        let error = decode(&file, 128).unwrap_err();
        assert_eq!(error.kind, Kind::TooLarge, "{error}");
        assert!(
            error.message.contains("60000×60000") && error.message.contains("300 megapixels"),
            "{error}"
        );
    }
}

#[test]
fn other_files_are_named() {
    let files: [(&[u8], _); 7] = [
        (b"%PDF-1.7\n", "PDF"),
        (b"<?xml version=\"1.0\"?>\n<svg/>", "SVG"),
        (b"<!DOCTYPE html><svg/>", "HTML"),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "MP4"),
        (b"", "empty"),
        (b"BMW and other makes of car", "JPEG, PNG"),
        (br#"{"signature": {}}"#, "Content-Type: application/json"),
    ];
    for (file, mention) in files {
        let error = decode(file, 128).unwrap_err();
        assert_eq!(error.kind, Kind::Unsupported);
        assert!(error.message.contains(mention) && !recognises(file), "{error}");
    }
}
