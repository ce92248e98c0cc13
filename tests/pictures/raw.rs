//! Camera raw files, laid out as each maker does.

use image::{ImageFormat, RgbImage, imageops};
use jpeg_encoder::ColorType;
use lookalike::error::Kind;
use lookalike::extract::picture::{Header, decode, header, is_camera_raw, recognises};

use crate::damage::assert_survives_changed_bytes;
use crate::header::assert_each_side_is_as_if_alone;
use crate::samples::{assert_close, jpeg, picture, saved, scene};
use crate::tiff_writer::Value::{Bytes, Long, Longs, Short, Shorts, Text};
use crate::tiff_writer::{TiffWriter, Value};

const TIME: (u16, Value) = (0x9003, Text("2021:07:09 18:05:59"));
/// The camera was held upright.
const TURNED: (u16, Value) = (274, Short(6));
/// The start of a lossless JPEG that is larger than any preview.
const SENSOR_DATA: &[u8] = b"\xff\xd8\xff\xc3\0\x0b\x0e\x10\0\x10\0\x01\x01\x11\0";

fn as_the_sensor_lay() -> RgbImage {
    imageops::rotate270(&scene(64, 96))
}

fn preview(exif: Option<Vec<u8>>) -> Vec<u8> {
    jpeg(&as_the_sensor_lay(), (96, 64), ColorType::Rgb, |encoder| {
        exif.iter().for_each(|exif| encoder.add_exif_metadata(exif).unwrap())
    })
}

fn thumbnail() -> Vec<u8> {
    saved(RgbImage::new(24, 16), ImageFormat::Jpeg)
}

fn camera_exif() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"II*\0");
    let exif = tiff.directory(&[TIME]);
    tiff.finish(&[TURNED, (0x8769, Long(exif))])
}

/// The fields that give the offset and the length of some data.
fn placed(tiff: &mut TiffWriter, tags: [u16; 2], data: &[u8]) -> Vec<(u16, Value<'static>)> {
    vec![(tags[0], Long(tiff.append(data))), (tags[1], Long(data.len() as u32))]
}

fn strip(tiff: &mut TiffWriter, fields: &[(u16, Value)], data: &[u8]) -> u32 {
    let place = placed(tiff, [273, 279], data);
    tiff.directory(&[fields, &place].concat())
}

fn embedded(tiff: &mut TiffWriter, jpeg: &[u8]) -> u32 {
    let fields = placed(tiff, [513, 514], jpeg);
    tiff.directory(&fields)
}

/// Adds sensor data and a thumbnail below the first directory, beside the given previews.
fn finish(mut tiff: TiffWriter, fields: &[(u16, Value)], previews: &[u32], note: &[u8]) -> Vec<u8> {
    let sensor = strip(&mut tiff, &[(259, Short(7)), (262, Short(32803))], SENSOR_DATA);
    let below = [&[sensor], previews, &[embedded(&mut tiff, &thumbnail())]].concat();
    let exif = tiff.directory(&[TIME, (0x927c, Bytes(note))]);
    tiff.finish(&[fields, &[TURNED, (330, Longs(&below)), (0x8769, Long(exif))]].concat())
}

const DNG_VERSION: (u16, Value) = (0xc612, Bytes(&[1, 4, 0, 0]));

fn dng() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"MM\0*");
    let fields = [(254, Long(1)), (259, Short(7)), (262, Short(6))];
    let preview = strip(&mut tiff, &fields, &preview(None));
    let mask = saved(RgbImage::new(200, 200), ImageFormat::Jpeg);
    let mask = strip(&mut tiff, &[(259, Short(7)), (262, Short(52527))], &mask);
    finish(tiff, &[DNG_VERSION], &[preview, mask], &[])
}

fn dng_with_plain_preview() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"II*\0");
    let size = [(254, Long(1)), (256, Long(96)), (257, Long(64))];
    let coding = [(258, Shorts(&[8; 3])), (259, Short(1)), (262, Short(2)), (277, Short(3))];
    let preview = strip(&mut tiff, &[&size[..], &coding].concat(), &as_the_sensor_lay());
    finish(tiff, &[DNG_VERSION], &[preview], &[])
}

fn cr2() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"II*\0");
    tiff.append(b"CR\x02\0\0\0\0\0");
    let mut fields = placed(&mut tiff, [273, 279], &preview(None));
    fields.push((259, Short(6)));
    finish(tiff, &fields, &[], &[])
}

fn nef() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"MM\0*");
    let preview = embedded(&mut tiff, &preview(None));
    finish(tiff, &[(271, Text("NIKON CORPORATION"))], &[preview], &[])
}

fn early_nef() -> Vec<u8> {
    let mut note = TiffWriter::new(b"MM\0*");
    let preview = embedded(&mut note, &preview(None));
    let note = [b"Nikon\0\x02\0\0\0".as_slice(), &note.finish(&[(0x11, Long(preview))])].concat();
    finish(TiffWriter::new(b"MM\0*"), &[(271, Text("NIKON"))], &[], &note)
}

