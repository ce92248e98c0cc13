//! Where each raw format keeps its previews, its orientation and its time.

use super::kind::Kind;
use crate::extract::picture::Orientation;
use crate::extract::picture::formats::boxes::Fields;
use crate::extract::picture::header::time_taken;
use crate::extract::picture::ifd::{Directory, Source, tag};

/// Grey, RGB and YCbCr.
const FINISHED_PHOTOMETRICS: [usize; 3] = [1, 2, 6];
/// None, LZW, JPEG and Deflate.
const READABLE_COMPRESSIONS: [usize; 4] = [1, 5, 7, 8];
/// A directory that holds a reduced version of the main picture.
const REDUCED_SUBFILE: usize = 1;
/// The old and the new code for JPEG.
const JPEG_COMPRESSIONS: [usize; 2] = [6, 7];

const PANASONIC_PREVIEWS: [u16; 2] = [0x002e, 0x0127];
const NIKON_PREVIEW_DIRECTORY: u16 = 0x0011;
const OLYMPUS_SETTINGS: u16 = 0x2020;
const OLYMPUS_PREVIEW_START: u16 = 0x0101;
const OLYMPUS_PREVIEW_LENGTH: u16 = 0x0102;

/// Where a RAF's header gives the offset and the length of its preview.
const RAF_PREVIEW_FIELDS: usize = 84;
const CR3_METADATA_UUID: u128 = 0x85c0_b687_820f_11e0_8111_f4ce_462b_6a48;
const CR3_PREVIEW_UUID: u128 = 0xeaf4_2b5e_1c98_4b88_b9fb_b7dc_406e_4d16;
/// The fields before the JPEG in a CR3's `PRVW` and `THMB` boxes.
const CR3_PREVIEW_FIELDS: usize = 16;
/// A CR3 has a track for its preview, two for sensor data and one for metadata.
const MAX_TRACKS: usize = 8;

#[derive(Default)]
pub struct Contents<'a> {
    /// What may be JPEG previews. Sensor data is often stored in the same way, as lossless JPEG.
    pub jpegs: Vec<&'a [u8]>,
    /// Previews that are TIFF pictures.
    pub pages: Vec<Directory<'a>>,
    pub orientation: Orientation,
    pub taken: Option<String>,
}

impl<'a> Contents<'a> {
    pub fn read(kind: Kind, file: &'a [u8]) -> Option<Self> {
        match kind {
            Kind::Raf => Self::of_raf(file),
            Kind::Cr3 => Self::of_cr3(file),
            _ => Self::of_tiff(kind, file),
        }
    }

    fn of_tiff(kind: Kind, file: &'a [u8]) -> Option<Self> {
        let first = Directory::first(file)?;
        let mut pages = first.family();
        let mut jpegs: Vec<_> = pages.iter().flat_map(|&page| jpegs_in(page)).collect();
        match kind {
            Kind::Rw2 => {
                jpegs.extend(PANASONIC_PREVIEWS.iter().filter_map(|&tag| first.bytes(tag)))
            }
            Kind::Nef => jpegs.extend(nikon_preview(first)),
            Kind::Orf => jpegs.extend(olympus_preview(first)),
            _ => {}
        }
        pages.retain(|&page| is_finished_preview(page));
        Some(Self { jpegs, pages, orientation: first.orientation(), taken: time_taken(file) })
    }

    /// The preview's own EXIF gives the rest.
    fn of_raf(file: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(file).skip(RAF_PREVIEW_FIELDS).ok()?;
        let offset = fields.number(4).ok()?;
        let length = fields.number(4).ok()?;
        Some(Self { jpegs: vec![file.get(offset..)?.get(..length)?], ..Self::default() })
    }

    fn of_cr3(file: &'a [u8]) -> Option<Self> {
        let movie = Fields(file).find(&[b"moov"])?;
        let metadata = uuid_box(movie, CR3_METADATA_UUID)?;
        let preview = uuid_box(Fields(file), CR3_PREVIEW_UUID)
            .and_then(|fields| fields.skip(8).ok()?.find(&[b"PRVW"]));
        let small = [preview, metadata.find(&[b"THMB"])].into_iter().flatten();
        let small = small.filter_map(|fields| fields.0.get(CR3_PREVIEW_FIELDS..));
        let tracks = movie.boxes().filter(|(name, _)| name == b"trak").take(MAX_TRACKS);
        let large = tracks.filter_map(|(_, track)| first_sample(file, track));
        let camera = metadata.find(&[b"CMT1"]).and_then(|tiff| Directory::first(tiff.0));
        Some(Self {
            jpegs: large.chain(small).collect(),
            pages: Vec::new(),
            orientation: camera.map(Directory::orientation).unwrap_or_default(),
            taken: metadata.find(&[b"CMT2"]).and_then(|exif| time_taken(exif.0)),
        })
    }
}

