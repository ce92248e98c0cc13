//! What each extractor declares about itself, and what it does once it is built.

use super::models::Models;
use super::picture::Picture;
use crate::error::Result;
use crate::space::{Descriptor, SpaceSettings};

/// What is known of an extractor without making it.
pub struct Recipe {
    /// Versions count from 1. Originals are not kept, so a released one always gives the same
    /// descriptors, and an improvement is a new version.
    pub newest_version: u32,
    /// The space that a version was tuned in.
    pub space: fn(u32) -> SpaceSettings,
    /// Edited copies mostly lie within this distance in that space.
    pub duplicate_radius: f64,
    /// Whether it reads a file that starts with these bytes.
    pub recognises: fn(&[u8]) -> bool,
    pub build: fn(Choices) -> Result<Extractor>,
}

/// What a collection has chosen for its extractor.
pub struct Choices<'a> {
    pub version: u32,
    /// The hash of the model's file. An extractor with a model fills it in if it is missing.
    pub weights: &'a mut Option<String>,
    pub models: &'a Models,
}

pub enum Extractor {
    Pictures(Box<dyn PictureExtractor>),
    /// Files of another kind, which have no thumbnail.
    Files(fn(&[u8]) -> Result<Descriptor>),
}

pub trait PictureExtractor: Send + Sync {
    /// The longer side that pictures are decoded to.
    fn side(&self) -> usize;

    /// The same for one file, if its picture's shape calls for more.
    fn side_for(&self, _file: &[u8]) -> usize {
        self.side()
    }

    /// The least for a query.
    fn query_side(&self) -> usize {
        self.side()
    }

    /// Refuses to work where it could not, as with another model than the collection's.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn describe(&self, picture: &Picture) -> Result<Descriptor>;

    /// Every descriptor that a stored copy of the picture may have got, with the likeliest first.
    fn readings(&self, picture: &Picture) -> Result<Vec<Descriptor>> {
        Ok(vec![self.describe_query(picture)?])
    }

    /// A query is not stored, so it may be described more fully.
    fn describe_query(&self, picture: &Picture) -> Result<Descriptor> {
        self.describe(picture)
    }

    /// Describes only the painted parts.
    fn describe_sketch(&self, picture: &Picture) -> Result<Descriptor> {
        self.describe_query(picture)
    }

    /// Describes weighted sRGB colours, if its descriptors can be searched by colour alone.
    fn describe_palette(&self, _colors: &[([u8; 3], f32)]) -> Option<Descriptor> {
        None
    }

    fn word_reader(&self) -> Option<&dyn WordReader> {
        None
    }
}

/// Puts words in the space of an extractor's pictures.
pub trait WordReader {
    fn describe_words(&self, text: &str) -> Result<Descriptor>;
}
