//! From what a user asks to a term of a query.

use bytes::Bytes;
use itertools::Itertools;

use super::query::{Subject, Term, invalid};
use crate::collection::schema::{DEFAULT, DescriptorSchema, Schema};
use crate::error::Result;
use crate::extract::{Aspect, ExtractorSettings, Framing, Model, WordReader};
use crate::space::Descriptor;

/// A term whose file or words have not been described yet.
pub struct Question {
    pub clue: Clue,
    /// The name of a descriptor.
    pub using: Option<String>,
    pub aspect: Option<Aspect>,
    pub framing: Framing,
    pub weight: f64,
}

pub enum Clue {
    /// A text stands for words, if it goes to a descriptor that reads them.
    Descriptor(Descriptor),
    File(Bytes),
    Item(String),
    /// Weighted sRGB colours.
    Palette(Vec<([u8; 3], f32)>),
}

impl Question {
    /// Whether preparing it runs an extractor, which is no work for a thread that searches.
    pub fn needs_extractor(&self, schema: &Schema) -> bool {
        match self.clue {
            Clue::File(_) => true,
            Clue::Descriptor(Descriptor::Text(_)) => {
                self.descriptor(schema).is_ok_and(|own| word_reader(own).is_some())
            }
            _ => false,
        }
    }

    /// Whether it names something that an item could be a copy of.
    pub fn is_whole_thing(&self, schema: &Schema) -> bool {
        match self.clue {
            Clue::File(_) => self.framing.crop.is_none(),
            Clue::Item(_) => true,
            Clue::Descriptor(_) => !self.needs_extractor(schema),
            Clue::Palette(_) => false,
        }
    }

    /// The model that must be ready before it is prepared.
    pub fn model(&self, schema: &Schema) -> Option<Model> {
        let own = self.descriptor(schema).ok().filter(|_| self.needs_extractor(schema))?;
        own.settings.extractor.as_ref().and_then(ExtractorSettings::model)
    }

    pub fn prepare(mut self, schema: &Schema) -> Result<Term> {
        let own = self.descriptor(schema)?;
        let aspect = self.aspect()?;
        self.framing.sketch = aspect == Aspect::Layout;
        if !matches!(self.clue, Clue::File(_)) {
            self.framing.refuse_without_picture()?;
        }
        let term = |subject| Term { descriptor: own.id(), aspect, subject, weight: self.weight };
        let variants = match self.clue {
            Clue::Item(id) => return Ok(term(Subject::Item(id))),
            Clue::Descriptor(descriptor) => vec![read_words(own, descriptor)?],
            Clue::Palette(colors) => vec![describe_palette(own, &colors)?],
            Clue::File(file) => {
                let extractor =
                    own.extractor.as_ref().ok_or_else(DescriptorSchema::takes_no_files)?;
                extractor.query(&file, &self.framing)?
            }
        };
        let packed = variants.into_iter().map(|variant| own.space().pack(variant));
        Ok(term(Subject::Variants(packed.collect::<Result<_>>()?)))
    }

    fn aspect(&self) -> Result<Aspect> {
        match (&self.clue, self.aspect) {
            (Clue::Palette(_), None | Some(Aspect::Color)) => Ok(Aspect::Color),
            (Clue::Palette(_), Some(_)) => {
                let message = "a palette has only colours, so its aspect is always `color`";
                Err(invalid("aspect", message))
            }
            (_, aspect) => Ok(aspect.unwrap_or_default()),
        }
    }

    /// Without `using`, words go to the one descriptor that reads words.
    pub fn descriptor<'a>(&self, schema: &'a Schema) -> Result<&'a DescriptorSchema> {
        if self.using.is_some() || !matches!(self.clue, Clue::Descriptor(Descriptor::Text(_))) {
            return schema.descriptor(self.using.as_deref());
        }
        let readers: Vec<_> =
            schema.descriptors.iter().filter(|own| word_reader(own).is_some()).collect();
        match readers[..] {
            [] => schema.descriptor(None),
            [only] => Ok(only),
            [first, ..] if first.name == DEFAULT => Ok(first),
            _ => {
                let names = readers.iter().map(|own| &own.name).join(", ");
                Err(invalid(
                    "using",
                    format!("several descriptors read words; choose one of {names}"),
                ))
            }
        }
    }
}

fn word_reader(own: &DescriptorSchema) -> Option<&dyn WordReader> {
    own.picture_extractor()?.word_reader()
}

fn read_words(own: &DescriptorSchema, descriptor: Descriptor) -> Result<Descriptor> {
    let Descriptor::Text(text) = &descriptor else { return Ok(descriptor) };
    match word_reader(own) {
        Some(reader) => reader.describe_words(text),
        None if own.picture_extractor().is_some() => {
            let message =
                "finding pictures by `text` needs a descriptor with the `siglip` extractor";
            Err(crate::error::Error::invalid("wrong_descriptor", message).at("text"))
        }
        None => Ok(descriptor),
    }
}

fn describe_palette(own: &DescriptorSchema, colors: &[([u8; 3], f32)]) -> Result<Descriptor> {
    let described =
        own.picture_extractor().and_then(|extractor| extractor.describe_palette(colors));
    let message = "a palette needs a descriptor with the `color_texture` extractor";
    described.ok_or_else(|| invalid("palette", message))
}