fn arw() -> Vec<u8> {
    let mut tiff = TiffWriter::new(b"II*\0");
    let mut fields = placed(&mut tiff, [513, 514], &preview(None));
    fields.push((271, Text("SONY")));
    finish(tiff, &fields, &[], &[])
}

fn orf() -> Vec<u8> {
    // The note's directory of one entry follows its name, and points at the settings.
    let start = b"OLYMPUS\0II\x03\0\x01\0\x20\x20\x0d\0\x01\0\0\0";
    let mut note = TiffWriter::new(b"II*\0");
    note.append(&[0; 32]);
    let settings = placed(&mut note, [0x101, 0x102], &preview(None));
    let mut note = note.finish(&settings);
    let head = [start, &note[4..8]].concat();
    note[..head.len()].copy_from_slice(&head);
    finish(TiffWriter::new(b"IIRO"), &[(271, Text("OLYMPUS CORPORATION"))], &[], &note)
}

fn rw2() -> Vec<u8> {
    let preview = preview(Some(camera_exif()));
    finish(TiffWriter::new(b"IIU\0"), &[(0x2e, Bytes(&preview))], &[], &[])
}

fn raf() -> Vec<u8> {
    let preview = preview(Some(camera_exif()));
    let mut head = b"FUJIFILMCCD-RAW 0201".to_vec();
    head.resize(84, 0);
    head.extend([148, preview.len() as u32].into_iter().flat_map(u32::to_be_bytes));
    head.resize(148, 0);
    [&head, &preview, SENSOR_DATA].concat()
}

fn cr3() -> Vec<u8> {
    let boxed = |name: &[u8; 4], parts: &[&[u8]]| {
        let body = parts.concat();
        [&(8 + body.len() as u32).to_be_bytes(), name, body.as_slice()].concat()
    };
    let preview = preview(None);
    let brand = boxed(b"ftyp", &[b"crx \0\0\0\x01crx isom"]);
    let offsets = boxed(b"co64", &[&1u64.to_be_bytes(), &(brand.len() as u64 + 8).to_be_bytes()]);
    let lengths = boxed(b"stsz", &[&[0; 11], &[1], &(preview.len() as u32).to_be_bytes()]);
    let table = boxed(b"stbl", &[&lengths, &offsets]);
    let track =
        [b"minf", b"mdia", b"trak"].iter().fold(table, |inner, name| boxed(name, &[&inner]));
    let uuid = 0x85c0_b687_820f_11e0_8111_f4ce_462b_6a48_u128.to_be_bytes();
    let camera = boxed(b"CMT1", &[&TiffWriter::new(b"II*\0").finish(&[TURNED])]);
    let exif = boxed(b"CMT2", &[&TiffWriter::new(b"II*\0").finish(&[TIME])]);
    let metadata =
        boxed(b"uuid", &[&uuid, &camera, &exif, &boxed(b"THMB", &[&[0; 16], &thumbnail()])]);
    [brand, boxed(b"mdat", &[&preview]), boxed(b"moov", &[&metadata, &track])].concat()
}

#[test]
fn a_raw_file_is_its_largest_preview_upright() {
    let files = [
        ("dng", dng()),
        ("dng", dng_with_plain_preview()),
        ("cr2", cr2()),
        ("cr3", cr3()),
        ("nef", nef()),
        ("nef", early_nef()),
        ("arw", arw()),
        ("raf", raf()),
        ("orf", orf()),
        ("rw2", rw2()),
    ];
    for (format, file) in files {
        assert!(recognises(&file[..512]) && is_camera_raw(&file), "{format}");
        let taken = Some("2021-07-09T18:05:59".to_owned());
        assert_eq!(header(&file).unwrap(), Header { format, size: [64, 96], taken });
        assert_close(&decode(&file, 96).unwrap(), &picture(scene(64, 96)), 2.0, format);
        assert_each_side_is_as_if_alone(&file);
        assert_survives_changed_bytes(&file, 100);
    }
}

#[test]
fn a_raw_file_without_a_preview_is_refused_by_name() {
    let file = TiffWriter::new(b"II*\0").finish(&[(262, Short(32803)), DNG_VERSION]);
    let error = decode(&file, 96).unwrap_err();
    assert_eq!(error.kind, Kind::Unsupported);
    assert!(error.message.contains("DNG") && error.message.contains("preview"), "{error}");
}

#[test]
fn a_tiff_that_names_a_camera_is_no_raw_file() {
    let mut tiff = TiffWriter::new(b"II*\0");
    let mut fields = vec![(256, Long(2)), (257, Long(1)), (258, Short(8)), (262, Short(1))];
    fields.push((271, Text("NIKON CORPORATION")));
    fields.extend(placed(&mut tiff, [273, 279], &[10, 200]));
    let file = tiff.finish(&fields);
    assert!(!is_camera_raw(&file));
    assert_eq!(decode(&file, 8).unwrap().rgb, [[10; 3], [200; 3]]);
}
