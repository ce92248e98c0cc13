//! From what users send to a record that can be stored, and back.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::built::{DescriptorSchema, FINGERPRINT, Schema};

use crate::copies::{self, MAX_DETAIL_BYTES, Provenance};
use crate::error::{Error, Result};
use crate::extract::Extractor;
use crate::extract::picture::{self, Picture};
use crate::metadata::Metadata;
use crate::space::Descriptor;
use crate::store::{DescriptorId, Descriptors, Item, Preview, Record};

const MAX_ID: usize = 512;
const MAX_THUMBNAIL: usize = 256 << 10;
const MAX_PROVENANCE: usize = 64 << 10;
/// Leaves room for the rest of an item in one part of an archive.
const MAX_DESCRIPTOR_BYTES: usize = 12 << 20;

/// An item that has not been checked yet.
#[derive(Default)]
pub struct NewItem {
    pub id: String,
    pub metadata: Metadata,
    /// Fills every descriptor that has an extractor.
    pub file: Option<Bytes>,
    /// By name.
    pub descriptors: BTreeMap<String, Descriptor>,
    /// These three come from a file, or from an export of what a file once gave.
    pub preview: Option<Preview>,
    pub fingerprint: Option<Descriptor>,
    pub provenance: Provenance,
}

pub fn check_id(id: &str) -> Result<()> {
    let fault = if id.is_empty() || id.len() > MAX_ID {
        format!("an id must be 1 to {MAX_ID} bytes long, but this one is {}", id.len())
    } else if id.chars().any(char::is_control) {
        "an id must not contain control characters".into()
    } else if id == "." || id == ".." {
        "an id must not be `.` or `..`, which URLs cannot carry".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid("invalid_id", fault).at("id"))
}

impl Schema {
    /// Checks an item, and describes its file if it has one.
    pub fn record(&self, mut new: NewItem) -> Result<Record> {
        check_id(&new.id)?;
        if let Some(file) = new.file.take() {
            self.read_file(&file, &mut new)?;
        }
        let mut descriptors = Descriptors::default();
        for (name, descriptor) in new.descriptors {
            let own = self.descriptor(Some(&name));
            let own = own.map_err(|error| error.at(name).below("descriptors"))?;
            descriptors.insert(own.id(), own.space().pack(descriptor).map_err(|e| own.locate(e))?);
        }
        if let Some(preview) = &new.preview {
            check_preview(preview)?;
            if let Some(words) = self.packed_fingerprint(new.fingerprint, preview)? {
                descriptors.insert(FINGERPRINT, words);
            }
        }
        let size: usize = descriptors.iter().map(|(_, words)| size_of_val(words)).sum();
        if size > MAX_DESCRIPTOR_BYTES {
            let message = format!("an item's descriptors may take {MAX_DESCRIPTOR_BYTES} bytes");
            return Err(Error::too_large(message).at("descriptors"));
        }
        let provenance = new.provenance.to_text();
        if provenance.len() > MAX_PROVENANCE {
            let message = format!("`source` and `distinct` may take {MAX_PROVENANCE} bytes");
            return Err(Error::too_large(message).at("source"));
        }
        let item = Item {
            id: new.id,
            descriptors,
            metadata: new.metadata.into_text(),
            provenance,
            has_thumbnail: new.preview.is_some(),
        };
        Ok(Record { item, preview: new.preview })
    }

    /// The reverse of `record`, for one that may come from anywhere.
    pub fn unpack(&self, Record { item, preview }: Record) -> Result<NewItem> {
        let descriptors = self.unpack_descriptors(|id| item.descriptors.get(id))?;
        let fingerprint = self.fingerprint.as_ref().zip(item.descriptors.get(FINGERPRINT));
        Ok(NewItem {
            metadata: Metadata::parse(&item.metadata)?,
            file: None,
            descriptors,
            preview,
            fingerprint: fingerprint.and_then(|(spec, words)| spec.space.unpack(words)),
            provenance: Provenance::from_text(&item.provenance),
            id: item.id,
        })
    }

