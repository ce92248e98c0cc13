//! Camera raw files, read from the largest preview that the camera put in them.

mod contents;
mod kind;

use self::contents::Contents;
pub use self::kind::Kind;
use super::decoder::Decoder;
use super::{jpeg, tiff};
use crate::error::{Error, Result};
use crate::extract::picture::errors::cut_short;
use crate::extract::picture::header::Description;
use crate::extract::picture::ifd::{Directory, tag};
use crate::extract::picture::{Orientation, Picture};

pub const DECODER: Decoder = Decoder { describe, decode };

fn describe(file: &[u8]) -> Result<Description> {
    let contents = contents(file)?;
    let preview = Preview::largest(&contents)?;
    let own = preview.describe()?;
    Ok(Description {
        size: preview.remaining_turn(&contents)?.size(own.size),
        taken: contents.taken.or(own.taken),
    })
}

fn decode(file: &[u8], sides: &[usize]) -> Result<Vec<Picture>> {
    let contents = contents(file)?;
    let preview = Preview::largest(&contents)?;
    let turn = preview.remaining_turn(&contents)?;
    let pictures = match preview.data {
        Data::Jpeg(jpeg) => (jpeg::DECODER.decode)(jpeg, sides)?,
        Data::Page(page) => tiff::decode_page(page, sides)?,
    };
    Ok(pictures.iter().map(|picture| picture.oriented(turn)).collect())
}

fn contents(file: &[u8]) -> Result<Contents<'_>> {
    Kind::of(file).and_then(|kind| Contents::read(kind, file)).ok_or_else(cut_short)
}

struct Preview<'a> {
    data: Data<'a>,
    /// As it is stored.
    size: [usize; 2],
}

enum Data<'a> {
    Jpeg(&'a [u8]),
    Page(Directory<'a>),
}

impl<'a> Preview<'a> {
    fn largest(contents: &Contents<'a>) -> Result<Self> {
        let pages = contents.pages.iter().filter_map(|&page| Self::of_page(page));
        let jpegs = contents.jpegs.iter().filter_map(|jpeg| Self::of_jpeg(jpeg));
        // The last wins a tie, and a page that is one JPEG is read faster as that.
        let largest = pages
            .chain(jpegs)
            .max_by_key(|preview| preview.size[0].saturating_mul(preview.size[1]));
        largest.ok_or_else(|| {
            Error::unsupported("it holds no JPEG or TIFF preview, and sensor data is not developed")
        })
    }

    fn of_jpeg(jpeg: &'a [u8]) -> Option<Self> {
        let frame = jpeg.starts_with(b"\xff\xd8").then(|| jpeg::Frame::find(jpeg).ok())??;
        Some(Self { data: Data::Jpeg(jpeg), size: frame.size })
    }

    fn of_page(page: Directory<'a>) -> Option<Self> {
        let size = [page.number(tag::WIDTH)?, page.number(tag::HEIGHT)?];
        Some(Self { data: Data::Page(page), size })
    }

    /// The preview as a picture of its own.
    fn describe(&self) -> Result<Description> {
        match self.data {
            Data::Jpeg(jpeg) => (jpeg::DECODER.describe)(jpeg),
            Data::Page(page) => {
                Ok(Description { size: page.orientation().size(self.size), taken: None })
            }
        }
    }

    /// Previews are stored as the sensor lay. One that repeats the file's orientation is already
    /// turned by its own decoder.
    fn remaining_turn(&self, contents: &Contents) -> Result<Orientation> {
        let own = match self.data {
            Data::Jpeg(jpeg) => jpeg::orientation(jpeg)?,
            Data::Page(page) => page.orientation(),
        };
        Ok(if own == Orientation::Identity { contents.orientation } else { Orientation::Identity })
    }
}
