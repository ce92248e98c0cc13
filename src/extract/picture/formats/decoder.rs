//! What each format provides.

use crate::error::Result;
use crate::extract::picture::Picture;
use crate::extract::picture::header::Description;

pub struct Decoder {
    /// Reads the header alone.
    pub describe: fn(&[u8]) -> Result<Description>,
    /// Gives a picture for each side.
    pub decode: fn(&[u8], &[usize]) -> Result<Vec<Picture>>,
}