    /// Those descriptors that an item has, by name.
    pub fn unpack_descriptors<'a>(
        &self,
        words: impl Fn(DescriptorId) -> Option<&'a [u32]>,
    ) -> Result<BTreeMap<String, Descriptor>> {
        let held = self.descriptors.iter().filter_map(|own| Some((own, words(own.id())?)));
        held.map(|(own, words)| Ok((own.name.clone(), own.unpack(words)?))).collect()
    }

    /// `None` in a collection that takes no pictures, and for a thumbnail that cannot be read.
    pub fn packed_fingerprint(
        &self,
        known: Option<Descriptor>,
        preview: &Preview,
    ) -> Result<Option<Vec<u32>>> {
        let Some(spec) = &self.fingerprint else { return Ok(None) };
        let fingerprint =
            known.or_else(|| copies::fingerprint_of_thumbnail(&preview.thumbnail).ok());
        let packed = fingerprint.map(|fingerprint| spec.space.pack(fingerprint)).transpose();
        packed.map_err(|error| error.at("fingerprint"))
    }

    /// What a file gives for each descriptor, by name, as it would be stored.
    pub fn extract(&self, file: &[u8]) -> Result<BTreeMap<String, Descriptor>> {
        let mut stored = BTreeMap::new();
        for (own, descriptor) in describe(file, self.readers_of(file)?, None)?.descriptors {
            stored.insert(own.name.clone(), own.unpack(&own.space().pack(descriptor)?)?);
        }
        Ok(stored)
    }

    /// Fills in all that comes from an item's file.
    fn read_file(&self, file: &[u8], new: &mut NewItem) -> Result<()> {
        let readers = self.readers_of(file)?;
        if let Some(given) = readers.iter().find(|own| new.descriptors.contains_key(&own.name)) {
            let message = format!(
                "a file fills the `{}` descriptor, so give exactly one of the two",
                given.name
            );
            return Err(Error::invalid("invalid_request", message));
        }
        let is_picture = readers.iter().any(|own| own.picture_extractor().is_some());
        let header = is_picture.then(|| picture::header(file)).transpose()?;
        let described = describe(file, readers, header.as_ref().map(copies::side))?;
        new.descriptors.extend(
            described.descriptors.into_iter().map(|(own, value)| (own.name.clone(), value)),
        );
        let Some((header, picture)) = header.zip(described.spare_picture) else {
            new.provenance.source = Some(copies::Source::of_file(file));
            return Ok(());
        };
        let examined = copies::examine(file, &header, &picture)?;
        let detail = examined.detail.unwrap_or_default();
        new.preview = Some(Preview { thumbnail: examined.thumbnail, detail });
        new.fingerprint = Some(examined.fingerprint.into());
        let distinct = std::mem::take(&mut new.provenance.distinct);
        new.provenance = Provenance { distinct, ..examined.provenance };
        Ok(())
    }

    /// A file that none of them knows goes to the first, which can say what is wrong with it.
    fn readers_of(&self, file: &[u8]) -> Result<Vec<&DescriptorSchema>> {
        let extracted = self.descriptors.iter().filter(|own| own.extractor.is_some());
        let first = extracted.clone().next().ok_or_else(DescriptorSchema::takes_no_files)?;
        let reads = |own: &&DescriptorSchema| {
            own.settings.extractor.as_ref().is_some_and(|extractor| extractor.recognises(file))
        };
        let readers: Vec<_> = extracted.filter(reads).collect();
        Ok(if readers.is_empty() { vec![first] } else { readers })
    }
}

struct Described<'a> {
    descriptors: Vec<(&'a DescriptorSchema, Descriptor)>,
    spare_picture: Option<Picture>,
}

/// Decodes a picture once for all its readers, and at `spare_side` for the caller.
fn describe<'a>(
    file: &[u8],
    readers: Vec<&'a DescriptorSchema>,
    spare_side: Option<usize>,
) -> Result<Described<'a>> {
    let extractors = readers.iter().filter_map(|own| own.picture_extractor());
    let sides: Vec<_> =
        extractors.map(|extractor| extractor.side_for(file)).chain(spare_side).collect();
    let pictures = if sides.is_empty() { vec![] } else { picture::decode_each(file, &sides)? };
    let mut pictures = pictures.into_iter();
    let mut descriptors = vec![];
    for own in readers {
        let descriptor =
            match own.extractor.as_ref().ok_or_else(DescriptorSchema::takes_no_files)? {
                Extractor::Pictures(extractor) => {
                    extractor.describe(&pictures.next().expect("each has its size"))?
                }
                Extractor::Files(describe) => describe(file)?,
            };
        descriptors.push((own, descriptor));
    }
    Ok(Described { descriptors, spare_picture: pictures.next() })
}

fn check_preview(Preview { thumbnail, detail }: &Preview) -> Result<()> {
    const JPEG_START: [u8; 3] = [0xff, 0xd8, 0xff];
    if thumbnail.len() > MAX_THUMBNAIL {
        let message = format!("a thumbnail may be {MAX_THUMBNAIL} bytes");
        return Err(Error::too_large(message).at("thumbnail"));
    }
    if !thumbnail.starts_with(&JPEG_START) {
        let message = "a thumbnail must be a JPEG";
        return Err(Error::invalid("invalid_thumbnail", message).at("thumbnail"));
    }
    if detail.len() > MAX_DETAIL_BYTES {
        return Err(
            Error::too_large(format!("detail may be {MAX_DETAIL_BYTES} bytes")).at("detail")
        );
    }
    Ok(())
}
