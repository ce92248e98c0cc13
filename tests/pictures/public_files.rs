//! Files from other encoders, against their known answers and against Pillow.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lookalike::error::Kind;
use lookalike::extract::picture::{Picture, decode, header, recognises};

use crate::damage::assert_survives_changed_bytes;
use crate::header::assert_each_side_is_as_if_alone;
use crate::samples::{assert_close, difference};

fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/formats")
}

fn read(path: &Path, side: usize) -> Picture {
    decode(&fs::read(path).unwrap(), side)
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn assert_header_fits(file: &[u8], reduced: &Picture, path: &Path) {
    let full = header(file).unwrap().size;
    let mut halvings = (0..16).map(|times| full.map(|length| length.div_ceil(1 << times)));
    assert!(halvings.any(|size| size == [reduced.width, reduced.height]), "{path:?}: {full:?}");
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some()).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn every_public_file_is_read_or_refused_by_name() {
    let files = files(&formats());
    assert!(files.len() > 280);
    for path in files {
        let bytes = fs::read(&path).unwrap();
        assert!(recognises(&bytes[..bytes.len().min(512)]), "{path:?}");
        let refusals = [("testimgari.jpg", "arithmetic"), ("monkey12.jpg", "12-bit")];
        if let Some((_, cause)) = refusals.into_iter().find(|(name, _)| path.ends_with(name)) {
            let error = decode(&bytes, 128).unwrap_err();
            assert!(error.kind == Kind::Unsupported && error.message.contains(cause), "{error}");
        } else {
            let picture = read(&path, 128);
            assert!(picture.width.max(picture.height) < 256, "{path:?}");
            assert_header_fits(&bytes, &picture, &path);
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn public_files_give_their_known_answers() {
    let open = |name: &str| read(&formats().join(name), 64);
    let upright = open("exif-orientation/Landscape_1.jpg");
    for tag in 0..=8 {
        assert_close(&open(&format!("exif-orientation/Landscape_{tag}.jpg")), &upright, 3.0, tag);
    }
    for kind in
        "0g01 0g02 0g04 0g08 0g16 2c08 2c16 3p01 3p02 3p04 3p08 4a08 4a16 6a08 6a16".split(' ')
    {
        assert_eq!(
            open(&format!("pngsuite/basi{kind}.png")),
            open(&format!("pngsuite/basn{kind}.png"))
        );
    }
    for name in ["kimono.avif", "kimono.rotate90.avif", "kimono.mirror-horizontal.avif"] {
        assert_close(&open(&format!("avif/{name}")), &open("avif/kimono.jpg"), 4.0, name);
    }
}

#[test]
#[ignore = "needs ../shared/data, and python3 with numpy, pillow, pillow-heif, pillow-jxl-plugin, tifffile and imagecodecs"]
fn files_look_as_other_software_shows_them() {
    let folder = tempfile::tempdir().unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pictures/references.py");
    assert!(
        Command::new("python3")
            .arg(script)
            .arg(formats())
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );

    let made = files(&folder.path().join("made"));
    let references = folder.path().join("references");
    let mut compared = 0;
    let mut wrong = Vec::new();
    for path in files(&formats()).iter().chain(&made) {
        let reference = references.join(path.file_name().unwrap()).with_added_extension("png");
        // JPEG's scaled decoding rounds the last block up, which shifts a tiny picture by part of a
        // pixel.
        for (side, levels) in [(24, 8.0), (600, 3.0)].into_iter().filter(|_| reference.exists()) {
            let expected = read(&reference, side);
            let outcome = decode(&fs::read(path).unwrap(), side).map(|picture| {
                ((picture.width, picture.height) == (expected.width, expected.height))
                    .then(|| difference(&picture, &expected))
            });
            if !matches!(outcome, Ok(Some(off)) if off < levels) {
                wrong.push(format!("{} at side {side}: {outcome:?}", path.display()));
            }
            compared += 1;
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(compared > 2 * (270 + made.len()), "only {compared} comparisons");

    for path in made {
        let file = fs::read(&path).unwrap();
        if !path.ends_with("banded.jxl") {
            assert_header_fits(&file, &read(&path, 100), &path);
            assert_each_side_is_as_if_alone(&file);
            assert_survives_changed_bytes(&file, 25);
        }
        if !path.to_string_lossy().contains("animated") {
            assert_eq!(
                decode(&file[..file.len() / 2], 100).err().map(|error| error.kind),
                Some(Kind::Invalid),
                "{path:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn a_fax_with_its_bits_reversed_is_the_same_as_its_png() {
    let open = |name: &str| read(&formats().join("../reports/files").join(name), 500);
    assert!(open("fax-fill-order-2.tif") == open("fax.png"));
}
