//! What does this file look like? Any ordinary picture becomes a small, upright sRGB [`Picture`].
//!
//! A decoder in `formats` reads the header, asks `limits` for room and feeds rows to a `Canvas`,
//! which reduces them as they come. Colour profiles, transparency and orientation are then applied
//! to the few pixels that are left.

mod animation;
mod canvas;
mod color;
mod formats;
mod limits;
mod orientation;
mod pixels;
mod resample;
mod sniff;
mod transparency;

use std::panic::catch_unwind;

pub use limits::set_memory_budget;
pub use orientation::Orientation;
pub use pixels::Picture;

use crate::error::{Error, Result};

/// Decodes a picture, halved as often as leaves its longer side at least `side`. It is never
/// enlarged.
///
/// Waits while other decodes hold the memory that this one needs.
pub fn decode(bytes: &[u8], side: usize) -> Result<Picture> {
    let format = sniff::identify(bytes)?;
    catch_unwind(|| format.decode(bytes, side))
        .unwrap_or_else(|_| Err(formats::damaged("its data is malformed")))
        .map_err(|error| Error {
            message: format!("cannot read this {} file: {error}", format.name()),
            ..error
        })
}

/// Whether a file that starts with these bytes (512 are enough) is in a format that [`decode`]
/// reads.
pub fn recognises(head: &[u8]) -> bool {
    sniff::identify(head).is_ok()
}
