//! What a file says of its picture, short of the pixels.

use jiff::civil::DateTime;

use super::Orientation;
use super::ifd::{Directory, tag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The format's name in lower case, such as `jpeg`.
    pub format: &'static str,
    /// The width and height of the upright picture at full size.
    pub size: [usize; 2],
    /// When the picture was taken, in RFC 3339. It has no offset if the file gives none.
    pub taken: Option<String>,
}

/// A decoder's part of a [`Header`].
pub struct Description {
    pub size: [usize; 2],
    pub taken: Option<String>,
}

impl Description {
    /// For a picture that is stored at `size`, and that its EXIF turns upright.
    pub fn new(size: [usize; 2], exif: Option<&[u8]>) -> Self {
        Self { size: Orientation::from_exif(exif).size(size), taken: exif.and_then(time_taken) }
    }
}

/// The original time in EXIF data or in a TIFF file.
pub fn time_taken(exif: &[u8]) -> Option<String> {
    let first = Directory::first(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))?;
    // Some raw formats keep the time in the first directory.
    first.child(tag::EXIF_DIRECTORY).and_then(original_time).or_else(|| original_time(first))
}

/// A camera whose clock was never set writes zeros or blanks, which are no time.
fn original_time(directory: Directory) -> Option<String> {
    let text = directory.text(tag::DATE_TIME_ORIGINAL)?;
    let time = DateTime::strptime("%Y:%m:%d %H:%M:%S", text).or_else(|_| text.parse()).ok()?;
    let offset = directory.text(tag::OFFSET_TIME_ORIGINAL).filter(|offset| is_offset(offset));
    Some(format!("{time}{}", offset.unwrap_or_default()))
}

fn is_offset(text: &str) -> bool {
    let is_time_of_day = |rest| jiff::civil::Time::strptime("%H:%M", rest).is_ok();
    text.len() == "+00:00".len() && text.strip_prefix(['+', '-']).is_some_and(is_time_of_day)
}
