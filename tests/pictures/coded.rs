//! HEIC, AVIF and JPEG XL, from the files that `coded/make.py` drew.

use std::path::Path;

use lookalike::error::Kind;
use lookalike::extract::picture::{Header, decode, header};

use crate::damage::assert_survives_changed_bytes;
use crate::header::assert_each_side_is_as_if_alone;
use crate::samples::assert_close;

const NAMES: [&str; 8] = [
    "scene.heic",
    "scene.avif",
    "scene.jxl",
    "alpha.heic",
    "alpha.avif",
    "alpha.jxl",
    "grid.heic",
    "animated.avif",
];

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pictures/coded").join(name))
        .unwrap()
}

#[test]
fn each_format_gives_its_header_and_the_same_scene() {
    let scene = decode(&read("grid.heic"), 40).unwrap();
    for format in ["heic", "avif", "jxl"] {
        let file = read(&format!("scene.{format}"));
        let taken = Some("2021-07-09T18:05:59".to_owned());
        assert_eq!(header(&file).unwrap(), Header { format, size: [160, 96], taken });
        assert_close(&decode(&file, 40).unwrap(), &scene, 4.0, format);
    }
    NAMES.iter().for_each(|name| assert_each_side_is_as_if_alone(&read(name)));
}

#[test]
fn a_file_that_is_cut_off_is_damaged() {
    // The frames after the chosen one are never read.
    for name in NAMES.into_iter().filter(|name| !name.starts_with("animated")) {
        let file = read(name);
        for percent in (6..=94).step_by(4) {
            let outcome = decode(&file[..file.len() * percent / 100], 40);
            assert_eq!(
                outcome.err().map(|error| error.kind),
                Some(Kind::Invalid),
                "{name} at {percent}%"
            );
        }
    }
}

#[test]
fn changed_bytes_give_a_picture_or_a_refusal() {
    NAMES.iter().for_each(|name| assert_survives_changed_bytes(&read(name), 150));
}
