//! The colour or the alpha of a picture: a grid of coded tiles, decoded one row of them at a time.

use super::items::{Item, Items};
use super::tile::Tile;
use crate::error::{Error, Result};
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::formats::boxes::Fields;
use crate::extract::picture::limits;

/// Tiles in reading order; for an animation, frame after frame. Nothing is decoded until one is
/// asked for.
type Tiles<'a> = Box<dyn Iterator<Item = Result<Tile>> + 'a>;

pub struct Layer<'a> {
    pub size: [usize; 2],
    pub tile_size: [usize; 2],
    /// The first coded item, whose properties stand in for any that a grid lacks.
    pub first: &'a Item<'a>,
    /// What decoding needs at most.
    pub bytes: usize,
    pub frames: usize,
    columns: usize,
    tiles: Tiles<'a>,
    band: Vec<Tile>,
}

impl<'a> Layer<'a> {
    pub fn still(items: &'a Items, item: &'a Item) -> Result<Self> {
        let (columns, coded) = if &item.kind == b"grid" {
            let coded = item.referenced(b"dimg").map(|id| items.get(id)).collect::<Result<_>>()?;
            (Fields(&item.data()?).skip(3)?.number(1)? + 1, coded)
        } else {
            (1, vec![item])
        };
        let first = *coded.first().ok_or_else(|| damaged("its grid has no tiles"))?;
        let size = item.size()?;
        let tile_size = first.size()?;
        limits::check(size)?;
        let tile_pixels = limits::check(tile_size)?;
        if size[0].div_ceil(tile_size[0]) != columns {
            return Err(damaged("its tiles do not fit its grid"));
        }
        let (bytes_per_pixel, tiles) = codec(first, coded.into_iter(), tile_size)?;
        // A tile is padded to whole coding blocks, and those before it in its row are kept.
        let bytes = (tile_size[0] + 128) * (tile_size[1] + 128) * bytes_per_pixel
            + (columns - 1) * tile_pixels * 3;
        Ok(Self { size, tile_size, first, bytes, frames: 1, columns, tiles, band: Vec::new() })
    }

    /// Reads the frames of a track in place of the still picture that stands for it.
    #[cfg(feature = "avif")]
    pub fn animated(self, frames: Vec<&'a [u8]>) -> Result<Self> {
        // Up to eight earlier frames are kept for later ones to refer to.
        const FRAMES_HELD: usize = 5;
        let mut decoder = super::av1::Decoder::new(self.size)?;
        let count = frames.len();
        let tiles = Box::new(frames.into_iter().map(move |frame| decoder.decode(frame.to_vec())));
        Ok(Self {
            tile_size: self.size,
            frames: count,
            columns: 1,
            tiles,
            bytes: self.bytes * self.columns * FRAMES_HELD,
            ..self
        })
    }

    /// The tiles that hold row `y`, and that row's place in them. Rows must be asked for in order.
    pub fn row(&mut self, y: usize) -> Result<(&[Tile], usize)> {
        let within = y % self.tile_size[1];
        if within == 0 {
            self.band.clear();
            for _ in 0..self.columns {
                let tile = self.tiles.next().ok_or_else(cut_short)??;
                if tile.size[0] < self.tile_size[0] || tile.size[1] < self.tile_size[1] {
                    return Err(damaged("a coded picture is smaller than its header states"));
                }
                self.band.push(tile);
            }
        }
        Ok((&self.band, within))
    }
}

/// The decoder for items like `first`, with the bytes that it needs for each pixel.
fn codec<'a>(
    first: &Item,
    items: impl Iterator<Item = &'a Item<'a>> + 'a,
    size: [usize; 2],
) -> Result<(usize, Tiles<'a>)> {
    match &first.kind {
        #[cfg(feature = "avif")]
        b"av01" => {
            let tiles = items.map(move |item| super::av1::Decoder::new(size)?.decode(item.data()?));
            Ok((
                super::av1::bytes_per_pixel(first.property(b"av1C").unwrap_or_default()),
                Box::new(tiles),
            ))
        }
        #[cfg(feature = "heic")]
        b"hvc1" => {
            let mut decoder = super::hevc::Decoder::new();
            let tiles = items.map(move |item| {
                decoder.decode(item.property(b"hvcC").unwrap_or_default(), &item.data()?, size)
            });
            Ok((super::hevc::BYTES_PER_PIXEL, Box::new(tiles)))
        }
        other => Err(Error::unsupported(format!(
            "pictures coded as `{}` are not supported",
            other.escape_ascii()
        ))),
    }
}
