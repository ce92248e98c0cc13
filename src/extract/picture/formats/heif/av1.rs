//! The AV1 frames inside an AVIF file.

use rusty_av1d::pixel::YUVRange;
use rusty_av1d::{Picture, PixelLayout, PlanarImageComponent, Rav1dError, Settings};

use super::tile::{Coding, Tile, narrow};
use crate::error::Result;
use crate::extract::picture::errors::{cut_short, damaged};
use crate::extract::picture::formats::boxes::Fields;

/// The decoder's frame, its copy in a tile and the side tables, by the depth and chroma that `av1C`
/// states.
pub fn bytes_per_pixel(configuration: Fields) -> usize {
    let flags = configuration.0.get(2);
    let is_deep = flags.is_none_or(|flags| flags & 0x40 != 0);
    let has_quarter_chroma = flags.is_some_and(|flags| flags & 0x0c == 0x0c);
    let with_full_chroma = if is_deep { 12 } else { 8 };
    if has_quarter_chroma { with_full_chroma / 2 } else { with_full_chroma }
}

pub struct Decoder(rusty_av1d::Decoder);

impl Decoder {
    /// A decoder that refuses frames much larger than `size`.
    pub fn new(size: [usize; 2]) -> Result<Self> {
        let mut settings = Settings::new();
        settings.set_n_threads(1);
        settings.set_max_frame_delay(1);
        settings.set_all_layers(false);
        // Synthetic grain averages out when the picture is reduced.
        settings.set_apply_grain(false);
        settings.set_frame_size_limit(((size[0] + 64) * (size[1] + 64)) as u32);
        rusty_av1d::Decoder::with_settings(&settings).map(Self).map_err(damaged)
    }

    pub fn decode(&mut self, data: Vec<u8>) -> Result<Tile> {
        if data.is_empty() {
            return Err(cut_short());
        }
        let invalid = |error| damaged(format!("its AV1 data is invalid: {error}"));
        match self.0.send_data(data.into(), None, None, None) {
            Ok(()) | Err(Rav1dError::TryAgain) => {
                self.0.get_picture().map(|frame| tile(&frame)).map_err(invalid)
            }
            Err(error) => Err(invalid(error)),
        }
    }
}

fn tile(frame: &Picture) -> Tile {
    let size = [frame.width() as usize, frame.height() as usize];
    let bits = frame.bit_depth();
    let layout = frame.pixel_layout();
    let halved = [layout != PixelLayout::I444, layout == PixelLayout::I420];
    let copy = |component, [width, height]: [usize; 2]| {
        let mut plane = Vec::with_capacity(width * height);
        for row in frame.plane(component).chunks(frame.stride(component) as usize).take(height) {
            if bits == 8 {
                plane.extend_from_slice(&row[..width]);
            } else {
                plane.extend(
                    row.as_chunks().0[..width]
                        .iter()
                        .map(|&pair| narrow(u16::from_ne_bytes(pair), bits)),
                );
            }
        }
        plane
    };
    let mut planes = vec![copy(PlanarImageComponent::Y, size)];
    if layout != PixelLayout::I400 {
        let chroma_size = [0, 1].map(|axis| size[axis].div_ceil(1 + usize::from(halved[axis])));
        planes.extend(
            [PlanarImageComponent::U, PlanarImageComponent::V]
                .map(|component| copy(component, chroma_size)),
        );
    }
    let coding = Coding {
        primaries: frame.color_primaries() as u8,
        transfer: frame.transfer_characteristic() as u8,
        matrix: frame.matrix_coefficients() as u8,
        full_range: frame.color_range() == YUVRange::Full,
    };
    Tile { size, planes, halved, coding }
}
