//! Files for a photo library, and what a folder holds.

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{ImageFormat, RgbImage};

use crate::harness::picture;

#[derive(Debug, PartialEq)]
pub enum Node {
    File(blake3::Hash),
    Link(PathBuf),
}

pub type Tree = BTreeMap<PathBuf, Node>;

pub fn encoded(picture: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(vec![]);
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// A smaller copy of `picture(seed)`.
pub fn smaller(seed: u64) -> Vec<u8> {
    let picture = image::imageops::resize(&picture(seed), 128, 96, image::imageops::Triangle);
    encoded(&picture, ImageFormat::Png)
}

/// The least of a DNG: no sensor data, and `picture(seed)` as its preview.
pub fn raw(seed: u64, camera: u8) -> Vec<u8> {
    const BYTE: u16 = 1;
    const LONG: u16 = 4;
    const DNG_VERSION: u16 = 50706;
    const PREVIEW_START: u16 = 513;
    const PREVIEW_LENGTH: u16 = 514;
    const HEADER_BYTES: u32 = 8 + 2 + 3 * 12 + 4;
    let preview = encoded(&picture(seed), ImageFormat::Jpeg);
    let mut file = b"II*\0\x08\0\0\0\x03\0".to_vec();
    for (tag, kind, count, value) in [
        (PREVIEW_START, LONG, 1u32, HEADER_BYTES),
        (PREVIEW_LENGTH, LONG, 1, preview.len() as u32),
        (DNG_VERSION, BYTE, 4, 0x0401),
    ] {
        file.extend([tag, kind].map(u16::to_le_bytes).concat());
        file.extend([count, value].map(u32::to_le_bytes).concat());
    }
    [file, vec![0; 4], preview, vec![camera]].concat()
}

/// Every file and link below a folder, which need not exist.
pub fn tree(folder: &Path) -> Tree {
    let mut tree = Tree::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        let path = entry.path();
        let node = match fs::read_link(path) {
            Ok(target) => Node::Link(target),
            Err(_) if path.is_dir() => continue,
            Err(_) => Node::File(blake3::hash(&fs::read(path).unwrap())),
        };
        tree.insert(path.strip_prefix(folder).unwrap().to_owned(), node);
    }
    tree
}

pub fn names(folder: &Path) -> Vec<String> {
    tree(folder).keys().map(|path| path.to_string_lossy().into_owned()).collect()
}
