//! HEIC and AVIF: two video codecs in one container.

#[cfg(feature = "avif")]
mod av1;
#[cfg(feature = "heic")]
mod hevc;
mod items;
mod layer;
mod tile;
#[cfg(feature = "avif")]
mod tracks;

use std::ops::Range;

use self::items::{Item, Items};
use self::layer::Layer;
use self::tile::Coding;
use super::boxes::Fields;
use super::decoder::Decoder;
use crate::error::Result;
use crate::extract::picture::canvas::{Canvas, Layout, Presentation};
use crate::extract::picture::color::{Model, Profile};
use crate::extract::picture::errors::damaged;
use crate::extract::picture::header::{Description, time_taken};
use crate::extract::picture::resample::Alpha;
use crate::extract::picture::{Orientation, Picture, animation, isolation, limits};

/// The worker's, an item's and the codec's.
const FILE_COPIES: usize = 3;
/// What a process takes before it decodes anything.
const WORKER_BYTES: usize = 4 << 20;

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(bytes: &[u8]) -> Result<Description> {
    let items = Items::parse(bytes)?;
    let primary = items.primary()?;
    let stored = primary.size()?;
    limits::check(stored)?;
    let shown = aperture(primary, stored)?.map(|span| span.len());
    let size = turns(primary).fold(shown, |size, turn| turn.size(size));
    Ok(Description { size, taken: items.exif().as_deref().and_then(time_taken) })
}

fn decode(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let items = Items::parse(bytes)?;
    let primary = items.primary()?;
    let mut color = Layer::still(&items, primary)?;
    let mut alpha = items.alpha().map(|alpha| Layer::still(&items, alpha)).transpose()?;
    #[cfg(feature = "avif")]
    if let Some(frames) = tracks::frames(bytes, false)? {
        color = color.animated(frames)?;
        let alpha_track = alpha.zip(tracks::frames(bytes, true)?);
        alpha = alpha_track.map(|(alpha, frames)| alpha.animated(frames)).transpose()?;
    }
    let size = color.size;
    if alpha.as_ref().is_some_and(|alpha| alpha.size != size) {
        return Err(damaged("its alpha and its colour differ in size"));
    }
    let layers = color.bytes + alpha.as_ref().map_or(0, |alpha| alpha.bytes);
    let need = layers + FILE_COPIES * bytes.len() + WORKER_BYTES;
    let _held = limits::admit(size, sides, |_| need)?;
    let frames = (0..color.frames).map(|_| next_frame(primary, &mut color, alpha.as_mut(), sides));
    isolation::decode(bytes, sides, || animation::representative(size, frames))
}

fn next_frame(
    item: &Item,
    color: &mut Layer,
    mut alpha: Option<&mut Layer>,
    sides: &[usize],
) -> Result<Vec<Picture>> {
    let opacity = match (&alpha, item.referenced(b"prem").next()) {
        (None, _) => Alpha::None,
        (Some(_), None) => Alpha::Straight,
        (Some(_), Some(_)) => Alpha::Premultiplied,
    };
    let layout = Layout { model: Model::Rgb, alpha: opacity };
    let channels = layout.channels();
    let [columns, rows] = aperture(item, color.size)?;
    let described = |kind: &[u8]| {
        let mut properties = item.properties.iter().chain(&color.first.properties);
        properties
            .find_map(|(name, fields)| fields.0.strip_prefix(kind).filter(|_| name == b"colr"))
    };
    let icc = described(b"prof").or_else(|| described(b"rICC"));
    let mut coding = described(b"nclx").and_then(|fields| fields.first_chunk()).map(
        |&[_, primaries, _, transfer, _, matrix, range]| Coding {
            primaries,
            transfer,
            matrix,
            full_range: range >= 0x80,
        },
    );

    let mut canvas = Canvas::new([columns.len(), rows.len()], layout, sides);
    let mut row = vec![0; color.size[0] * channels];
    for y in 0..rows.end {
        let parts = row.chunks_mut(color.tile_size[0] * channels);
        let (tiles, within) = color.row(y)?;
        // Where the container is silent, the stream's own description holds.
        let coding = *coding.get_or_insert(tiles[0].coding);
        tiles
            .iter()
            .zip(parts)
            .for_each(|(tile, pixels)| tile.write_color(within, coding, pixels, channels));
        if let Some(alpha) = &mut alpha {
            let parts = row.chunks_mut(alpha.tile_size[0] * channels);
            let (tiles, within) = alpha.row(y)?;
            tiles.iter().zip(parts).for_each(|(tile, pixels)| tile.write_alpha(within, pixels));
        }
        if rows.contains(&y) {
            canvas.push(&row[columns.start * channels..columns.end * channels]);
        }
    }

    let profile = match (icc, coding) {
        (None, Some(Coding { primaries, transfer, .. })) => Profile::Cicp { primaries, transfer },
        _ => icc.into(),
    };
    let pictures = canvas.finish(Presentation { profile, ..Presentation::default() });
    let upright =
        |picture| turns(item).fold(picture, |picture: Picture, turn| picture.oriented(turn));
    Ok(pictures.into_iter().map(upright).collect())
}

/// These properties orient a HEIF picture. Its EXIF orientation only repeats them.
fn turns(item: &Item) -> impl Iterator<Item = Orientation> {
    item.properties.iter().filter_map(turn)
}

fn turn((name, fields): &([u8; 4], Fields)) -> Option<Orientation> {
    use Orientation::{Flip, Identity, Mirror, Rotate90, Rotate180, Rotate270};
    let value = usize::from(*fields.0.first()?);
    match name {
        b"irot" => Some([Identity, Rotate270, Rotate180, Rotate90][value & 3]),
        b"imir" => Some([Flip, Mirror][value & 1]),
        _ => None,
    }
}

/// The columns and rows that are shown. `clap` gives their number, and their offset from the
/// centre, as fractions.
fn aperture(item: &Item, size: [usize; 2]) -> Result<[Range<usize>; 2]> {
    let Some(mut clap) = item.property(b"clap") else { return Ok(size.map(|length| 0..length)) };
    let mut fractions = [0.0; 4];
    for fraction in &mut fractions {
        *fraction = f64::from(clap.number(4)? as i32) / clap.number(4)? as f64;
    }
    Ok([0, 1].map(|axis| {
        let length = (fractions[axis].round() as usize).clamp(1, size[axis]);
        let slack = size[axis] - length;
        let start = ((slack as f64 / 2.0 + fractions[2 + axis]) as usize).min(slack);
        start..start + length
    }))
}
