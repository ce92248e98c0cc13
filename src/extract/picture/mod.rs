//! What does this file look like? Any ordinary picture becomes a small, upright sRGB [`Picture`].
//!
//! A decoder in `formats` reads the header, asks `limits` for room and feeds rows to a `Canvas`,
//! which reduces them as they come. Colour profiles, transparency and orientation are then applied
//! to the few pixels that are left.

mod animation;
mod canvas;
mod color;
mod errors;
mod formats;
mod header;
mod ifd;
mod isolation;
mod limits;
mod orientation;
mod pixels;
mod resample;
mod sniff;
mod transparency;

use std::panic::{UnwindSafe, catch_unwind};

use self::formats::{Format, RawKind};
pub use self::header::Header;
pub use self::isolation::isolate_with;
pub use self::limits::set_memory_budget;
pub use self::orientation::Orientation;
pub use self::pixels::Picture;
use crate::error::{Error, Result};

/// Decodes a picture, halved as often as leaves its longer side at least `side`. It is never
/// enlarged.
///
/// Waits while other decodes hold the memory that this one needs.
pub fn decode(bytes: &[u8], side: usize) -> Result<Picture> {
    Ok(decode_each(bytes, &[side])?.remove(0))
}

/// What [`decode`] gives for each side, from one decoding.
///
/// JPEG is reduced while it is decoded, so it takes a pass for each scale that the sides need.
pub fn decode_each(bytes: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let format = sniff::identify(bytes)?;
    read_as(format, || (format.decoder()?.decode)(bytes, sides))
}

/// What a file says of its picture. No pixels are decoded, so damage to them goes unnoticed.
pub fn header(bytes: &[u8]) -> Result<Header> {
    let format = sniff::identify(bytes)?;
    read_as(format, || {
        let description = (format.decoder()?.describe)(bytes)?;
        limits::check(description.size)?;
        Ok(Header { format: format.id(), size: description.size, taken: description.taken })
    })
}

/// Whether this is a camera's raw file, of which only a preview is read. It takes the whole file,
/// since most start as any TIFF does.
pub fn is_camera_raw(bytes: &[u8]) -> bool {
    RawKind::of(bytes).is_some()
}

/// Decodes one file for the process that started this one, as [`isolate_with`] arranges.
pub fn decode_for_parent() -> std::io::Result<()> {
    // The parent has admitted it already.
    set_memory_budget(usize::MAX);
    isolation::answer_parent(|bytes, sides| {
        (sniff::identify(bytes)?.decoder()?.decode)(bytes, sides)
    })
}

/// Names the format in an error, and takes a decoder's panic for a sign of damage.
fn read_as<T>(format: Format, read: impl FnOnce() -> Result<T> + UnwindSafe) -> Result<T> {
    let outcome = catch_unwind(read);
    outcome.unwrap_or_else(|_| Err(errors::malformed())).map_err(|error| {
        let message = format!("cannot read this {} file: {error}", format.name());
        Error { message, ..error }
    })
}

/// Whether a file that starts with these bytes (512 are enough) is in a format that [`decode`]
/// reads.
pub fn recognises(head: &[u8]) -> bool {
    sniff::identify(head).is_ok()
}