fn jpegs_in(directory: Directory<'_>) -> impl Iterator<Item = &[u8]> {
    let is_one_jpeg_strip = directory.has(tag::COMPRESSION, &JPEG_COMPRESSIONS)
        && directory.field(tag::STRIP_OFFSETS).is_some_and(|field| field.count == 1)
        && directory.field(tag::JPEG_TABLES).is_none()
        // Canon names no interpretation. Masks and depth maps name their own.
        && directory.number(tag::PHOTOMETRIC).is_none_or(|kind| FINISHED_PHOTOMETRICS.contains(&kind));
    let strip = directory.span(tag::STRIP_OFFSETS, tag::STRIP_LENGTHS);
    let embedded = directory.span(tag::JPEG_OFFSET, tag::JPEG_LENGTH);
    embedded.into_iter().chain(strip.filter(|_| is_one_jpeg_strip))
}

fn is_finished_preview(directory: Directory) -> bool {
    directory.has(tag::SUBFILE_TYPE, &[REDUCED_SUBFILE])
        && directory.has(tag::PHOTOMETRIC, &FINISHED_PHOTOMETRICS)
        && directory.has(tag::COMPRESSION, &READABLE_COMPRESSIONS)
        && directory.has(tag::BITS_PER_SAMPLE, &[8])
}

/// Early cameras keep their only JPEG in the maker note, which is a name, a version and a TIFF.
fn nikon_preview(first: Directory<'_>) -> Option<&[u8]> {
    let note = first.child(tag::EXIF_DIRECTORY)?.bytes(tag::MAKER_NOTE)?;
    let tiff = note.strip_prefix(b"Nikon\0")?.get(4..)?;
    let preview = Directory::first(tiff)?.child(NIKON_PREVIEW_DIRECTORY)?;
    preview.span(tag::JPEG_OFFSET, tag::JPEG_LENGTH)
}

fn olympus_preview(first: Directory<'_>) -> Option<&[u8]> {
    let start = first.child(tag::EXIF_DIRECTORY)?.field(tag::MAKER_NOTE)?.offset;
    let note = &first.source.bytes[start..];
    let renamed = note.strip_prefix(b"OLYMPUS\0").or_else(|| note.strip_prefix(b"OM SYSTEM\0\0\0"));
    let directory = match renamed {
        // A byte order and a version follow the name, and offsets count from the note.
        Some(order) => Source::new(note, order)?.directory(note.len() - order.len() + 4)?,
        None => first.source.directory(start + b"OLYMP\0\x02\0".len())?,
    };
    // The settings are pointed at, or else stand in the field as a block of bytes.
    let field = directory.field(OLYMPUS_SETTINGS)?;
    let offset = if field.count == 1 { directory.number(OLYMPUS_SETTINGS)? } else { field.offset };
    directory.source.directory(offset)?.span(OLYMPUS_PREVIEW_START, OLYMPUS_PREVIEW_LENGTH)
}

fn uuid_box(parent: Fields<'_>, uuid: u128) -> Option<Fields<'_>> {
    let mut boxes = parent.boxes().filter(|(name, _)| name == b"uuid");
    boxes.find_map(|(_, fields)| fields.0.strip_prefix(&uuid.to_be_bytes())).map(Fields)
}

fn first_sample<'a>(file: &'a [u8], track: Fields) -> Option<&'a [u8]> {
    let table = track.find(&[b"mdia", b"minf", b"stbl"])?;
    let offset = table.find(&[b"co64"])?.skip(8).ok()?.number(8).ok()?;
    let mut lengths = table.find(&[b"stsz"])?.skip(4).ok()?;
    let length = match lengths.number(4).ok()? {
        0 => lengths.skip(4).ok()?.number(4).ok()?,
        common => common,
    };
    file.get(offset..)?.get(..length)
}
